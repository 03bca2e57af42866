CREATE TABLE public.backscan_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.bundles (
    digest text NOT NULL,
    documents bytea NOT NULL
);
CREATE TABLE public.changes (
    id bigint NOT NULL,
    plan_id bigint NOT NULL,
    api_version text NOT NULL,
    kind text NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL,
    uid text NOT NULL,
    resource_version text NOT NULL,
    subresources json NOT NULL,
    causes json NOT NULL,
    patch json NOT NULL,
    edits json NOT NULL,
    diff text NOT NULL,
    warnings json NOT NULL,
    sensitive boolean NOT NULL,
    settles boolean NOT NULL,
    is_canary boolean NOT NULL,
    status text NOT NULL,
    reason text NOT NULL,
    applied_at timestamp with time zone,
    undone_at timestamp with time zone
);
CREATE SEQUENCE public.changes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.changes_id_seq OWNED BY public.changes.id;
CREATE TABLE public.chunks (
    id bigint NOT NULL,
    listing_id bigint NOT NULL,
    part integer NOT NULL,
    objects bytea NOT NULL
);
CREATE SEQUENCE public.chunks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.chunks_id_seq OWNED BY public.chunks.id;
CREATE TABLE public.clusters (
    id bigint NOT NULL,
    name text NOT NULL,
    live boolean NOT NULL,
    next_write_at timestamp with time zone,
    imported_at timestamp with time zone,
    import_problems json NOT NULL
);
CREATE SEQUENCE public.clusters_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.clusters_id_seq OWNED BY public.clusters.id;
CREATE TABLE public.coverage (
    cluster_id bigint NOT NULL,
    lane text NOT NULL,
    policy text NOT NULL,
    stored boolean NOT NULL,
    run_id bigint NOT NULL,
    status text NOT NULL,
    finished_at timestamp with time zone NOT NULL,
    complete_at timestamp with time zone,
    stale_at timestamp with time zone NOT NULL
);
CREATE TABLE public.documents (
    id text NOT NULL,
    cluster text NOT NULL,
    api_group text NOT NULL,
    kind text NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    origin text NOT NULL,
    file text NOT NULL,
    body json NOT NULL,
    generation bigint NOT NULL,
    ready boolean NOT NULL,
    message text NOT NULL,
    created_at timestamp with time zone NOT NULL
);
CREATE TABLE public.findings (
    id bigint NOT NULL,
    cluster_id bigint NOT NULL,
    object_key bytea NOT NULL,
    verdict_id bigint NOT NULL,
    first_seen timestamp with time zone NOT NULL,
    first_run bigint NOT NULL,
    resolved_at timestamp with time zone,
    resolved_run bigint,
    resolution text
);
CREATE SEQUENCE public.findings_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.findings_id_seq OWNED BY public.findings.id;
CREATE TABLE public.health (
    key bytea NOT NULL,
    cluster_id bigint NOT NULL,
    api_version text NOT NULL,
    kind text NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL,
    status text NOT NULL,
    message text NOT NULL,
    since timestamp with time zone NOT NULL,
    stored boolean NOT NULL
);
CREATE TABLE public.jobs (
    run_id bigint NOT NULL,
    lane text NOT NULL,
    action text NOT NULL,
    kind text NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL,
    digest text NOT NULL,
    generation bigint,
    status text NOT NULL,
    problem text NOT NULL,
    stale_at timestamp with time zone NOT NULL
);
CREATE TABLE public.listings (
    id bigint NOT NULL,
    run_id bigint NOT NULL,
    api_group text NOT NULL,
    kind text NOT NULL,
    namespace text NOT NULL,
    parts json NOT NULL,
    objects bigint,
    problem text NOT NULL
);
CREATE SEQUENCE public.listings_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.listings_id_seq OWNED BY public.listings.id;
CREATE TABLE public.objects (
    key bytea NOT NULL,
    cluster_id bigint NOT NULL,
    api_version text NOT NULL,
    kind text NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL,
    uid text NOT NULL,
    owner_key bytea,
    workload_kind text NOT NULL,
    workload_name text NOT NULL,
    dormant boolean NOT NULL,
    content bytea,
    labels bytea,
    set_id bigint,
    pass_count integer NOT NULL,
    fail_count integer NOT NULL,
    warn_count integer NOT NULL,
    error_count integer NOT NULL,
    skip_count integer NOT NULL
);
CREATE TABLE public.plans (
    id bigint NOT NULL,
    identity text NOT NULL,
    kubeconfig text NOT NULL,
    context text NOT NULL,
    canary text NOT NULL
);
CREATE TABLE public.remarks (
    run_id bigint NOT NULL,
    digest text NOT NULL,
    is_gap boolean NOT NULL,
    message text NOT NULL
);
CREATE TABLE public.revisions (
    id bigint NOT NULL,
    action text NOT NULL,
    kind text NOT NULL,
    namespace text NOT NULL,
    name text NOT NULL,
    source text NOT NULL,
    severity text NOT NULL,
    category text NOT NULL,
    scored boolean NOT NULL,
    digest text NOT NULL,
    generation bigint,
    stored boolean NOT NULL
);
CREATE TABLE public.runs (
    id bigint NOT NULL,
    cluster_id bigint NOT NULL,
    action text NOT NULL,
    trigger text NOT NULL,
    status text NOT NULL,
    namespace text NOT NULL,
    stored boolean NOT NULL,
    policies_in_doubt boolean NOT NULL,
    retrofit boolean NOT NULL,
    bundle text NOT NULL,
    request text NOT NULL,
    process text NOT NULL,
    alive_at timestamp with time zone NOT NULL,
    started_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone
);
CREATE SEQUENCE public.runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.runs_id_seq OWNED BY public.runs.id;
CREATE TABLE public.set_members (
    set_id bigint NOT NULL,
    "position" integer NOT NULL,
    verdict_id bigint NOT NULL
);
CREATE TABLE public.slots (
    cluster_id bigint NOT NULL,
    lane text NOT NULL,
    slot timestamp with time zone NOT NULL,
    digest text NOT NULL
);
CREATE TABLE public.tallies (
    run_id bigint NOT NULL,
    result text NOT NULL,
    severity text NOT NULL,
    count bigint NOT NULL
);
CREATE VIEW public.v_changes AS
 SELECT h.plan_id AS plan,
    c.name AS cluster,
    h.kind,
    h.namespace,
    h.name,
    h.status,
    h.applied_at,
    h.reason,
    h.api_version,
    h.diff,
    r.started_at AS planned_at,
    h.undone_at
   FROM ((public.changes h
     JOIN public.runs r ON ((r.id = h.plan_id)))
     JOIN public.clusters c ON ((c.id = r.cluster_id)));
CREATE VIEW public.v_clusters AS
 SELECT c.name AS cluster,
    c.live,
        CASE
            WHEN (count(g.lane) = 0) THEN NULL::text
            WHEN (min(g.status) = max(g.status)) THEN min(g.status)
            ELSE 'partial'::text
        END AS status,
    max(g.run_id) AS last_run,
    max(g.finished_at) AS scanned_at,
        CASE
            WHEN (count(g.complete_at) = count(*)) THEN min(g.complete_at)
            ELSE NULL::timestamp with time zone
        END AS complete_at,
    min(g.stale_at) AS stale_at
   FROM (public.clusters c
     LEFT JOIN public.coverage g ON (((g.cluster_id = c.id) AND (g.stored OR (NOT (EXISTS ( SELECT 1
           FROM public.coverage s
          WHERE ((s.cluster_id = c.id) AND s.stored))))))))
  GROUP BY c.id, c.name, c.live;
CREATE TABLE public.verdicts (
    id bigint NOT NULL,
    revision_id bigint NOT NULL,
    rule text NOT NULL,
    result text NOT NULL,
    message text NOT NULL,
    properties text NOT NULL
);
CREATE VIEW public.v_findings AS
 SELECT c.name AS cluster,
        CASE
            WHEN (p.namespace = ''::text) THEN p.name
            ELSE ((p.namespace || '/'::text) || p.name)
        END AS policy,
    v.rule,
    v.result,
    v.message,
    p.severity,
    p.category,
    o.kind,
    o.namespace,
    o.name,
    o.api_version,
    o.workload_kind,
    o.workload_name,
    o.dormant,
    p.kind AS policy_kind,
    p.generation,
    p.action,
    v.properties,
    f.first_seen,
    f.resolved_at,
    f.resolution,
    f.first_run,
    f.resolved_run
   FROM ((((public.findings f
     JOIN public.clusters c ON ((c.id = f.cluster_id)))
     JOIN public.objects o ON ((o.key = f.object_key)))
     JOIN public.verdicts v ON ((v.id = f.verdict_id)))
     JOIN public.revisions p ON ((p.id = v.revision_id)));
CREATE VIEW public.v_gaps AS
 SELECT remarks.run_id AS run,
    remarks.message
   FROM public.remarks
  WHERE remarks.is_gap
UNION
 SELECT jobs.run_id AS run,
    jobs.problem AS message
   FROM public.jobs
  WHERE (jobs.problem <> ''::text)
UNION
 SELECT listings.run_id AS run,
    listings.problem AS message
   FROM public.listings
  WHERE (listings.problem <> ''::text);
CREATE VIEW public.v_health AS
 SELECT c.name AS cluster,
    h.kind,
    h.namespace,
    h.name,
    h.status,
    h.message,
    h.api_version,
    h.since
   FROM (public.health h
     JOIN public.clusters c ON ((c.id = h.cluster_id)));
CREATE VIEW public.v_policies AS
 SELECT name,
    kind,
    generation,
    ready,
    namespace,
    message,
    origin,
    cluster,
    created_at
   FROM public.documents
  WHERE (role = 'policy'::text);
CREATE VIEW public.v_policy_reports AS
 SELECT c.name AS cluster,
    o.kind,
    o.namespace,
    o.name,
    o.pass_count AS pass,
    o.fail_count AS fail,
    o.warn_count AS warn,
    o.error_count AS error,
    o.skip_count AS skip,
    o.api_version,
    o.uid,
    o.workload_kind,
    o.workload_name,
    o.dormant
   FROM (public.objects o
     JOIN public.clusters c ON ((c.id = o.cluster_id)))
  WHERE (((((o.pass_count + o.fail_count) + o.warn_count) + o.error_count) + o.skip_count) > 0);
CREATE VIEW public.v_results AS
 SELECT c.name AS cluster,
        CASE
            WHEN (p.namespace = ''::text) THEN p.name
            ELSE ((p.namespace || '/'::text) || p.name)
        END AS policy,
    v.rule,
    v.result,
    v.message,
    p.severity,
    p.category,
    o.kind,
    o.namespace,
    o.name,
    o.api_version,
    o.workload_kind,
    o.workload_name,
    o.dormant,
    p.kind AS policy_kind,
    p.generation,
    p.action,
    v.properties
   FROM ((((public.objects o
     JOIN public.clusters c ON ((c.id = o.cluster_id)))
     JOIN public.set_members m ON ((m.set_id = o.set_id)))
     JOIN public.verdicts v ON ((v.id = m.verdict_id)))
     JOIN public.revisions p ON ((p.id = v.revision_id)))
UNION ALL
 SELECT v_findings.cluster,
    v_findings.policy,
    v_findings.rule,
    v_findings.result,
    v_findings.message,
    v_findings.severity,
    v_findings.category,
    v_findings.kind,
    v_findings.namespace,
    v_findings.name,
    v_findings.api_version,
    v_findings.workload_kind,
    v_findings.workload_name,
    v_findings.dormant,
    v_findings.policy_kind,
    v_findings.generation,
    v_findings.action,
    v_findings.properties
   FROM public.v_findings
  WHERE (v_findings.resolved_at IS NULL);
CREATE VIEW public.v_runs AS
 SELECT r.id,
    c.name AS cluster,
    r.status,
    r.started_at,
    r.finished_at,
    r.action,
    r.trigger AS started_by,
    r.namespace
   FROM (public.runs r
     JOIN public.clusters c ON ((c.id = r.cluster_id)));
CREATE VIEW public.v_tallies AS
 SELECT t.run_id AS run,
    c.name AS cluster,
    r.finished_at,
    r.status,
    t.result,
    t.severity,
    t.count
   FROM ((public.tallies t
     JOIN public.runs r ON ((r.id = t.run_id)))
     JOIN public.clusters c ON ((c.id = r.cluster_id)));
CREATE TABLE public.verdict_sets (
    id bigint NOT NULL,
    basis text NOT NULL
);
CREATE TABLE public.work (
    id bigint NOT NULL,
    run_id bigint NOT NULL,
    step text NOT NULL,
    subject bigint NOT NULL,
    attempts integer NOT NULL,
    leased_until timestamp with time zone,
    announced_at timestamp with time zone NOT NULL,
    problem text NOT NULL
);
CREATE SEQUENCE public.work_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.work_id_seq OWNED BY public.work.id;
ALTER TABLE ONLY public.changes ALTER COLUMN id SET DEFAULT nextval('public.changes_id_seq'::regclass);
ALTER TABLE ONLY public.chunks ALTER COLUMN id SET DEFAULT nextval('public.chunks_id_seq'::regclass);
ALTER TABLE ONLY public.clusters ALTER COLUMN id SET DEFAULT nextval('public.clusters_id_seq'::regclass);
ALTER TABLE ONLY public.findings ALTER COLUMN id SET DEFAULT nextval('public.findings_id_seq'::regclass);
ALTER TABLE ONLY public.listings ALTER COLUMN id SET DEFAULT nextval('public.listings_id_seq'::regclass);
ALTER TABLE ONLY public.runs ALTER COLUMN id SET DEFAULT nextval('public.runs_id_seq'::regclass);
ALTER TABLE ONLY public.work ALTER COLUMN id SET DEFAULT nextval('public.work_id_seq'::regclass);
INSERT INTO public.backscan_version VALUES ('0001');
INSERT INTO public.bundles VALUES ('08430aad243912e66e3dbbd9abe20241', '\x28b52ffd6080097d1e00d66f8926108fb8018077f4e7e888b1e3630ff9c55416fef1a63755acd12af9203a1c802541000000300879007f0080005c590609ff31c5531de4a099272d385962bed3fbe5b77136159496068bf0511e9d4c59f2719ceab24c634f53b2631ef4514c42897f9f33b9e374d8bf0fdd579d3e4b915569be254fdefa2857eb9a79747fa37daed429f69a8210927f5a54441f8dbc2fea74e082c076a04bbeb08b3eeab0a7648a8eab190a25ba7372d4d45eea208d20845bd6e389d349eae9e2d9fb0e5f13b1c4545f2d6303dd414ec029552de6b07ce7d7fc840f02f17df3f2b60279cf10482b2a1c4a92dcf05afe24aa8332cdb2e638ffd8a2029d9f6c5db06c998c3ece1506a9c80933c67d96e4be3ab6e44771c21f24ef9f8d21e1dfb72a7519946559a60007fa50014fb5c57938afb9e7885b39ce641931589d4ade17acf4d1cab6dc0bd219c1e8a0048809752a9140904444942239c2814ba305a542c78df05ef9d36104a0150c4000f451a6ac88a737d5a9f74eaf61548c566575c4154b5b75e31d256f0a9ed45a1e7d380c1e8fc1ef30321d062ef97f1d8ea0b7f9dd245fb0f165bff9bed61a42504379147258f10228c61ae1349b88e732c552da26f2c39010b46af9dbb6e91bd3a285d445424c9b3d7d9b6ec906274cc37652810b0e6564425916fefdc9dc0903a9a65afe86656bc3b9da36f8add102daa3d122dfd67078430ba705b446f3866848041c0767f4cc3c1a3ff9976a340383f670486e4bbf73d4cea31dcdb5437280a6a8a12162664686440a0b92425a03200242884265e701126034250682a842c618124c208104128dcc8c044d9a5603763780755c62ba245ee5c52511334dd13226c30fd1072f0a6d173f9a95a4569258d44b502d5225c15b079652d61886b4f6b2644d51447a5c13a8446aa4673d74c04ac6a158af4955b5206988805b140d11eee1449546d3f2171a2ba0b3cc77f41fd4da69ae5ff2a2942d98bae99dacead61462ed02768a428dceae4ce10a45797feb34c387526e04b24e4ba1da37ee09e8a11b31640ae14f5d72b3f906d5a14e0d81d67fc51e78067ede2eec1b58ee6969ef4f913016b4fc0cbb9c6805452d372538418a6099857ec0b43e769ffcbe110014c8fe6bc38e1d215ac9f809bbe00120e971cfbe6d9cbec2fa0573a1aa9ac4a00d914ac10a3e408774ef5e838cb9339a59dd15ab95107579c0498d9463dc090160150def1c1910bae9daa885452501968a9dbab39233b6824d308dbc071d97ab8c344150f5a676fd3c6af6c18375e56183db7401640c2a704746c66064a96584921a07e31a0d782bec63f9889fa39a7fd018c34c5822cea9c1d35f8675be89f193e454415e05');
INSERT INTO public.bundles VALUES ('21874d842d37e4b2383109cbd032e8e7', '\x28b52ffd603f099d1e0026ef8726108fb8018077f4e7e828f420a4afd2e5a02db83f7c32a95987f4f3c97faf013549000000000877007d0080000cd2dff1e3a94de4a019272d9f2c31b894fb65b7713a954b8b8345771448273f4b3a8e539b2cd3d8d4940c310f0a29267de25ff74cee38a1f7ef3b84ab8d3e4f925571be2553b01552ae166a06d2fd95f6b9d24631d7cf2124ffb45e442195605fb4d1812bc0fb7128f9c22e0a29f49e92293aae662894ad3504dd3959eab79736914a0e012dcbf144a9a9a98b67ef43778ec413bfbe5a46c76113f17c6b69081a7dd5620fcb87ec9c9fee0222ada878de24b9c1b5fc49d426ca34cbdaf3bc638b8a3f3fd9ba60d9321985205798bfc80933c67d9ee4be366cc997e2047c9860ff6c0c09ffbe556993455996650a3950e87165035ad99653f2d844091013daa84402411211518ae4e80357b45c2a74dc08d82b7f428f405ac14000e45912536e06c075f3e2b6d24bb986bd18adca6a892b9eb66a07769c60533814489f27d02bde842a528862acd1a9e9483c971fcb699dc80e43423000e9c361f0780c7ee891e9308092fff761c9619bdf4df2e58d2ffb0dae0b51ab96bf6da3be314d5a7f17e998369bfa36a1259b539886eda4e20bd065449b6759f8f72773298c3fa75a7e87656be3b9da36ffd66800edd16812dcd670c0768ba701b446830dd190083c0ecee8a98fc64ffe7d8d6660d01e0ec96de9872cf5f368476bda21f95f5b9ec7e35ae31c71abe7992c23066ba313eccb2b850280aea8912162684686460a0a92425a03200242884265e70112004425479228428a2022134820229188483061262d5603de4be4bc58d7771db1549b02214f1d8110b643eedec3ae8762cff7ae1fee82158750077f9bffc7c821887a444e5949d05750ad4a4ebc8bcc104a958e76693beb3c84d54f201cd6827029abdcaa2b83843612b148478550c2f07bbac76c90849dc67fcaeee661c86cb210dba4b0a5abf49f83c7b31f6440be02e030209d685372630196fdb5e4558e0d52148ba307d4d56a654b069bd9ee63154e7c1447d651f2556a433880695229a3d3678f492b534a0af6601d28602377a410706ac1c0fe8d1a44a7b006122b3f6b493283ae43e2eccfe649f72ea004905107b811075e8414604398a28954903ee87c420656c51de0308f0b1558bf6008aa3a43345a6da7229fd0037448f7c235c0bfad31cb69a8044584b0cb431e6940d918120e2417a83dc154cde7cc20987e60d49cef5006d209c14d5bad26f846b605dd03570f6942a3ea9bfaf5f3a88d070fedcac406d274613e0672b8d1231318596a1ca188c6e9b8a60177852b960f317b54c90f3506314393881dd54e7acab0c86fa27eae9c6ac0ab');
INSERT INTO public.bundles VALUES ('dd4c49c8ffb5d46533b91fee78c21f55', '\x28b52ffd6074003d0700a24e2b1f5049ac03a01b03f77b051e4454aae4abe667a8c3678f665820aec9cc4ca801295d71f0041c23493206a2785fc5a6be4333a150f8c227c698624c067232fcc1b2e439a0761d6ed429ecdd319b0a0a33f1493119c04714e7e3e7be2be13225d40f47d6b25c230a9a1b03f95ddf9e4f74630a8f507f79e44eb3bd63b83f2471c5d6c84f72dd20274c95f0890f6cd705024617c20c8cac761d3e16580ab60c6cdd17e630f2b2f5dc11564b3786111500605384d3257bd636aee12394809491e023c0e9998fea0a523350f47085fdac3694747914efa6218c0a7473158c6790dcbc47cc5250');
INSERT INTO public.bundles VALUES ('fed22129912fa896f2e721273e6a569e', '\x28b52ffd60e2005d0900f6d237206069da06084c85ed8d96623f1a4cb70da3d3fa0a4315a7847d0d2450110401172f002b003000eee799a0be718e8d0a3b939b2f69b14d70b65358c0cf952ec6cd0f0a00bb0cab9c0a0be3e7bacb711eac866f2814018d4d71ee92299cb2b99bf79ebafa73c7c9d872eba64313d956d0e072b5436d73baabb157156fceb9fae80caa192c09254074b55b0b02d9d84a72f3d07be86d17ee50e93059b241cf84cd65820357ba186f2456d6252f8a6f9c450a08a5c26d0ee62cc1c5a0c8dacd7be85db1457e5822204338116921d9c85d60d03b6f884056826e27c2d837a970071c007870db5eb8daa66e1b8386e1afb56106d6d7b01600e65ecf1e80b40da260696893a159dec270106c729a057bf2b58a125598a1ae560d10b6741bca27847d6430d2556848027506');
INSERT INTO public.bundles VALUES ('ef593ecd1c4e9ce69c359afbc832bdb4', '\x28b52ffd60f900b50900965339215069db06463f8326575ae487344cf79b43000d17988846eb1035e10ba3aaaaaa0130002d00310047a73b7a2aa86fd0b111c14ee5e78c5a6c139ced161670744417e3e78706c02ec32a6783611c5d7739ce83d5f08d4211f8062d546353a0bb640bab6ceee7bda7ae1edd7132b6dcbaead04cb61734b85ced40b639ddd5d8ab8a3f4f64958cfd930b37d20c98841224badaad05816cec45f979e9bdf4b60b7720e93059f2494f85cda58203477431de285ed625331a29e5c27d0ee74c41c6a0c85a7aefbd2ba41efdbc77744e55589608c8124e845a493672179cf4d01b229295a0db99041e003fe1867443241109fef1ab6deab6316818fe5a1b66607d0d6b0160eef5ec0148db200a968636199ae52d0c07c126a759b0275fab28518519ea6ad500614bb7a17c42d84706235d8586245067');
INSERT INTO public.changes VALUES (1, 1, 'apps/v1', 'Deployment', 'released-shop', 'cart', 'cf6d96dc-5bd4-4885-9364-d1ec503c3927', '199', '[]', '[{"lane": "fc80b046b9a0bcc0c014", "policy": "inherit-budget", "rule": "copy-from-namespace"}]', '[{"op": "add", "path": "/metadata/labels/budget", "value": "retail"}]', '[{"path": ["metadata", "labels", "budget"], "new": "retail"}]', '  metadata:
    labels:
+     budget: retail', '[]', false, true, false, 'planned', 'waiting to be applied', NULL, NULL);
INSERT INTO public.changes VALUES (2, 1, 'apps/v1', 'Deployment', 'released-shop', 'search', 'b1d73456-78e2-44cb-b24c-2dbfcad3064d', '200', '[]', '[{"lane": "fc80b046b9a0bcc0c014", "policy": "inherit-budget", "rule": "copy-from-namespace"}]', '[{"op": "add", "path": "/metadata/labels", "value": {"budget": "retail"}}]', '[{"path": ["metadata", "labels"], "new": {"budget": "retail"}}]', '  metadata:
+   labels:
+     budget: retail', '[]', false, true, false, 'planned', 'waiting to be applied', NULL, NULL);
INSERT INTO public.changes VALUES (4, 5, 'v1', 'ConfigMap', 'released-shop', 'prices', '3390e066-7f50-4307-8ec4-39666002c753', '203', '[]', '[{"lane": "3a1c91c36b37d4cecd89", "policy": "set-tier", "rule": "patch"}]', '[{"op": "add", "path": "/metadata/labels", "value": {"tier": "gold"}}]', '[{"path": ["metadata", "labels"], "new": {"tier": "gold"}}]', '  metadata:
+   labels:
+     tier: gold', '[]', false, true, false, 'undone', 'the plan was undone', '2026-12-31 11:12:51.272073+00', '2026-12-31 11:12:51.942262+00');
INSERT INTO public.changes VALUES (3, 5, 'v1', 'ConfigMap', 'released-shop', 'flags', '25219b22-3b5b-40c2-8660-68b55663fcfe', '202', '[]', '[{"lane": "3a1c91c36b37d4cecd89", "policy": "set-tier", "rule": "patch"}]', '[{"op": "add", "path": "/metadata/labels", "value": {"tier": "gold"}}]', '[{"path": ["metadata", "labels"], "new": {"tier": "gold"}}]', '  metadata:
+   labels:
+     tier: gold', '[]', false, true, false, 'undone', 'the plan was undone', '2026-12-31 11:12:51.172801+00', '2026-12-31 11:12:52.032744+00');
INSERT INTO public.changes VALUES (5, 6, 'v1', 'ConfigMap', 'released-shop', 'flags', '25219b22-3b5b-40c2-8660-68b55663fcfe', '211', '[]', '[{"lane": "3bce69d59476de8878ea", "policy": "set-mode", "rule": "patch"}]', '[{"op": "add", "path": "/metadata/labels", "value": {"owner": "shop"}}, {"op": "replace", "path": "/data/mode", "value": "new"}]', '[{"path": ["metadata", "labels"], "new": {"owner": "shop"}}, {"path": ["data", "mode"], "old": "old", "new": "new"}]', '  metadata:
+   labels:
+     owner: shop
  data:
-   mode: old
+   mode: new', '[]', false, true, false, 'applied', 'written as planned', '2026-12-31 11:12:53.488371+00', NULL);
INSERT INTO public.changes VALUES (6, 6, 'v1', 'ConfigMap', 'released-shop', 'prices', '3390e066-7f50-4307-8ec4-39666002c753', '210', '[]', '[{"lane": "3bce69d59476de8878ea", "policy": "set-mode", "rule": "patch"}]', '[{"op": "add", "path": "/metadata/labels", "value": {"owner": "shop"}}, {"op": "replace", "path": "/data/mode", "value": "new"}]', '[{"path": ["metadata", "labels"], "new": {"owner": "shop"}}, {"path": ["data", "mode"], "old": "old", "new": "new"}]', '  metadata:
+   labels:
+     owner: shop
  data:
-   mode: old
+   mode: new', '[]', false, true, false, 'applied', 'written as planned', '2026-12-31 11:12:53.588247+00', NULL);
INSERT INTO public.chunks VALUES (4, 35, 0, '\x28b52ffd60fc026d1100b663672510af360706ac68b2a4edfa88dc7e8e74a6131d07d7e843a2e44026fc3a94ffedffffffffce5d005b005d004cc178ce2603209547121178003c6f8e25e250471d1688e310005047029130285279ae6c4b659313bc44a73deadd99e914df2375dee0cb9597f4e5c54a6d6dda97b2c93ee541e95a902bdb5b8a6c12c234e23469ae7c70231f6227cd8bb0f741295269255646fe5bed07999b2675afa8c285b54a0c9bdd3db24f319baa4a28196f7593f466f46363b4b7b2f3f4161bbea7d96404006439a005410ed0c371404ec4f13872e52469c74beb7066d940adfcf7289b940840670106fc8e942388af65f33c56c6f6203ba5c1e54fce940f62462bdc40b3f644559de25ed91edd2d66796a8bf78304995ea6d8633c4f1a3258129ca326776b902b336c1dcc083aa781796be4ca4bebe491c6f885b7123f0c88f1588de82d0755f5accc347d433b6f7c8bbbf0b27956360abf22510cfdce4cb1a45afb8156f64aab9061d871111edcb898aa7a563e628a62a1d25d45dd2a46df83c543f4d639d830653a2f5666a2b77253deda26ca6947a9e58d81efa8f60b8bbc0139201014e610f6356b3a0636d3b8af712bebec2c036d4dfceccbca962022c07480468081e3a5c6c268604b7366cd51170041957f578cc32554d65cbf0e1f5a75152cf9921521d2f4eb610b0e5d56d2817a0128629904fc5b8ce67a009ee99725422b4ea818b3055c126c034051392e2ae804e70a3c15fe6477065f175052a0835db42f3685c3e6bc3690b13e33');
INSERT INTO public.clusters VALUES (2, 'manifests', false, NULL, NULL, '[]');
INSERT INTO public.clusters VALUES (1, 'prod', true, '2026-12-31 11:12:53.677489+00', NULL, '[]');
INSERT INTO public.coverage VALUES (2, '5413fa4b192c9d21751c', 'inherit-budget', false, 2, 'complete', '2026-12-31 11:12:48.060078+00', '2026-12-31 11:12:48.060078+00', '2027-01-01 11:12:47.989866+00');
INSERT INTO public.coverage VALUES (2, '7306b652bd61ac0e2522', 'no-privileged-containers', false, 2, 'complete', '2026-12-31 11:12:48.060078+00', '2026-12-31 11:12:48.060078+00', '2027-01-01 11:12:47.989907+00');
INSERT INTO public.coverage VALUES (2, 'df6402659a0d26af8176', 'pin-images', false, 2, 'complete', '2026-12-31 11:12:48.060078+00', '2026-12-31 11:12:48.060078+00', '2027-01-01 11:12:47.989916+00');
INSERT INTO public.coverage VALUES (2, '070ed5b4c6e8616a41b9', 'require-team-label', false, 2, 'complete', '2026-12-31 11:12:48.060078+00', '2026-12-31 11:12:48.060078+00', '2027-01-01 11:12:47.989922+00');
INSERT INTO public.coverage VALUES (1, '070ed5b4c6e8616a41b9', 'require-team-label', true, 3, 'complete', '2026-12-31 11:12:48.917004+00', '2026-12-31 11:12:48.917004+00', '2028-01-01 00:00:00+00');
INSERT INTO public.coverage VALUES (1, '7306b652bd61ac0e2522', 'no-privileged-containers', true, 3, 'complete', '2026-12-31 11:12:48.917004+00', '2026-12-31 11:12:48.917004+00', '2028-01-01 00:00:00+00');
INSERT INTO public.coverage VALUES (1, 'df6402659a0d26af8176', 'pin-images', true, 3, 'complete', '2026-12-31 11:12:48.917004+00', '2026-12-31 11:12:48.917004+00', '2026-12-31 11:30:00+00');
INSERT INTO public.coverage VALUES (1, '5413fa4b192c9d21751c', 'inherit-budget', true, 3, 'complete', '2026-12-31 11:12:48.917004+00', '2026-12-31 11:12:48.917004+00', '2028-01-01 00:00:00+00');
INSERT INTO public.documents VALUES ('5c12ae7c2719d96027731a74edb17104', '', 'kyverno.io', 'PolicyException', 'released-shop', 'node-agent', 'exception', 'folder', '/etc/backscan/policies/node-agent-exception.yaml', '{"apiVersion": "kyverno.io/v2", "kind": "PolicyException", "metadata": {"name": "node-agent", "namespace": "released-shop", "generation": 1, "resourceVersion": "1"}, "spec": {"exceptions": [{"policyName": "no-privileged-containers", "ruleNames": ["*"]}], "match": {"any": [{"resources": {"kinds": ["DaemonSet"], "namespaces": ["released-shop"], "names": ["node-agent"]}}]}}}', 1, true, '', '2026-12-31 11:12:46.562405+00');
INSERT INTO public.documents VALUES ('1c907ae51a777ae0f05246de7830dc12', '', 'policies.kyverno.io', 'ValidatingPolicy', '', 'pin-images', 'policy', 'folder', '/etc/backscan/policies/pin-images.yaml', '{"apiVersion": "policies.kyverno.io/v1", "kind": "ValidatingPolicy", "metadata": {"name": "pin-images", "annotations": {"policies.kyverno.io/severity": "medium", "policies.kyverno.io/category": "Supply chain", "backscan/schedule": "*/15 * * * *"}, "generation": 1, "resourceVersion": "3"}, "spec": {"matchConstraints": {"resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["pods"]}]}, "variables": [{"name": "moving", "expression": "object.spec.containers.map(c, c.image).filter(i, image(i).identifier() == ''latest'')"}], "validations": [{"expression": "size(variables.moving) == 0", "messageExpression": "''Pin '' + variables.moving.join('' and '') + '' to a version.''"}]}, "status": {"conditionStatus": {"ready": true, "conditions": [{"type": "Compiled", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": "2026-12-31T11:12:46Z"}, {"type": "RBACPermissionsGranted", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": "2026-12-31T11:12:46Z"}]}, "autogen": {"configs": {"defaults": {"spec": {"matchConstraints": {"resourceRules": [{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["daemonsets", "deployments", "replicasets", "statefulsets"]}, {"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["jobs"]}]}, "variables": [{"name": "moving", "expression": "object.spec.template.spec.containers.map(c, c.image).filter(i, image(i).identifier() == ''latest'')"}], "validations": [{"expression": "size(variables.moving) == 0", "messageExpression": "''Pin '' + variables.moving.join('' and '') + '' to a version.''"}]}, "targets": [{"group": "apps", "version": "v1", "resource": "daemonsets", "kind": "DaemonSet"}, {"group": "apps", "version": "v1", "resource": "deployments", "kind": "Deployment"}, {"group": "apps", "version": "v1", "resource": "replicasets", "kind": "ReplicaSet"}, {"group": "apps", "version": "v1", "resource": "statefulsets", "kind": "StatefulSet"}, {"group": "batch", "version": "v1", "resource": "jobs", "kind": "Job"}]}, "cronjobs": {"spec": {"matchConstraints": {"resourceRules": [{"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["cronjobs"]}]}, "variables": [{"name": "moving", "expression": "object.spec.jobTemplate.spec.template.spec.containers.map(c, c.image).filter(i, image(i).identifier() == ''latest'')"}], "validations": [{"expression": "size(variables.moving) == 0", "messageExpression": "''Pin '' + variables.moving.join('' and '') + '' to a version.''"}]}, "targets": [{"group": "batch", "version": "v1", "resource": "cronjobs", "kind": "CronJob"}]}}}, "clusters": {"prod": {"missingPermissions": [], "unservedKinds": []}}}}', 1, true, '', '2026-12-31 11:12:46.563729+00');
INSERT INTO public.documents VALUES ('39b7df43e9e0ab1ef882ff37fee299d3', '', 'kyverno.io', 'ClusterPolicy', '', 'inherit-budget', 'policy', 'folder', '/etc/backscan/policies/inherit-cost-centre.yaml', '{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "inherit-budget", "annotations": {"policies.kyverno.io/category": "Ownership"}, "generation": 1, "resourceVersion": "3"}, "spec": {"rules": [{"name": "copy-from-namespace", "match": {"any": [{"resources": {"kinds": ["Namespace"], "selector": {"matchLabels": {"budget": "?*"}}}}]}, "mutate": {"mutateExistingOnPolicyUpdate": true, "targets": [{"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "{{ request.object.metadata.name }}"}], "patchStrategicMerge": {"metadata": {"labels": {"budget": "{{ request.object.metadata.labels.\"budget\" }}"}}}}}]}, "status": {"ready": true, "conditions": [{"type": "Compiled", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": "2026-12-31T11:12:46Z"}, {"type": "RBACPermissionsGranted", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": "2026-12-31T11:12:46Z"}], "clusters": {"prod": {"missingPermissions": [], "unservedKinds": []}}}}', 1, true, '', '2026-12-31 11:12:46.558397+00');
INSERT INTO public.documents VALUES ('c94225cd9d3a0f0be01e5f3a2a930dce', '', 'kyverno.io', 'ClusterPolicy', '', 'no-privileged-containers', 'policy', 'folder', '/etc/backscan/policies/no-privileged-containers.yaml', '{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "no-privileged-containers", "annotations": {"policies.kyverno.io/severity": "high", "policies.kyverno.io/category": "Security"}, "generation": 1, "resourceVersion": "3"}, "spec": {"rules": [{"name": "unprivileged", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}, "validate": {"message": "A privileged container can take over its node.", "pattern": {"spec": {"containers": [{"=(securityContext)": {"=(privileged)": false}}]}}}}]}, "status": {"ready": true, "conditions": [{"type": "Compiled", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": "2026-12-31T11:12:46Z"}, {"type": "RBACPermissionsGranted", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": "2026-12-31T11:12:46Z"}], "autogen": {"rules": [{"name": "autogen-unprivileged", "match": {"any": [{"resources": {"kinds": ["DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet"]}}]}, "validate": {"message": "A privileged container can take over its node.", "pattern": {"spec": {"template": {"spec": {"containers": [{"=(securityContext)": {"=(privileged)": false}}]}}}}}}, {"name": "autogen-cronjob-unprivileged", "match": {"any": [{"resources": {"kinds": ["CronJob"]}}]}, "validate": {"message": "A privileged container can take over its node.", "pattern": {"spec": {"jobTemplate": {"spec": {"template": {"spec": {"containers": [{"=(securityContext)": {"=(privileged)": false}}]}}}}}}}}]}, "clusters": {"prod": {"missingPermissions": [], "unservedKinds": []}}}}', 1, true, '', '2026-12-31 11:12:46.561144+00');
INSERT INTO public.documents VALUES ('ca497f228d4a87ba168e854642baf465', '', 'kyverno.io', 'ClusterPolicy', '', 'require-team-label', 'policy', 'folder', '/etc/backscan/policies/require-team-label.yaml', '{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "require-team-label", "annotations": {"policies.kyverno.io/severity": "low", "policies.kyverno.io/category": "Ownership"}, "generation": 1, "resourceVersion": "3"}, "spec": {"rules": [{"name": "has-team", "match": {"any": [{"resources": {"kinds": ["Deployment", "StatefulSet", "CronJob"]}}]}, "validate": {"message": "Say who runs this workload with a team label.", "pattern": {"metadata": {"labels": {"team": "?*"}}}}}]}, "status": {"ready": true, "conditions": [{"type": "Compiled", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": "2026-12-31T11:12:46Z"}, {"type": "RBACPermissionsGranted", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": "2026-12-31T11:12:46Z"}], "clusters": {"prod": {"missingPermissions": [], "unservedKinds": []}}}}', 1, true, '', '2026-12-31 11:12:46.56481+00');
INSERT INTO public.findings VALUES (1, 1, '\x00000001888d6f955058e1c3e1044ac46d1464b25b1749b55e490908', 4841092636112208618, '2026-12-31 11:12:47.155772+00', 1, NULL, NULL, NULL);
INSERT INTO public.findings VALUES (2, 1, '\x00000001888d6f955058e1c3e1044ac46d1464b25b1749b55e490908', 4940647653884585565, '2026-12-31 11:12:47.155772+00', 1, NULL, NULL, NULL);
INSERT INTO public.findings VALUES (5, 1, '\x00000001888d6f955058e1c3e1044ac4af845fbef0866903f3b07d26', 7930284268028402674, '2026-12-31 11:12:47.291332+00', 1, NULL, NULL, NULL);
INSERT INTO public.findings VALUES (6, 1, '\x00000001888d6f955058e1c3e1044ac46d1464b25b1749b55e490908', 7930284268028402674, '2026-12-31 11:12:47.291332+00', 1, NULL, NULL, NULL);
INSERT INTO public.findings VALUES (7, 2, '\x00000002888d6f955058e1c3e1044ac46d1464b25b1749b55e490908', 4410151354113196370, '2026-12-31 11:12:48.030136+00', 2, NULL, NULL, NULL);
INSERT INTO public.findings VALUES (8, 2, '\x00000002888d6f955058e1c3e1044ac46d1464b25b1749b55e490908', 5186657599152138937, '2026-12-31 11:12:48.030136+00', 2, NULL, NULL, NULL);
INSERT INTO public.findings VALUES (9, 2, '\x00000002888d6f955058e1c3e1044ac46d1464b25b1749b55e490908', 3229882928264529598, '2026-12-31 11:12:48.030136+00', 2, NULL, NULL, NULL);
INSERT INTO public.findings VALUES (10, 2, '\x000000021124e7e12de64103e1044ac402dcde64faaad04c8e8247f3', 3225063429592383271, '2026-12-31 11:12:48.050824+00', 2, NULL, NULL, NULL);
INSERT INTO public.findings VALUES (3, 1, '\x00000001888d6f955058e1c3e1044ac46d1464b25b1749b55e490908', 4437116662024917370, '2026-12-31 11:12:47.155772+00', 1, '2026-12-31 11:12:48.865982+00', 3, 'fixed');
INSERT INTO public.findings VALUES (4, 1, '\x000000011124e7e12de64103e1044ac402dcde64faaad04c8e8247f3', 3146108987918778008, '2026-12-31 11:12:47.227412+00', 1, '2026-12-31 11:12:48.888973+00', 3, 'deleted');
INSERT INTO public.findings VALUES (11, 1, '\x00000001f729b2c4ddd8eb3be1044ac4062bca5f68830748ee9773b9', 8490222127699756885, '2026-12-31 11:12:50.471217+00', 5, '2026-12-31 11:12:51.183055+00', 6, 'fixed');
INSERT INTO public.findings VALUES (12, 1, '\x00000001f729b2c4ddd8eb3be1044ac49480ac1c2446d1da6456d402', 8490222127699756885, '2026-12-31 11:12:50.471217+00', 5, '2026-12-31 11:12:51.277713+00', 6, 'fixed');
INSERT INTO public.findings VALUES (13, 1, '\x00000001f729b2c4ddd8eb3be1044ac49480ac1c2446d1da6456d402', 8490222127699756885, '2026-12-31 11:12:51.953467+00', 6, NULL, NULL, NULL);
INSERT INTO public.findings VALUES (14, 1, '\x00000001f729b2c4ddd8eb3be1044ac4062bca5f68830748ee9773b9', 8490222127699756885, '2026-12-31 11:12:52.037895+00', 6, NULL, NULL, NULL);
INSERT INTO public.findings VALUES (15, 1, '\x00000001f729b2c4ddd8eb3be1044ac4062bca5f68830748ee9773b9', 7448480097782661023, '2026-12-31 11:12:52.770314+00', 6, '2026-12-31 11:12:53.499385+00', 7, 'fixed');
INSERT INTO public.findings VALUES (16, 1, '\x00000001f729b2c4ddd8eb3be1044ac49480ac1c2446d1da6456d402', 7448480097782661023, '2026-12-31 11:12:52.770314+00', 6, '2026-12-31 11:12:53.593921+00', 7, 'fixed');
INSERT INTO public.health VALUES ('\x00000001f069951fc26e5f99e1044ac4e994766c2f88626c06798c3a', 1, 'apps/v1', 'DaemonSet', 'released-shop', 'node-agent', 'InProgress', 'status.observedGeneration is not set', '2026-12-31 11:12:49.687157+00', false);
INSERT INTO public.health VALUES ('\x00000001888d6f955058e1c3e1044ac4af845fbef0866903f3b07d26', 1, 'apps/v1', 'Deployment', 'released-shop', 'cart', 'InProgress', 'replicas is 0 of 3', '2026-12-31 11:12:49.697214+00', false);
INSERT INTO public.health VALUES ('\x00000001888d6f955058e1c3e1044ac46d1464b25b1749b55e490908', 1, 'apps/v1', 'Deployment', 'released-shop', 'search', 'InProgress', 'replicas is 0 of 1', '2026-12-31 11:12:49.697214+00', false);
INSERT INTO public.jobs VALUES (1, '070ed5b4c6e8616a41b9', 'scan', 'ClusterPolicy', '', 'require-team-label', '338b6cdad5c2dafeea5f244457febc79', 1, 'complete', '', '2028-01-01 00:00:00+00');
INSERT INTO public.jobs VALUES (1, '7306b652bd61ac0e2522', 'scan', 'ClusterPolicy', '', 'no-privileged-containers', 'a0f27b39d3e2a31fcf8a1f69dcb68e91', 1, 'complete', '', '2028-01-01 00:00:00+00');
INSERT INTO public.jobs VALUES (1, 'df6402659a0d26af8176', 'scan', 'ValidatingPolicy', '', 'pin-images', '41aab137bdbca16133d11e1eb2250115', 1, 'complete', '', '2026-12-31 11:30:00+00');
INSERT INTO public.jobs VALUES (1, 'fc80b046b9a0bcc0c014', 'plan', 'ClusterPolicy', '', 'inherit-budget', '1958b67d2fb0513017d783e96d637aab', 1, 'complete', '', '2028-01-01 00:00:00+00');
INSERT INTO public.jobs VALUES (2, '070ed5b4c6e8616a41b9', 'scan', 'ClusterPolicy', '', 'require-team-label', '338b6cdad5c2dafeea5f244457febc79', NULL, 'complete', '', '2027-01-01 11:12:47.989922+00');
INSERT INTO public.jobs VALUES (2, '5413fa4b192c9d21751c', 'scan', 'ClusterPolicy', '', 'inherit-budget', '1958b67d2fb0513017d783e96d637aab', NULL, 'complete', '', '2027-01-01 11:12:47.989866+00');
INSERT INTO public.jobs VALUES (2, '7306b652bd61ac0e2522', 'scan', 'ClusterPolicy', '', 'no-privileged-containers', 'a0f27b39d3e2a31fcf8a1f69dcb68e91', NULL, 'complete', '', '2027-01-01 11:12:47.989907+00');
INSERT INTO public.jobs VALUES (2, 'df6402659a0d26af8176', 'scan', 'ValidatingPolicy', '', 'pin-images', '41aab137bdbca16133d11e1eb2250115', NULL, 'complete', '', '2027-01-01 11:12:47.989916+00');
INSERT INTO public.jobs VALUES (3, '070ed5b4c6e8616a41b9', 'scan', 'ClusterPolicy', '', 'require-team-label', '338b6cdad5c2dafeea5f244457febc79', 1, 'complete', '', '2028-01-01 00:00:00+00');
INSERT INTO public.jobs VALUES (3, '5413fa4b192c9d21751c', 'scan', 'ClusterPolicy', '', 'inherit-budget', '1958b67d2fb0513017d783e96d637aab', 1, 'complete', '', '2028-01-01 00:00:00+00');
INSERT INTO public.jobs VALUES (3, '7306b652bd61ac0e2522', 'scan', 'ClusterPolicy', '', 'no-privileged-containers', 'a0f27b39d3e2a31fcf8a1f69dcb68e91', 1, 'complete', '', '2028-01-01 00:00:00+00');
INSERT INTO public.jobs VALUES (3, 'df6402659a0d26af8176', 'scan', 'ValidatingPolicy', '', 'pin-images', '41aab137bdbca16133d11e1eb2250115', 1, 'complete', '', '2026-12-31 11:30:00+00');
INSERT INTO public.jobs VALUES (4, '74a021044c82851e0f40', 'health', '', '', 'health checks', '4f53cda18c2baa0c0354bb5f9a3ecbe5', NULL, 'complete', '', '2027-01-01 11:12:49.587201+00');
INSERT INTO public.jobs VALUES (5, '3a1c91c36b37d4cecd89', 'plan', 'ClusterPolicy', '', 'set-tier', '28771ff075de1180c9c6574610881712', NULL, 'complete', '', '2027-01-01 11:12:50.368798+00');
INSERT INTO public.jobs VALUES (6, '3bce69d59476de8878ea', 'plan', 'ClusterPolicy', '', 'set-mode', '84fd819afa8e21a4d776d03f5bdb1170', NULL, 'complete', '', '2027-01-01 11:12:52.653648+00');
INSERT INTO public.jobs VALUES (7, '5413fa4b192c9d21751c', 'scan', 'ClusterPolicy', '', 'inherit-budget', '1958b67d2fb0513017d783e96d637aab', 1, 'running', '', '2028-01-01 00:00:00+00');
INSERT INTO public.jobs VALUES (7, '7306b652bd61ac0e2522', 'scan', 'ClusterPolicy', '', 'no-privileged-containers', 'a0f27b39d3e2a31fcf8a1f69dcb68e91', 1, 'running', '', '2028-01-01 00:00:00+00');
INSERT INTO public.jobs VALUES (7, 'df6402659a0d26af8176', 'scan', 'ValidatingPolicy', '', 'pin-images', '41aab137bdbca16133d11e1eb2250115', 1, 'running', '', '2026-12-31 11:30:00+00');
INSERT INTO public.jobs VALUES (7, '070ed5b4c6e8616a41b9', 'scan', 'ClusterPolicy', '', 'require-team-label', '338b6cdad5c2dafeea5f244457febc79', 1, 'running', '', '2028-01-01 00:00:00+00');
INSERT INTO public.listings VALUES (1, 1, '', 'Pod', '', '[{"type": {"group": "", "version": "v1", "kind": "Pod", "plural": "pods", "namespaced": true, "subresources": ["attach", "binding", "ephemeralcontainers", "eviction", "exec", "log", "portforward", "proxy", "resize", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]', 0, '');
INSERT INTO public.listings VALUES (2, 1, '', 'ReplicationController', '', '[{"type": {"group": "", "version": "v1", "kind": "ReplicationController", "plural": "replicationcontrollers", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522"]}]', 0, '');
INSERT INTO public.listings VALUES (3, 1, 'apps', 'DaemonSet', '', '[{"type": {"group": "apps", "version": "v1", "kind": "DaemonSet", "plural": "daemonsets", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]', 1, '');
INSERT INTO public.listings VALUES (4, 1, 'apps', 'Deployment', '', '[{"type": {"group": "apps", "version": "v1", "kind": "Deployment", "plural": "deployments", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]', 2, '');
INSERT INTO public.listings VALUES (5, 1, 'apps', 'ReplicaSet', '', '[{"type": {"group": "apps", "version": "v1", "kind": "ReplicaSet", "plural": "replicasets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]', 0, '');
INSERT INTO public.listings VALUES (6, 1, 'apps', 'StatefulSet', '', '[{"type": {"group": "apps", "version": "v1", "kind": "StatefulSet", "plural": "statefulsets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]', 0, '');
INSERT INTO public.listings VALUES (7, 1, 'batch', 'CronJob', '', '[{"type": {"group": "batch", "version": "v1", "kind": "CronJob", "plural": "cronjobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]', 1, '');
INSERT INTO public.listings VALUES (8, 1, 'batch', 'Job', '', '[{"type": {"group": "batch", "version": "v1", "kind": "Job", "plural": "jobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]', 0, '');
INSERT INTO public.listings VALUES (9, 2, '', 'Pod', '', '[{"type": {"group": "", "version": "v1", "kind": "Pod", "plural": "pods", "namespaced": true, "subresources": ["attach", "binding", "ephemeralcontainers", "eviction", "exec", "log", "portforward", "proxy", "resize", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]', 0, '');
INSERT INTO public.listings VALUES (10, 2, '', 'ReplicationController', '', '[{"type": {"group": "", "version": "v1", "kind": "ReplicationController", "plural": "replicationcontrollers", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522"]}]', 0, '');
INSERT INTO public.listings VALUES (11, 2, 'apps', 'DaemonSet', '', '[{"type": {"group": "apps", "version": "v1", "kind": "DaemonSet", "plural": "daemonsets", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]', 1, '');
INSERT INTO public.listings VALUES (12, 2, 'apps', 'Deployment', '', '[{"type": {"group": "apps", "version": "v1", "kind": "Deployment", "plural": "deployments", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]', 2, '');
INSERT INTO public.listings VALUES (13, 2, 'apps', 'ReplicaSet', '', '[{"type": {"group": "apps", "version": "v1", "kind": "ReplicaSet", "plural": "replicasets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]', 0, '');
INSERT INTO public.listings VALUES (14, 2, 'apps', 'StatefulSet', '', '[{"type": {"group": "apps", "version": "v1", "kind": "StatefulSet", "plural": "statefulsets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]', 0, '');
INSERT INTO public.listings VALUES (15, 2, 'batch', 'CronJob', '', '[{"type": {"group": "batch", "version": "v1", "kind": "CronJob", "plural": "cronjobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]', 1, '');
INSERT INTO public.listings VALUES (16, 2, 'batch', 'Job', '', '[{"type": {"group": "batch", "version": "v1", "kind": "Job", "plural": "jobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]', 0, '');
INSERT INTO public.listings VALUES (17, 3, '', 'Pod', '', '[{"type": {"group": "", "version": "v1", "kind": "Pod", "plural": "pods", "namespaced": true, "subresources": ["attach", "binding", "ephemeralcontainers", "eviction", "exec", "log", "portforward", "proxy", "resize", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]', 0, '');
INSERT INTO public.listings VALUES (18, 3, '', 'ReplicationController', '', '[{"type": {"group": "", "version": "v1", "kind": "ReplicationController", "plural": "replicationcontrollers", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522"]}]', 0, '');
INSERT INTO public.listings VALUES (19, 3, 'apps', 'DaemonSet', '', '[{"type": {"group": "apps", "version": "v1", "kind": "DaemonSet", "plural": "daemonsets", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]', 1, '');
INSERT INTO public.listings VALUES (20, 3, 'apps', 'Deployment', '', '[{"type": {"group": "apps", "version": "v1", "kind": "Deployment", "plural": "deployments", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]', 2, '');
INSERT INTO public.listings VALUES (21, 3, 'apps', 'ReplicaSet', '', '[{"type": {"group": "apps", "version": "v1", "kind": "ReplicaSet", "plural": "replicasets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]', 0, '');
INSERT INTO public.listings VALUES (23, 3, 'batch', 'CronJob', '', '[{"type": {"group": "batch", "version": "v1", "kind": "CronJob", "plural": "cronjobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]', 0, '');
INSERT INTO public.listings VALUES (24, 3, 'batch', 'Job', '', '[{"type": {"group": "batch", "version": "v1", "kind": "Job", "plural": "jobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]', 0, '');
INSERT INTO public.listings VALUES (22, 3, 'apps', 'StatefulSet', '', '[{"type": {"group": "apps", "version": "v1", "kind": "StatefulSet", "plural": "statefulsets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]', 0, '');
INSERT INTO public.listings VALUES (25, 4, '', 'Pod', '', '[{"type": {"group": "", "version": "v1", "kind": "Pod", "plural": "pods", "namespaced": true, "subresources": ["attach", "binding", "ephemeralcontainers", "eviction", "exec", "log", "portforward", "proxy", "resize", "status"], "listable": true}, "lanes": ["74a021044c82851e0f40"]}]', 0, '');
INSERT INTO public.listings VALUES (26, 4, '', 'ReplicationController', '', '[{"type": {"group": "", "version": "v1", "kind": "ReplicationController", "plural": "replicationcontrollers", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["74a021044c82851e0f40"]}]', 0, '');
INSERT INTO public.listings VALUES (27, 4, 'apps', 'DaemonSet', '', '[{"type": {"group": "apps", "version": "v1", "kind": "DaemonSet", "plural": "daemonsets", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["74a021044c82851e0f40"]}]', 1, '');
INSERT INTO public.listings VALUES (28, 4, 'apps', 'Deployment', '', '[{"type": {"group": "apps", "version": "v1", "kind": "Deployment", "plural": "deployments", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["74a021044c82851e0f40"]}]', 2, '');
INSERT INTO public.listings VALUES (29, 4, 'apps', 'ReplicaSet', '', '[{"type": {"group": "apps", "version": "v1", "kind": "ReplicaSet", "plural": "replicasets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["74a021044c82851e0f40"]}]', 0, '');
INSERT INTO public.listings VALUES (30, 4, 'apps', 'StatefulSet', '', '[{"type": {"group": "apps", "version": "v1", "kind": "StatefulSet", "plural": "statefulsets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["74a021044c82851e0f40"]}]', 0, '');
INSERT INTO public.listings VALUES (31, 4, 'batch', 'CronJob', '', '[{"type": {"group": "batch", "version": "v1", "kind": "CronJob", "plural": "cronjobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["74a021044c82851e0f40"]}]', 0, '');
INSERT INTO public.listings VALUES (32, 4, 'batch', 'Job', '', '[{"type": {"group": "batch", "version": "v1", "kind": "Job", "plural": "jobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["74a021044c82851e0f40"]}]', 0, '');
INSERT INTO public.listings VALUES (36, 7, 'apps', 'Deployment', '', '[{"type": {"group": "apps", "version": "v1", "kind": "Deployment", "plural": "deployments", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]', NULL, '');
INSERT INTO public.listings VALUES (37, 7, 'apps', 'ReplicaSet', '', '[{"type": {"group": "apps", "version": "v1", "kind": "ReplicaSet", "plural": "replicasets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]', NULL, '');
INSERT INTO public.listings VALUES (38, 7, 'apps', 'StatefulSet', '', '[{"type": {"group": "apps", "version": "v1", "kind": "StatefulSet", "plural": "statefulsets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]', NULL, '');
INSERT INTO public.listings VALUES (39, 7, 'batch', 'CronJob', '', '[{"type": {"group": "batch", "version": "v1", "kind": "CronJob", "plural": "cronjobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]', NULL, '');
INSERT INTO public.listings VALUES (40, 7, 'batch', 'Job', '', '[{"type": {"group": "batch", "version": "v1", "kind": "Job", "plural": "jobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]', NULL, '');
INSERT INTO public.listings VALUES (33, 7, '', 'Pod', '', '[{"type": {"group": "", "version": "v1", "kind": "Pod", "plural": "pods", "namespaced": true, "subresources": ["attach", "binding", "ephemeralcontainers", "eviction", "exec", "log", "portforward", "proxy", "resize", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]', 0, '');
INSERT INTO public.listings VALUES (34, 7, '', 'ReplicationController', '', '[{"type": {"group": "", "version": "v1", "kind": "ReplicationController", "plural": "replicationcontrollers", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522"]}]', 0, '');
INSERT INTO public.listings VALUES (35, 7, 'apps', 'DaemonSet', '', '[{"type": {"group": "apps", "version": "v1", "kind": "DaemonSet", "plural": "daemonsets", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]', 1, '');
INSERT INTO public.objects VALUES ('\x00000001f069951fc26e5f99e1044ac4e994766c2f88626c06798c3a', 1, 'apps/v1', 'DaemonSet', 'released-shop', 'node-agent', 'eb61c848-a592-4f2a-a26f-de0539680b47', NULL, 'DaemonSet', 'node-agent', false, '\xfd51adcc04e9a4c2afe7b50c1ba3607e', NULL, 6620417935048743326, 1, 0, 0, 0, 1);
INSERT INTO public.objects VALUES ('\x00000001888d6f955058e1c3e1044ac4af845fbef0866903f3b07d26', 1, 'apps/v1', 'Deployment', 'released-shop', 'cart', 'cf6d96dc-5bd4-4885-9364-d1ec503c3927', NULL, 'Deployment', 'cart', false, '\xfc724272dd642ad8a3ced31353f1334e', NULL, 1869661685958290289, 3, 1, 0, 0, 0);
INSERT INTO public.objects VALUES ('\x00000002f069951fc26e5f99e1044ac4e994766c2f88626c06798c3a', 2, 'apps/v1', 'DaemonSet', 'released-shop', 'node-agent', '', NULL, 'DaemonSet', 'node-agent', false, '\x75f645e8dd42281884d6fafa7ee5a07e', NULL, 74088582618816314, 1, 0, 0, 0, 1);
INSERT INTO public.objects VALUES ('\x00000002888d6f955058e1c3e1044ac4af845fbef0866903f3b07d26', 2, 'apps/v1', 'Deployment', 'released-shop', 'cart', '', NULL, 'Deployment', 'cart', false, '\x0bb8f0930761eda07d6a8f1dfd848b9f', NULL, 701386972003562160, 3, 0, 0, 0, 0);
INSERT INTO public.objects VALUES ('\x00000002888d6f955058e1c3e1044ac46d1464b25b1749b55e490908', 2, 'apps/v1', 'Deployment', 'released-shop', 'search', '', NULL, 'Deployment', 'search', false, '\x3744495a0128663f90ff748282698ade', NULL, 3777510351918079483, 0, 3, 0, 0, 0);
INSERT INTO public.objects VALUES ('\x000000021124e7e12de64103e1044ac402dcde64faaad04c8e8247f3', 2, 'batch/v1', 'CronJob', 'released-shop', 'invoices', '', NULL, 'CronJob', 'invoices', false, '\x5a3df3c89efd5329f3e0b8cb9ae446a6', NULL, 3619288702216063313, 2, 1, 0, 0, 0);
INSERT INTO public.objects VALUES ('\x00000001888d6f955058e1c3e1044ac46d1464b25b1749b55e490908', 1, 'apps/v1', 'Deployment', 'released-shop', 'search', 'b1d73456-78e2-44cb-b24c-2dbfcad3064d', NULL, 'Deployment', 'search', false, '\xe1826d81db47e86bb199b1fafeff91f0', NULL, 1662533370671924560, 1, 3, 0, 0, 0);
INSERT INTO public.objects VALUES ('\x000000011124e7e12de64103e1044ac402dcde64faaad04c8e8247f3', 1, 'batch/v1', 'CronJob', 'released-shop', 'invoices', 'e0f98c56-9cdd-4143-8315-8196dc072ee5', NULL, 'CronJob', 'invoices', false, '\x261fec14033ac702a22bc4c577d23c05', NULL, NULL, 0, 0, 0, 0, 0);
INSERT INTO public.objects VALUES ('\x00000001f729b2c4ddd8eb3be1044ac4062bca5f68830748ee9773b9', 1, 'v1', 'ConfigMap', 'released-shop', 'flags', '', NULL, 'ConfigMap', 'flags', false, NULL, NULL, 9176444177396134618, 1, 1, 0, 0, 0);
INSERT INTO public.objects VALUES ('\x00000001f729b2c4ddd8eb3be1044ac49480ac1c2446d1da6456d402', 1, 'v1', 'ConfigMap', 'released-shop', 'prices', '', NULL, 'ConfigMap', 'prices', false, NULL, NULL, 9176444177396134618, 1, 1, 0, 0, 0);
INSERT INTO public.plans VALUES (1, '34038655-4f23-4151-b229-97db8ca3a653', '', '', '');
INSERT INTO public.plans VALUES (5, '34038655-4f23-4151-b229-97db8ca3a653', '', 'prod', '');
INSERT INTO public.plans VALUES (6, '34038655-4f23-4151-b229-97db8ca3a653', '', 'prod', '');
INSERT INTO public.remarks VALUES (2, '3a5c18030d148008b17ce15619e7fb05', false, 'rule copy-from-namespace of policy inherit-budget is left out: it mutates, which is the job of `backscan plan`');
INSERT INTO public.remarks VALUES (3, '3a5c18030d148008b17ce15619e7fb05', false, 'rule copy-from-namespace of policy inherit-budget is left out: it mutates, which is the job of `backscan plan`');
INSERT INTO public.remarks VALUES (7, '3a5c18030d148008b17ce15619e7fb05', false, 'rule copy-from-namespace of policy inherit-budget is left out: it mutates, which is the job of `backscan plan`');
INSERT INTO public.revisions VALUES (1687017026422761213, 'scan', 'ValidatingPolicy', '', 'pin-images', 'KyvernoValidatingPolicy', 'medium', 'Supply chain', true, '41aab137bdbca16133d11e1eb2250115', 1, true);
INSERT INTO public.revisions VALUES (5046021448362606683, 'scan', 'ClusterPolicy', '', 'no-privileged-containers', 'kyverno', 'high', 'Security', true, 'a0f27b39d3e2a31fcf8a1f69dcb68e91', 1, true);
INSERT INTO public.revisions VALUES (734887303138716474, 'scan', 'ClusterPolicy', '', 'require-team-label', 'kyverno', 'low', 'Ownership', true, '338b6cdad5c2dafeea5f244457febc79', 1, true);
INSERT INTO public.revisions VALUES (8822596087096875445, 'plan', 'ClusterPolicy', '', 'inherit-budget', 'kyverno', '', 'Ownership', true, '1958b67d2fb0513017d783e96d637aab', 1, true);
INSERT INTO public.revisions VALUES (1484553329577693693, 'scan', 'ClusterPolicy', '', 'no-privileged-containers', 'kyverno', 'high', 'Security', true, 'a0f27b39d3e2a31fcf8a1f69dcb68e91', NULL, false);
INSERT INTO public.revisions VALUES (5318560672658422018, 'scan', 'ValidatingPolicy', '', 'pin-images', 'KyvernoValidatingPolicy', 'medium', 'Supply chain', true, '41aab137bdbca16133d11e1eb2250115', NULL, false);
INSERT INTO public.revisions VALUES (5462374497866378122, 'scan', 'ClusterPolicy', '', 'require-team-label', 'kyverno', 'low', 'Ownership', true, '338b6cdad5c2dafeea5f244457febc79', NULL, false);
INSERT INTO public.revisions VALUES (4991591579384938613, 'plan', 'ClusterPolicy', '', 'set-tier', 'kyverno', '', '', true, '28771ff075de1180c9c6574610881712', NULL, false);
INSERT INTO public.revisions VALUES (2184185689204789570, 'plan', 'ClusterPolicy', '', 'set-mode', 'kyverno', '', '', true, '84fd819afa8e21a4d776d03f5bdb1170', NULL, false);
INSERT INTO public.runs VALUES (1, 1, 'scan', 'schedule', 'complete', '', true, false, false, '08430aad243912e66e3dbbd9abe20241', '', '', '2026-12-31 11:12:46.682015+00', '2026-12-31 11:12:46.682021+00', '2026-12-31 11:12:47.320565+00');
INSERT INTO public.runs VALUES (2, 2, 'scan', 'command', 'complete', '', false, false, false, '21874d842d37e4b2383109cbd032e8e7', '', 'localhost:14618', '2026-12-31 11:12:47.927633+00', '2026-12-31 11:12:47.92765+00', '2026-12-31 11:12:48.060078+00');
INSERT INTO public.runs VALUES (3, 1, 'scan', 'command', 'complete', '', true, false, false, '08430aad243912e66e3dbbd9abe20241', '', 'localhost:14622', '2026-12-31 11:12:48.735342+00', '2026-12-31 11:12:48.735356+00', '2026-12-31 11:12:48.917004+00');
INSERT INTO public.runs VALUES (4, 1, 'health', 'command', 'complete', '', false, false, false, 'dd4c49c8ffb5d46533b91fee78c21f55', '', 'localhost:14635', '2026-12-31 11:12:49.577679+00', '2026-12-31 11:12:49.577691+00', '2026-12-31 11:12:49.729863+00');
INSERT INTO public.runs VALUES (5, 1, 'plan', 'command', 'complete', '', false, false, false, 'fed22129912fa896f2e721273e6a569e', '', 'localhost:14652', '2026-12-31 11:12:50.315828+00', '2026-12-31 11:12:50.315842+00', '2026-12-31 11:12:50.481011+00');
INSERT INTO public.runs VALUES (6, 1, 'plan', 'command', 'complete', '', false, false, false, 'ef593ecd1c4e9ce69c359afbc832bdb4', '', 'localhost:14697', '2026-12-31 11:12:52.595872+00', '2026-12-31 11:12:52.595885+00', '2026-12-31 11:12:52.781297+00');
INSERT INTO public.runs VALUES (7, 1, 'scan', 'task', 'running', '', true, false, false, '08430aad243912e66e3dbbd9abe20241', 'a9fd9e4d-022e-4dc4-abc8-0b8670fe4001', '', '2026-12-31 11:12:53.629343+00', '2026-12-31 11:12:53.629349+00', NULL);
INSERT INTO public.set_members VALUES (6620417935048743326, 0, 717988993420223581);
INSERT INTO public.set_members VALUES (6620417935048743326, 1, 6741596061778595885);
INSERT INTO public.set_members VALUES (8579538422022800692, 0, 4634682740016812315);
INSERT INTO public.set_members VALUES (8579538422022800692, 1, 5607066027868373474);
INSERT INTO public.set_members VALUES (8579538422022800692, 2, 6741596061778595885);
INSERT INTO public.set_members VALUES (4751720925411836843, 0, 4634682740016812315);
INSERT INTO public.set_members VALUES (4751720925411836843, 1, 8482598665995428970);
INSERT INTO public.set_members VALUES (1869661685958290289, 0, 4634682740016812315);
INSERT INTO public.set_members VALUES (1869661685958290289, 1, 5607066027868373474);
INSERT INTO public.set_members VALUES (1869661685958290289, 2, 6741596061778595885);
INSERT INTO public.set_members VALUES (74088582618816314, 0, 1004900789943072297);
INSERT INTO public.set_members VALUES (74088582618816314, 1, 2205329994085176159);
INSERT INTO public.set_members VALUES (701386972003562160, 0, 855179740976250248);
INSERT INTO public.set_members VALUES (701386972003562160, 1, 2205329994085176159);
INSERT INTO public.set_members VALUES (701386972003562160, 2, 7053197561597252041);
INSERT INTO public.set_members VALUES (3619288702216063313, 0, 855179740976250248);
INSERT INTO public.set_members VALUES (3619288702216063313, 1, 3963611910521460230);
INSERT INTO public.set_members VALUES (1662533370671924560, 0, 4634682740016812315);
INSERT INTO public.set_members VALUES (1666131198836896666, 0, 4956030003235959110);
INSERT INTO public.set_members VALUES (9176444177396134618, 0, 7607901722383961153);
INSERT INTO public.slots VALUES (1, '7306b652bd61ac0e2522', '2026-01-01 00:00:00+00', 'a0f27b39d3e2a31fcf8a1f69dcb68e91');
INSERT INTO public.slots VALUES (1, 'df6402659a0d26af8176', '2026-12-31 11:00:00+00', '41aab137bdbca16133d11e1eb2250115');
INSERT INTO public.slots VALUES (1, '070ed5b4c6e8616a41b9', '2026-01-01 00:00:00+00', '338b6cdad5c2dafeea5f244457febc79');
INSERT INTO public.slots VALUES (1, 'fc80b046b9a0bcc0c014', '2026-01-01 00:00:00+00', '1958b67d2fb0513017d783e96d637aab');
INSERT INTO public.tallies VALUES (1, 'pass', '', 6);
INSERT INTO public.tallies VALUES (1, 'skip', '', 1);
INSERT INTO public.tallies VALUES (1, 'fail', '', 2);
INSERT INTO public.tallies VALUES (1, 'fail', 'high', 1);
INSERT INTO public.tallies VALUES (1, 'fail', 'low', 1);
INSERT INTO public.tallies VALUES (1, 'fail', 'medium', 2);
INSERT INTO public.tallies VALUES (2, 'pass', '', 6);
INSERT INTO public.tallies VALUES (2, 'skip', '', 1);
INSERT INTO public.tallies VALUES (2, 'fail', 'high', 1);
INSERT INTO public.tallies VALUES (2, 'fail', 'low', 1);
INSERT INTO public.tallies VALUES (2, 'fail', 'medium', 2);
INSERT INTO public.tallies VALUES (3, 'pass', '', 5);
INSERT INTO public.tallies VALUES (3, 'skip', '', 1);
INSERT INTO public.tallies VALUES (3, 'fail', '', 2);
INSERT INTO public.tallies VALUES (3, 'fail', 'high', 1);
INSERT INTO public.tallies VALUES (3, 'fail', 'medium', 1);
INSERT INTO public.tallies VALUES (5, 'pass', '', 5);
INSERT INTO public.tallies VALUES (5, 'skip', '', 1);
INSERT INTO public.tallies VALUES (5, 'fail', '', 4);
INSERT INTO public.tallies VALUES (5, 'fail', 'high', 1);
INSERT INTO public.tallies VALUES (5, 'fail', 'medium', 1);
INSERT INTO public.tallies VALUES (6, 'pass', '', 5);
INSERT INTO public.tallies VALUES (6, 'skip', '', 1);
INSERT INTO public.tallies VALUES (6, 'fail', '', 6);
INSERT INTO public.tallies VALUES (6, 'fail', 'high', 1);
INSERT INTO public.tallies VALUES (6, 'fail', 'medium', 1);
INSERT INTO public.verdict_sets VALUES (6620417935048743326, '[[5046021448362606683,true,[717988993420223581]],[1687017026422761213,true,[6741596061778595885]]]');
INSERT INTO public.verdict_sets VALUES (6019231430884737998, '[[5046021448362606683,true,[]],[1687017026422761213,true,[]],[734887303138716474,true,[]]]');
INSERT INTO public.verdict_sets VALUES (8579538422022800692, '[[5046021448362606683,true,[5607066027868373474]],[1687017026422761213,true,[6741596061778595885]],[734887303138716474,true,[4634682740016812315]]]');
INSERT INTO public.verdict_sets VALUES (4751720925411836843, '[[5046021448362606683,true,[8482598665995428970]],[1687017026422761213,true,[]],[734887303138716474,true,[4634682740016812315]]]');
INSERT INTO public.verdict_sets VALUES (1869661685958290289, '[[5046021448362606683,true,[5607066027868373474]],[1687017026422761213,true,[6741596061778595885]],[734887303138716474,true,[4634682740016812315]],[8822596087096875445,false,[]]]');
INSERT INTO public.verdict_sets VALUES (8983548630484830967, '[[5046021448362606683,true,[]],[1687017026422761213,true,[]],[734887303138716474,true,[]],[8822596087096875445,false,[]]]');
INSERT INTO public.verdict_sets VALUES (74088582618816314, '[[1484553329577693693,true,[1004900789943072297]],[5318560672658422018,true,[2205329994085176159]]]');
INSERT INTO public.verdict_sets VALUES (701386972003562160, '[[1484553329577693693,true,[7053197561597252041]],[5318560672658422018,true,[2205329994085176159]],[5462374497866378122,true,[855179740976250248]]]');
INSERT INTO public.verdict_sets VALUES (3777510351918079483, '[[1484553329577693693,true,[]],[5318560672658422018,true,[]],[5462374497866378122,true,[]]]');
INSERT INTO public.verdict_sets VALUES (3619288702216063313, '[[1484553329577693693,true,[3963611910521460230]],[5318560672658422018,true,[]],[5462374497866378122,true,[855179740976250248]]]');
INSERT INTO public.verdict_sets VALUES (1662533370671924560, '[[8822596087096875445,false,[]],[5046021448362606683,true,[]],[1687017026422761213,true,[]],[734887303138716474,true,[4634682740016812315]]]');
INSERT INTO public.verdict_sets VALUES (979739061472641137, '[[4991591579384938613,false,[]]]');
INSERT INTO public.verdict_sets VALUES (1666131198836896666, '[[4991591579384938613,false,[4956030003235959110]]]');
INSERT INTO public.verdict_sets VALUES (4535061940455590204, '[[4991591579384938613,false,[]],[2184185689204789570,false,[]]]');
INSERT INTO public.verdict_sets VALUES (9176444177396134618, '[[4991591579384938613,false,[]],[2184185689204789570,false,[7607901722383961153]]]');
INSERT INTO public.verdicts VALUES (717988993420223581, 5046021448362606683, 'autogen-unprivileged', 'skip', 'rule is skipped due to policy exceptions released-shop/node-agent', '{"exceptions":"node-agent","wouldFail":"true"}');
INSERT INTO public.verdicts VALUES (6741596061778595885, 1687017026422761213, '', 'pass', 'success', '{}');
INSERT INTO public.verdicts VALUES (4437116662024917370, 734887303138716474, 'has-team', 'fail', 'validation error: Say who runs this workload with a team label. rule has-team failed at path /metadata/labels/', '{"violations":"/metadata/labels/"}');
INSERT INTO public.verdicts VALUES (4634682740016812315, 734887303138716474, 'has-team', 'pass', 'validation rule ''has-team'' passed.', '{}');
INSERT INTO public.verdicts VALUES (4841092636112208618, 5046021448362606683, 'autogen-unprivileged', 'fail', 'validation error: A privileged container can take over its node. rule autogen-unprivileged failed at path /spec/template/spec/containers/0/securityContext/privileged/', '{"violations":"/spec/template/spec/containers/0/securityContext/privileged/ (container search)"}');
INSERT INTO public.verdicts VALUES (4940647653884585565, 1687017026422761213, '', 'fail', 'Pin shop/search:latest to a version.', '{}');
INSERT INTO public.verdicts VALUES (5607066027868373474, 5046021448362606683, 'autogen-unprivileged', 'pass', 'validation rule ''autogen-unprivileged'' passed.', '{}');
INSERT INTO public.verdicts VALUES (3146108987918778008, 1687017026422761213, '', 'fail', 'Pin shop/invoices to a version.', '{}');
INSERT INTO public.verdicts VALUES (8482598665995428970, 5046021448362606683, 'autogen-cronjob-unprivileged', 'pass', 'validation rule ''autogen-cronjob-unprivileged'' passed.', '{}');
INSERT INTO public.verdicts VALUES (7930284268028402674, 8822596087096875445, 'copy-from-namespace', 'fail', 'the rule would change this object, and the change has not been applied', '{}');
INSERT INTO public.verdicts VALUES (1004900789943072297, 1484553329577693693, 'autogen-unprivileged', 'skip', 'rule is skipped due to policy exceptions released-shop/node-agent', '{"exceptions":"node-agent","wouldFail":"true"}');
INSERT INTO public.verdicts VALUES (2205329994085176159, 5318560672658422018, '', 'pass', 'success', '{}');
INSERT INTO public.verdicts VALUES (855179740976250248, 5462374497866378122, 'has-team', 'pass', 'validation rule ''has-team'' passed.', '{}');
INSERT INTO public.verdicts VALUES (3229882928264529598, 5462374497866378122, 'has-team', 'fail', 'validation error: Say who runs this workload with a team label. rule has-team failed at path /metadata/labels/team/', '{"violations":"/metadata/labels/team/"}');
INSERT INTO public.verdicts VALUES (4410151354113196370, 1484553329577693693, 'autogen-unprivileged', 'fail', 'validation error: A privileged container can take over its node. rule autogen-unprivileged failed at path /spec/template/spec/containers/0/securityContext/privileged/', '{"violations":"/spec/template/spec/containers/0/securityContext/privileged/ (container search)"}');
INSERT INTO public.verdicts VALUES (5186657599152138937, 5318560672658422018, '', 'fail', 'Pin shop/search:latest to a version.', '{}');
INSERT INTO public.verdicts VALUES (7053197561597252041, 1484553329577693693, 'autogen-unprivileged', 'pass', 'validation rule ''autogen-unprivileged'' passed.', '{}');
INSERT INTO public.verdicts VALUES (3225063429592383271, 5318560672658422018, '', 'fail', 'Pin shop/invoices to a version.', '{}');
INSERT INTO public.verdicts VALUES (3963611910521460230, 1484553329577693693, 'autogen-cronjob-unprivileged', 'pass', 'validation rule ''autogen-cronjob-unprivileged'' passed.', '{}');
INSERT INTO public.verdicts VALUES (8490222127699756885, 4991591579384938613, 'patch', 'fail', 'the rule would change this object, and the change has not been applied', '{}');
INSERT INTO public.verdicts VALUES (4956030003235959110, 4991591579384938613, 'patch', 'pass', 'the change has been applied', '{}');
INSERT INTO public.verdicts VALUES (7448480097782661023, 2184185689204789570, 'patch', 'fail', 'the rule would change this object, and the change has not been applied', '{}');
INSERT INTO public.verdicts VALUES (7607901722383961153, 2184185689204789570, 'patch', 'pass', 'the change has been applied', '{}');
INSERT INTO public.work VALUES (20, 7, 'judge', 4, 0, NULL, '2026-12-31 11:12:53.744925+00', '');
INSERT INTO public.work VALUES (19, 7, 'list', 36, 1, '2026-12-31 11:13:23.752239+00', '2026-12-31 11:12:53.744165+00', '');
SELECT pg_catalog.setval('public.changes_id_seq', 6, true);
SELECT pg_catalog.setval('public.chunks_id_seq', 4, true);
SELECT pg_catalog.setval('public.clusters_id_seq', 2, true);
SELECT pg_catalog.setval('public.findings_id_seq', 16, true);
SELECT pg_catalog.setval('public.listings_id_seq', 40, true);
SELECT pg_catalog.setval('public.runs_id_seq', 7, true);
SELECT pg_catalog.setval('public.work_id_seq', 20, true);
ALTER TABLE ONLY public.backscan_version
    ADD CONSTRAINT backscan_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.bundles
    ADD CONSTRAINT bundles_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY public.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.chunks
    ADD CONSTRAINT chunks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.clusters
    ADD CONSTRAINT clusters_name_key UNIQUE (name);
ALTER TABLE ONLY public.clusters
    ADD CONSTRAINT clusters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.coverage
    ADD CONSTRAINT coverage_pkey PRIMARY KEY (cluster_id, lane);
ALTER TABLE ONLY public.documents
    ADD CONSTRAINT documents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.health
    ADD CONSTRAINT health_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (run_id, lane);
ALTER TABLE ONLY public.listings
    ADD CONSTRAINT listings_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.objects
    ADD CONSTRAINT objects_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.plans
    ADD CONSTRAINT plans_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.remarks
    ADD CONSTRAINT remarks_pkey PRIMARY KEY (run_id, digest);
ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.set_members
    ADD CONSTRAINT set_members_pkey PRIMARY KEY (set_id, "position");
ALTER TABLE ONLY public.slots
    ADD CONSTRAINT slots_pkey PRIMARY KEY (cluster_id, lane);
ALTER TABLE ONLY public.tallies
    ADD CONSTRAINT tallies_pkey PRIMARY KEY (run_id, result, severity);
ALTER TABLE ONLY public.verdict_sets
    ADD CONSTRAINT verdict_sets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.verdicts
    ADD CONSTRAINT verdicts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.work
    ADD CONSTRAINT work_pkey PRIMARY KEY (id);
CREATE INDEX findings_by_object ON public.findings USING btree (object_key);
CREATE INDEX findings_ended ON public.findings USING btree (resolved_at) WHERE (resolved_at IS NOT NULL);
CREATE INDEX findings_open ON public.findings USING btree (cluster_id, object_key) WHERE (resolved_at IS NULL);
CREATE INDEX ix_changes_plan_id ON public.changes USING btree (plan_id);
CREATE INDEX ix_chunks_listing_id ON public.chunks USING btree (listing_id);
CREATE INDEX ix_health_status ON public.health USING btree (status);
CREATE INDEX ix_listings_run_id ON public.listings USING btree (run_id);
CREATE INDEX ix_runs_request ON public.runs USING btree (request);
CREATE INDEX ix_runs_status ON public.runs USING btree (status);
CREATE INDEX ix_work_run_id ON public.work USING btree (run_id);
CREATE INDEX objects_by_workload ON public.objects USING hash (workload_name);
CREATE INDEX runs_by_cluster ON public.runs USING btree (cluster_id, id);
CREATE INDEX runs_by_end ON public.runs USING btree (cluster_id, finished_at);
ALTER TABLE ONLY public.changes
    ADD CONSTRAINT changes_plan_id_fkey FOREIGN KEY (plan_id) REFERENCES public.plans(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.chunks
    ADD CONSTRAINT chunks_listing_id_fkey FOREIGN KEY (listing_id) REFERENCES public.listings(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.coverage
    ADD CONSTRAINT coverage_cluster_id_fkey FOREIGN KEY (cluster_id) REFERENCES public.clusters(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.listings
    ADD CONSTRAINT listings_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.plans
    ADD CONSTRAINT plans_id_fkey FOREIGN KEY (id) REFERENCES public.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.remarks
    ADD CONSTRAINT remarks_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_bundle_fkey FOREIGN KEY (bundle) REFERENCES public.bundles(digest);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_cluster_id_fkey FOREIGN KEY (cluster_id) REFERENCES public.clusters(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.slots
    ADD CONSTRAINT slots_cluster_id_fkey FOREIGN KEY (cluster_id) REFERENCES public.clusters(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.tallies
    ADD CONSTRAINT tallies_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.work
    ADD CONSTRAINT work_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id) ON DELETE CASCADE;
