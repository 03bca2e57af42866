BEGIN TRANSACTION;
CREATE TABLE backscan_version ( version_num VARCHAR(32) NOT NULL, CONSTRAINT backscan_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "backscan_version" VALUES('0001');
CREATE TABLE bundles ( digest TEXT NOT NULL, documents BLOB NOT NULL, PRIMARY KEY (digest)
);
INSERT INTO "bundles" VALUES('01be5fd51602f1d325d1ed630101e1f0',X'28b52ffd6080097d1e00d66f8926108fb8018077f4e7e888b1e3630ff9c55416fef1a63755acd12af9203a1c802541000000300879007f0080005c590609ff31c5531de4a099272d385962bed3fbe5b77136159496068bf0511e9d4c59f2719ceab24c634f53b2631ef4514c42897f9f33b9e374d8bf0fdd579d3e4b915569be254fdefa2857eb9a79747fa37daed429f69a8210927f5a54441f8dbc2fea74e082c076a04bbeb08b3eeab0a7648a8eab190a25ba7372d4d45eea208d20845bd6e389d349eae9e2d9fb0e5f13b1c4545f2d6303dd414ec029552de6b07ce7d7fc840f02f17df3f2b60279cf10482b2a1c4a92dcf05afe24aa8332cdb2e638ffd8a2029d9f6c5db06c998c3ece1506a9c80933c67d96e4be3ab6e44771c21f24ef9f8d21e1dfb72a7519946559a60007fa50014fb5c57938afb9e7885b39ce641931589d4ade17acf4d1cab6dc0bd219c1e8a0048809752a9140904444942239c2814ba305a542c78df05ef9d36104a0150c4000f451a6ac88a737d5a9f74eaf61548c566575c4154b5b75e31d256f0a9ed45a1e7d380c1e8fc1ef30321d062ef97f1d8ea0b7f9dd245fb0f165bff9bed61a42504379147258f10228c61ae1349b88e732c552da26f2c39010b46af9dbb6e91bd3a285d445424c9b3d7d9b6ec906274cc37652810b0e6564425916fefdc9dc0903a9a65afe86656bc3b9da36f8add102daa3d122dfd67078430ba705b446f3866848041c0767f4cc3c1a3ff9976a340383f670486e4bbf73d4cea31dcdb5437280a6a8a12162664686440a0b92425a03200242884265e701126034250682a842c618124c208104128dcc8c044d9a5603763780755c62ba245ee5c52511334dd13226c30fd1072f0a6d173f9a95a4569258d44b502d5225c15b079652d61886b4f6b2644d51447a5c13a8446aa4673d74c04ac6a158af4955b5206988805b140d11eee1449546d3f2171a2ba0b3cc77f41fd4da69ae5ff2a2942d98bae99dacead61462ed02768a428dceae4ce10a45797feb34c387526e04b24e4ba1da37ee09e8a11b31640ae14f5d72b3f906d5a14e0d81d67fc51e78067ede2eec1b58ee6969ef4f913016b4fc0cbb9c6805452d372538418a6099857ec0b43e769ffcbe110014c8fe6bc38e1d215ac9f809bbe00120e971cfbe6d9cbec2fa0573a1aa9ac4a00d914ac10a3e408774ef5e838cb9339a59dd15ab95107579c0498d9463dc090160150def1c1910bae9daa885452501968a9dbab39233b6824d308dbc071d97ab8c344150f5a676fd3c6af6c18375e56183db7401640c2a704746c66064a96584921a07e31a0d782bec63f9889fa39a7fd018c34c5822cea9c1d35f8675be89f193e454415e05');
INSERT INTO "bundles" VALUES('21874d842d37e4b2383109cbd032e8e7',X'28b52ffd603f099d1e0026ef8726108fb8018077f4e7e828f420a4afd2e5a02db83f7c32a95987f4f3c97faf013549000000000877007d0080000cd2dff1e3a94de4a019272d9f2c31b894fb65b7713a954b8b8345771448273f4b3a8e539b2cd3d8d4940c310f0a29267de25ff74cee38a1f7ef3b84ab8d3e4f925571be2553b01552ae166a06d2fd95f6b9d24631d7cf2124ffb45e442195605fb4d1812bc0fb7128f9c22e0a29f49e92293aae662894ad3504dd3959eab79736914a0e012dcbf144a9a9a98b67ef43778ec413bfbe5a46c76113f17c6b69081a7dd5620fcb87ec9c9fee0222ada878de24b9c1b5fc49d426ca34cbdaf3bc638b8a3f3fd9ba60d9321985205798bfc80933c67d9ee4be366cc997e2047c9860ff6c0c09ffbe556993455996650a3950e87165035ad99653f2d844091013daa84402411211518ae4e80357b45c2a74dc08d82b7f428f405ac14000e45912536e06c075f3e2b6d24bb986bd18adca6a892b9eb66a07769c60533814489f27d02bde842a528862acd1a9e9483c971fcb699dc80e43423000e9c361f0780c7ee891e9308092fff761c9619bdf4df2e58d2ffb0dae0b51ab96bf6da3be314d5a7f17e998369bfa36a1259b539886eda4e20bd065449b6759f8f72773298c3fa75a7e87656be3b9da36ffd66800edd16812dcd670c0768ba701b446830dd190083c0ecee8a98fc64ffe7d8d6660d01e0ec96de9872cf5f368476bda21f95f5b9ec7e35ae31c71abe7992c23066ba313eccb2b850280aea8912162684686460a0a92425a03200242884265e70112004425479228428a2022134820229188483061262d5603de4be4bc58d7771db1549b02214f1d8110b643eedec3ae8762cff7ae1fee82158750077f9bffc7c821887a444e5949d05750ad4a4ebc8bcc104a958e76693beb3c84d54f201cd6827029abdcaa2b83843612b148478550c2f07bbac76c90849dc67fcaeee661c86cb210dba4b0a5abf49f83c7b31f6440be02e030209d685372630196fdb5e4558e0d52148ba307d4d56a654b069bd9ee63154e7c1447d651f2556a433880695229a3d3678f492b534a0af6601d28602377a410706ac1c0fe8d1a44a7b006122b3f6b493283ae43e2eccfe649f72ea004905107b811075e8414604398a28954903ee87c420656c51de0308f0b1558bf6008aa3a43345a6da7229fd0037448f7c235c0bfad31cb69a8044584b0cb431e6940d918120e2417a83dc154cde7cc20987e60d49cef5006d209c14d5bad26f846b605dd03570f6942a3ea9bfaf5f3a88d070fedcac406d274613e0672b8d1231318596a1ca188c6e9b8a60177852b960f317b54c90f3506314393881dd54e7acab0c86fa27eae9c6ac0ab');
INSERT INTO "bundles" VALUES('cc90f7d944e80f7a1ddbd907699e7e88',X'28b52ffd6074003d0700a24e2b1f5049ac03a01b03f77b051e4454aae4abe667a8c3678f665820aec9cc4ca801295d71f0041c23493206a2785fc5a6be4333a150f8c227c698624c067232fcc1b2e439a0761d6ed429ecdd319b0a0a33f1493119c04714e7e3e7be2be13225d40f47d6b25c230a9a1b03f95ddf9e4f74630a8f507f79e44eb3bd63b83f2471c5d6c84f72dd20274c95f0890f6cd705024617c20c8cac761d3e16580ab60c6cdd17e630f2b2f5dc11564b3786111500605384d3257bd636aee12394809491e023c0e9998fea0a523350f47085fdac3694747914efa6218c0a7473158c6790dcbc47cc5250');
INSERT INTO "bundles" VALUES('fed22129912fa896f2e721273e6a569e',X'28b52ffd60e2005d0900f6d237206069da06084c85ed8d96623f1a4cb70da3d3fa0a4315a7847d0d2450110401172f002b003000eee799a0be718e8d0a3b939b2f69b14d70b65358c0cf952ec6cd0f0a00bb0cab9c0a0be3e7bacb711eac866f2814018d4d71ee92299cb2b99bf79ebafa73c7c9d872eba64313d956d0e072b5436d73baabb157156fceb9fae80caa192c09254074b55b0b02d9d84a72f3d07be86d17ee50e93059b241cf84cd65820357ba186f2456d6252f8a6f9c450a08a5c26d0ee62cc1c5a0c8dacd7be85db1457e5822204338116921d9c85d60d03b6f884056826e27c2d837a970071c007870db5eb8daa66e1b8386e1afb56106d6d7b01600e65ecf1e80b40da260696893a159dec270106c729a057bf2b58a125598a1ae560d10b6741bca27847d6430d2556848027506');
INSERT INTO "bundles" VALUES('ef593ecd1c4e9ce69c359afbc832bdb4',X'28b52ffd60f900b50900965339215069db06463f8326575ae487344cf79b43000d17988846eb1035e10ba3aaaaaa0130002d00310047a73b7a2aa86fd0b111c14ee5e78c5a6c139ced161670744417e3e78706c02ec32a6783611c5d7739ce83d5f08d4211f8062d546353a0bb640bab6ceee7bda7ae1edd7132b6dcbaead04cb61734b85ced40b639ddd5d8ab8a3f4f64958cfd930b37d20c98841224badaad05816cec45f979e9bdf4b60b7720e93059f2494f85cda58203477431de285ed625331a29e5c27d0ee74c41c6a0c85a7aefbd2ba41efdbc77744e55589608c8124e845a493672179cf4d01b229295a0db99041e003fe1867443241109fef1ab6deab6316818fe5a1b66607d0d6b0160eef5ec0148db200a968636199ae52d0c07c126a759b0275fab28518519ea6ad500614bb7a17c42d84706235d8586245067');
CREATE TABLE changes ( id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, plan_id INTEGER NOT NULL, api_version TEXT NOT NULL, kind TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL, uid TEXT NOT NULL, resource_version TEXT NOT NULL, subresources JSON NOT NULL, causes JSON NOT NULL, patch JSON NOT NULL, edits JSON NOT NULL, diff TEXT NOT NULL, warnings JSON NOT NULL, sensitive BOOLEAN NOT NULL, settles BOOLEAN NOT NULL, is_canary BOOLEAN NOT NULL, status TEXT NOT NULL, reason TEXT NOT NULL, applied_at DATETIME, undone_at DATETIME, FOREIGN KEY(plan_id) REFERENCES plans (id) ON DELETE CASCADE
);
INSERT INTO "changes" VALUES(1,1,'apps/v1','Deployment','released-shop','cart','d7f58158-ffbf-49fd-b610-30efd5f562ba','199','[]','[{"lane": "fc80b046b9a0bcc0c014", "policy": "inherit-budget", "rule": "copy-from-namespace"}]','[{"op": "add", "path": "/metadata/labels/budget", "value": "retail"}]','[{"path": ["metadata", "labels", "budget"], "new": "retail"}]','  metadata:
    labels:
+     budget: retail','[]',0,1,0,'planned','waiting to be applied',NULL,NULL);
INSERT INTO "changes" VALUES(2,1,'apps/v1','Deployment','released-shop','search','42d8068d-78ea-43a7-80d3-8ccd70b62ec1','200','[]','[{"lane": "fc80b046b9a0bcc0c014", "policy": "inherit-budget", "rule": "copy-from-namespace"}]','[{"op": "add", "path": "/metadata/labels", "value": {"budget": "retail"}}]','[{"path": ["metadata", "labels"], "new": {"budget": "retail"}}]','  metadata:
+   labels:
+     budget: retail','[]',0,1,0,'planned','waiting to be applied',NULL,NULL);
INSERT INTO "changes" VALUES(3,5,'v1','ConfigMap','released-shop','flags','685d5158-61a5-4b06-873f-bed0937a73f9','202','[]','[{"lane": "3a1c91c36b37d4cecd89", "policy": "set-tier", "rule": "patch"}]','[{"op": "add", "path": "/metadata/labels", "value": {"tier": "gold"}}]','[{"path": ["metadata", "labels"], "new": {"tier": "gold"}}]','  metadata:
+   labels:
+     tier: gold','[]',0,1,0,'undone','the plan was undone','2026-12-31 11:12:36.456180','2026-12-31 11:12:37.285093');
INSERT INTO "changes" VALUES(4,5,'v1','ConfigMap','released-shop','prices','97fc4f03-099f-4d76-b640-f43b8d55a988','203','[]','[{"lane": "3a1c91c36b37d4cecd89", "policy": "set-tier", "rule": "patch"}]','[{"op": "add", "path": "/metadata/labels", "value": {"tier": "gold"}}]','[{"path": ["metadata", "labels"], "new": {"tier": "gold"}}]','  metadata:
+   labels:
+     tier: gold','[]',0,1,0,'undone','the plan was undone','2026-12-31 11:12:36.556266','2026-12-31 11:12:37.193288');
INSERT INTO "changes" VALUES(5,6,'v1','ConfigMap','released-shop','flags','685d5158-61a5-4b06-873f-bed0937a73f9','211','[]','[{"lane": "3bce69d59476de8878ea", "policy": "set-mode", "rule": "patch"}]','[{"op": "add", "path": "/metadata/labels", "value": {"owner": "shop"}}, {"op": "replace", "path": "/data/mode", "value": "new"}]','[{"path": ["metadata", "labels"], "new": {"owner": "shop"}}, {"path": ["data", "mode"], "old": "old", "new": "new"}]','  metadata:
+   labels:
+     owner: shop
  data:
-   mode: old
+   mode: new','[]',0,1,0,'applied','written as planned','2026-12-31 11:12:38.733226',NULL);
INSERT INTO "changes" VALUES(6,6,'v1','ConfigMap','released-shop','prices','97fc4f03-099f-4d76-b640-f43b8d55a988','210','[]','[{"lane": "3bce69d59476de8878ea", "policy": "set-mode", "rule": "patch"}]','[{"op": "add", "path": "/metadata/labels", "value": {"owner": "shop"}}, {"op": "replace", "path": "/data/mode", "value": "new"}]','[{"path": ["metadata", "labels"], "new": {"owner": "shop"}}, {"path": ["data", "mode"], "old": "old", "new": "new"}]','  metadata:
+   labels:
+     owner: shop
  data:
-   mode: old
+   mode: new','[]',0,1,0,'applied','written as planned','2026-12-31 11:12:38.832226',NULL);
CREATE TABLE chunks ( id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, listing_id INTEGER NOT NULL, part INTEGER NOT NULL, objects BLOB NOT NULL, FOREIGN KEY(listing_id) REFERENCES listings (id) ON DELETE CASCADE
);
INSERT INTO "chunks" VALUES(4,35,0,X'28b52ffd60fc026d1100b6636725208f9b03633eb12509a3adbf6c3989643622be428dc0b9c057f80bf8b5472b8002020232345e005a005d004cc1784e26012e208948264c6002e034914800d43c229248033d92490331484231f973655b2a999c60456cdaa3de9d994ef13dd2e60dbe5c79495f66acd4d6a67d2999ec571e94ae05b9b2bdb548261f8b234e93e6ca0737f22176d2cc08b0f741295269255646fe5bed07999b26758754a182b54a0c9bdd3db24f3199aaca271b6f7593f46ef4636bb4b7b2f3f4161bbea7c9648403598f673d8fc303691e4f2379388f5c3949daf1d23a9c59324f2bff3d4a262702cf5906fc8e942388af25e34056c6f6207ba5c1e553ce940fe2452fdc40b3f644559de25ed91eddad65796a8cf78304975ea6d8633c531a325024384751eed620575ed83a9811748dc3f2e6c89515ad94471ae317de4aec349e066439a2b71c55e5acbc347d433b6f7c8bbbf0927156b60a1f9228867e67a65852aded3c2b7ba555b830ecb8080f6e5c4b55392b1f3155c150e90e52b76ad1f780f110bd750e364c97ce8c9597e8addc95b7b6896ada514af1c6c077547b058bbc0139201014e610f6356b3a0636d3b8af712bebec2c036d4dfceccbca962022c07480468081e3a5c6c268604b7366cd51170041957f578cc32554d65cbf0e1f5a75152cf9921521d2f4eb610b0e5d56d2817a0128629904fc5b8ce67a009ee99725422b4ea818b3055c126c034051392e2ae804e70a3c15fe6477065f175052a0835db42f3685c3e6bc3690b13e33');
CREATE TABLE clusters ( id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, live BOOLEAN NOT NULL, next_write_at DATETIME, imported_at DATETIME, import_problems JSON NOT NULL, UNIQUE (name)
);
INSERT INTO "clusters" VALUES(1,'prod',1,'2026-12-31 11:12:38.918924',NULL,'[]');
INSERT INTO "clusters" VALUES(2,'manifests',0,NULL,NULL,'[]');
CREATE TABLE coverage ( cluster_id INTEGER NOT NULL, lane TEXT NOT NULL, policy TEXT NOT NULL, stored BOOLEAN NOT NULL, run_id INTEGER NOT NULL, status TEXT NOT NULL, finished_at DATETIME NOT NULL, complete_at DATETIME, stale_at DATETIME NOT NULL, PRIMARY KEY (cluster_id, lane), FOREIGN KEY(cluster_id) REFERENCES clusters (id) ON DELETE CASCADE
);
INSERT INTO "coverage" VALUES(1,'7306b652bd61ac0e2522','no-privileged-containers',1,3,'complete','2026-12-31 11:12:34.385710','2026-12-31 11:12:34.385710','2028-01-01 00:00:00.000000');
INSERT INTO "coverage" VALUES(1,'df6402659a0d26af8176','pin-images',1,3,'complete','2026-12-31 11:12:34.385710','2026-12-31 11:12:34.385710','2026-12-31 11:30:00.000000');
INSERT INTO "coverage" VALUES(1,'070ed5b4c6e8616a41b9','require-team-label',1,3,'complete','2026-12-31 11:12:34.385710','2026-12-31 11:12:34.385710','2028-01-01 00:00:00.000000');
INSERT INTO "coverage" VALUES(2,'5413fa4b192c9d21751c','inherit-budget',0,2,'complete','2026-12-31 11:12:33.645408','2026-12-31 11:12:33.645408','2027-01-01 11:12:33.619439');
INSERT INTO "coverage" VALUES(2,'7306b652bd61ac0e2522','no-privileged-containers',0,2,'complete','2026-12-31 11:12:33.645408','2026-12-31 11:12:33.645408','2027-01-01 11:12:33.619464');
INSERT INTO "coverage" VALUES(2,'df6402659a0d26af8176','pin-images',0,2,'complete','2026-12-31 11:12:33.645408','2026-12-31 11:12:33.645408','2027-01-01 11:12:33.619472');
INSERT INTO "coverage" VALUES(2,'070ed5b4c6e8616a41b9','require-team-label',0,2,'complete','2026-12-31 11:12:33.645408','2026-12-31 11:12:33.645408','2027-01-01 11:12:33.619478');
INSERT INTO "coverage" VALUES(1,'5413fa4b192c9d21751c','inherit-budget',1,3,'complete','2026-12-31 11:12:34.385710','2026-12-31 11:12:34.385710','2028-01-01 00:00:00.000000');
CREATE TABLE documents ( id TEXT NOT NULL, cluster TEXT NOT NULL, api_group TEXT NOT NULL, kind TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL, role TEXT NOT NULL, origin TEXT NOT NULL, file TEXT NOT NULL, body JSON NOT NULL, generation INTEGER NOT NULL, ready BOOLEAN NOT NULL, message TEXT NOT NULL, created_at DATETIME NOT NULL, PRIMARY KEY (id)
);
INSERT INTO "documents" VALUES('39b7df43e9e0ab1ef882ff37fee299d3','','kyverno.io','ClusterPolicy','','inherit-budget','policy','folder','/etc/backscan/policies/inherit-cost-centre.yaml','{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "inherit-budget", "annotations": {"policies.kyverno.io/category": "Ownership"}, "generation": 1, "resourceVersion": "3"}, "spec": {"rules": [{"name": "copy-from-namespace", "match": {"any": [{"resources": {"kinds": ["Namespace"], "selector": {"matchLabels": {"budget": "?*"}}}}]}, "mutate": {"mutateExistingOnPolicyUpdate": true, "targets": [{"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "{{ request.object.metadata.name }}"}], "patchStrategicMerge": {"metadata": {"labels": {"budget": "{{ request.object.metadata.labels.\"budget\" }}"}}}}}]}, "status": {"ready": true, "conditions": [{"type": "Compiled", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": "2026-12-31T11:12:32Z"}, {"type": "RBACPermissionsGranted", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": "2026-12-31T11:12:32Z"}], "clusters": {"prod": {"missingPermissions": [], "unservedKinds": []}}}}',1,1,'','2026-12-31 11:12:32.275806');
INSERT INTO "documents" VALUES('c94225cd9d3a0f0be01e5f3a2a930dce','','kyverno.io','ClusterPolicy','','no-privileged-containers','policy','folder','/etc/backscan/policies/no-privileged-containers.yaml','{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "no-privileged-containers", "annotations": {"policies.kyverno.io/severity": "high", "policies.kyverno.io/category": "Security"}, "generation": 1, "resourceVersion": "3"}, "spec": {"rules": [{"name": "unprivileged", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}, "validate": {"message": "A privileged container can take over its node.", "pattern": {"spec": {"containers": [{"=(securityContext)": {"=(privileged)": false}}]}}}}]}, "status": {"ready": true, "conditions": [{"type": "Compiled", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": "2026-12-31T11:12:32Z"}, {"type": "RBACPermissionsGranted", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": "2026-12-31T11:12:32Z"}], "autogen": {"rules": [{"name": "autogen-unprivileged", "match": {"any": [{"resources": {"kinds": ["DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet"]}}]}, "validate": {"message": "A privileged container can take over its node.", "pattern": {"spec": {"template": {"spec": {"containers": [{"=(securityContext)": {"=(privileged)": false}}]}}}}}}, {"name": "autogen-cronjob-unprivileged", "match": {"any": [{"resources": {"kinds": ["CronJob"]}}]}, "validate": {"message": "A privileged container can take over its node.", "pattern": {"spec": {"jobTemplate": {"spec": {"template": {"spec": {"containers": [{"=(securityContext)": {"=(privileged)": false}}]}}}}}}}}]}, "clusters": {"prod": {"missingPermissions": [], "unservedKinds": []}}}}',1,1,'','2026-12-31 11:12:32.279537');
INSERT INTO "documents" VALUES('5c12ae7c2719d96027731a74edb17104','','kyverno.io','PolicyException','released-shop','node-agent','exception','folder','/etc/backscan/policies/node-agent-exception.yaml','{"apiVersion": "kyverno.io/v2", "kind": "PolicyException", "metadata": {"name": "node-agent", "namespace": "released-shop", "generation": 1, "resourceVersion": "1"}, "spec": {"exceptions": [{"policyName": "no-privileged-containers", "ruleNames": ["*"]}], "match": {"any": [{"resources": {"kinds": ["DaemonSet"], "namespaces": ["released-shop"], "names": ["node-agent"]}}]}}}',1,1,'','2026-12-31 11:12:32.280293');
INSERT INTO "documents" VALUES('1c907ae51a777ae0f05246de7830dc12','','policies.kyverno.io','ValidatingPolicy','','pin-images','policy','folder','/etc/backscan/policies/pin-images.yaml','{"apiVersion": "policies.kyverno.io/v1", "kind": "ValidatingPolicy", "metadata": {"name": "pin-images", "annotations": {"policies.kyverno.io/severity": "medium", "policies.kyverno.io/category": "Supply chain", "backscan/schedule": "*/15 * * * *"}, "generation": 1, "resourceVersion": "3"}, "spec": {"matchConstraints": {"resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["pods"]}]}, "variables": [{"name": "moving", "expression": "object.spec.containers.map(c, c.image).filter(i, image(i).identifier() == ''latest'')"}], "validations": [{"expression": "size(variables.moving) == 0", "messageExpression": "''Pin '' + variables.moving.join('' and '') + '' to a version.''"}]}, "status": {"conditionStatus": {"ready": true, "conditions": [{"type": "Compiled", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": "2026-12-31T11:12:32Z"}, {"type": "RBACPermissionsGranted", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": "2026-12-31T11:12:32Z"}]}, "autogen": {"configs": {"defaults": {"spec": {"matchConstraints": {"resourceRules": [{"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["daemonsets", "deployments", "replicasets", "statefulsets"]}, {"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["jobs"]}]}, "variables": [{"name": "moving", "expression": "object.spec.template.spec.containers.map(c, c.image).filter(i, image(i).identifier() == ''latest'')"}], "validations": [{"expression": "size(variables.moving) == 0", "messageExpression": "''Pin '' + variables.moving.join('' and '') + '' to a version.''"}]}, "targets": [{"group": "apps", "version": "v1", "resource": "daemonsets", "kind": "DaemonSet"}, {"group": "apps", "version": "v1", "resource": "deployments", "kind": "Deployment"}, {"group": "apps", "version": "v1", "resource": "replicasets", "kind": "ReplicaSet"}, {"group": "apps", "version": "v1", "resource": "statefulsets", "kind": "StatefulSet"}, {"group": "batch", "version": "v1", "resource": "jobs", "kind": "Job"}]}, "cronjobs": {"spec": {"matchConstraints": {"resourceRules": [{"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["cronjobs"]}]}, "variables": [{"name": "moving", "expression": "object.spec.jobTemplate.spec.template.spec.containers.map(c, c.image).filter(i, image(i).identifier() == ''latest'')"}], "validations": [{"expression": "size(variables.moving) == 0", "messageExpression": "''Pin '' + variables.moving.join('' and '') + '' to a version.''"}]}, "targets": [{"group": "batch", "version": "v1", "resource": "cronjobs", "kind": "CronJob"}]}}}, "clusters": {"prod": {"missingPermissions": [], "unservedKinds": []}}}}',1,1,'','2026-12-31 11:12:32.280890');
INSERT INTO "documents" VALUES('ca497f228d4a87ba168e854642baf465','','kyverno.io','ClusterPolicy','','require-team-label','policy','folder','/etc/backscan/policies/require-team-label.yaml','{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "require-team-label", "annotations": {"policies.kyverno.io/severity": "low", "policies.kyverno.io/category": "Ownership"}, "generation": 1, "resourceVersion": "3"}, "spec": {"rules": [{"name": "has-team", "match": {"any": [{"resources": {"kinds": ["Deployment", "StatefulSet", "CronJob"]}}]}, "validate": {"message": "Say who runs this workload with a team label.", "pattern": {"metadata": {"labels": {"team": "?*"}}}}}]}, "status": {"ready": true, "conditions": [{"type": "Compiled", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": "2026-12-31T11:12:32Z"}, {"type": "RBACPermissionsGranted", "status": "True", "reason": "Succeeded", "message": "", "lastTransitionTime": "2026-12-31T11:12:32Z"}], "clusters": {"prod": {"missingPermissions": [], "unservedKinds": []}}}}',1,1,'','2026-12-31 11:12:32.281460');
CREATE TABLE findings ( id INTEGER NOT NULL, cluster_id INTEGER NOT NULL, object_key BLOB NOT NULL, verdict_id INTEGER NOT NULL, first_seen DATETIME NOT NULL, first_run INTEGER NOT NULL, resolved_at DATETIME, resolved_run INTEGER, resolution TEXT, PRIMARY KEY (id)
);
INSERT INTO "findings" VALUES(1,1,X'00000001888D6F955058E1C3E1044AC46D1464B25B1749B55E490908',4841092636112208618,'2026-12-31 11:12:32.920146',1,NULL,NULL,NULL);
INSERT INTO "findings" VALUES(2,1,X'00000001888D6F955058E1C3E1044AC46D1464B25B1749B55E490908',4940647653884585565,'2026-12-31 11:12:32.920146',1,NULL,NULL,NULL);
INSERT INTO "findings" VALUES(3,1,X'00000001888D6F955058E1C3E1044AC46D1464B25B1749B55E490908',4437116662024917370,'2026-12-31 11:12:32.920146',1,'2026-12-31 11:12:34.364365',3,'fixed');
INSERT INTO "findings" VALUES(4,1,X'000000011124E7E12DE64103E1044AC402DCDE64FAAAD04C8E8247F3',3146108987918778008,'2026-12-31 11:12:32.960028',1,'2026-12-31 11:12:34.374280',3,'deleted');
INSERT INTO "findings" VALUES(5,1,X'00000001888D6F955058E1C3E1044AC4AF845FBEF0866903F3B07D26',7930284268028402674,'2026-12-31 11:12:33.013559',1,NULL,NULL,NULL);
INSERT INTO "findings" VALUES(6,1,X'00000001888D6F955058E1C3E1044AC46D1464B25B1749B55E490908',7930284268028402674,'2026-12-31 11:12:33.013559',1,NULL,NULL,NULL);
INSERT INTO "findings" VALUES(7,2,X'00000002888D6F955058E1C3E1044AC46D1464B25B1749B55E490908',4410151354113196370,'2026-12-31 11:12:33.637705',2,NULL,NULL,NULL);
INSERT INTO "findings" VALUES(8,2,X'00000002888D6F955058E1C3E1044AC46D1464B25B1749B55E490908',5186657599152138937,'2026-12-31 11:12:33.637705',2,NULL,NULL,NULL);
INSERT INTO "findings" VALUES(9,2,X'00000002888D6F955058E1C3E1044AC46D1464B25B1749B55E490908',3229882928264529598,'2026-12-31 11:12:33.637705',2,NULL,NULL,NULL);
INSERT INTO "findings" VALUES(10,2,X'000000021124E7E12DE64103E1044AC402DCDE64FAAAD04C8E8247F3',3225063429592383271,'2026-12-31 11:12:33.641975',2,NULL,NULL,NULL);
INSERT INTO "findings" VALUES(11,1,X'00000001F729B2C4DDD8EB3BE1044AC4062BCA5F68830748EE9773B9',8490222127699756885,'2026-12-31 11:12:35.793110',5,'2026-12-31 11:12:36.460958',6,'fixed');
INSERT INTO "findings" VALUES(12,1,X'00000001F729B2C4DDD8EB3BE1044AC49480AC1C2446D1DA6456D402',8490222127699756885,'2026-12-31 11:12:35.793110',5,'2026-12-31 11:12:36.558235',6,'fixed');
INSERT INTO "findings" VALUES(13,1,X'00000001F729B2C4DDD8EB3BE1044AC49480AC1C2446D1DA6456D402',8490222127699756885,'2026-12-31 11:12:37.200318',6,NULL,NULL,NULL);
INSERT INTO "findings" VALUES(14,1,X'00000001F729B2C4DDD8EB3BE1044AC4062BCA5F68830748EE9773B9',8490222127699756885,'2026-12-31 11:12:37.287764',6,NULL,NULL,NULL);
INSERT INTO "findings" VALUES(15,1,X'00000001F729B2C4DDD8EB3BE1044AC4062BCA5F68830748EE9773B9',7448480097782661023,'2026-12-31 11:12:38.013520',6,'2026-12-31 11:12:38.740824',7,'fixed');
INSERT INTO "findings" VALUES(16,1,X'00000001F729B2C4DDD8EB3BE1044AC49480AC1C2446D1DA6456D402',7448480097782661023,'2026-12-31 11:12:38.013520',6,'2026-12-31 11:12:38.836612',7,'fixed');
CREATE TABLE health ( "key" BLOB NOT NULL, cluster_id INTEGER NOT NULL, api_version TEXT NOT NULL, kind TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL, status TEXT NOT NULL, message TEXT NOT NULL, since DATETIME NOT NULL, stored BOOLEAN NOT NULL, PRIMARY KEY ("key")
)
 WITHOUT ROWID

;
INSERT INTO "health" VALUES(X'00000001888D6F955058E1C3E1044AC46D1464B25B1749B55E490908',1,'apps/v1','Deployment','released-shop','search','InProgress','replicas is 0 of 1','2026-12-31 11:12:35.086859',0);
INSERT INTO "health" VALUES(X'00000001888D6F955058E1C3E1044AC4AF845FBEF0866903F3B07D26',1,'apps/v1','Deployment','released-shop','cart','InProgress','replicas is 0 of 3','2026-12-31 11:12:35.086859',0);
INSERT INTO "health" VALUES(X'00000001F069951FC26E5F99E1044AC4E994766C2F88626C06798C3A',1,'apps/v1','DaemonSet','released-shop','node-agent','InProgress','status.observedGeneration is not set','2026-12-31 11:12:35.081380',0);
CREATE TABLE jobs ( run_id INTEGER NOT NULL, lane TEXT NOT NULL, action TEXT NOT NULL, kind TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL, digest TEXT NOT NULL, generation INTEGER, status TEXT NOT NULL, problem TEXT NOT NULL, stale_at DATETIME NOT NULL, PRIMARY KEY (run_id, lane), FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "jobs" VALUES(1,'7306b652bd61ac0e2522','scan','ClusterPolicy','','no-privileged-containers','a0f27b39d3e2a31fcf8a1f69dcb68e91',1,'complete','','2028-01-01 00:00:00.000000');
INSERT INTO "jobs" VALUES(1,'df6402659a0d26af8176','scan','ValidatingPolicy','','pin-images','41aab137bdbca16133d11e1eb2250115',1,'complete','','2026-12-31 11:30:00.000000');
INSERT INTO "jobs" VALUES(1,'070ed5b4c6e8616a41b9','scan','ClusterPolicy','','require-team-label','338b6cdad5c2dafeea5f244457febc79',1,'complete','','2028-01-01 00:00:00.000000');
INSERT INTO "jobs" VALUES(1,'fc80b046b9a0bcc0c014','plan','ClusterPolicy','','inherit-budget','1958b67d2fb0513017d783e96d637aab',1,'complete','','2028-01-01 00:00:00.000000');
INSERT INTO "jobs" VALUES(2,'5413fa4b192c9d21751c','scan','ClusterPolicy','','inherit-budget','1958b67d2fb0513017d783e96d637aab',NULL,'complete','','2027-01-01 11:12:33.619439');
INSERT INTO "jobs" VALUES(2,'7306b652bd61ac0e2522','scan','ClusterPolicy','','no-privileged-containers','a0f27b39d3e2a31fcf8a1f69dcb68e91',NULL,'complete','','2027-01-01 11:12:33.619464');
INSERT INTO "jobs" VALUES(2,'df6402659a0d26af8176','scan','ValidatingPolicy','','pin-images','41aab137bdbca16133d11e1eb2250115',NULL,'complete','','2027-01-01 11:12:33.619472');
INSERT INTO "jobs" VALUES(2,'070ed5b4c6e8616a41b9','scan','ClusterPolicy','','require-team-label','338b6cdad5c2dafeea5f244457febc79',NULL,'complete','','2027-01-01 11:12:33.619478');
INSERT INTO "jobs" VALUES(3,'5413fa4b192c9d21751c','scan','ClusterPolicy','','inherit-budget','1958b67d2fb0513017d783e96d637aab',1,'complete','','2028-01-01 00:00:00.000000');
INSERT INTO "jobs" VALUES(3,'7306b652bd61ac0e2522','scan','ClusterPolicy','','no-privileged-containers','a0f27b39d3e2a31fcf8a1f69dcb68e91',1,'complete','','2028-01-01 00:00:00.000000');
INSERT INTO "jobs" VALUES(3,'df6402659a0d26af8176','scan','ValidatingPolicy','','pin-images','41aab137bdbca16133d11e1eb2250115',1,'complete','','2026-12-31 11:30:00.000000');
INSERT INTO "jobs" VALUES(3,'070ed5b4c6e8616a41b9','scan','ClusterPolicy','','require-team-label','338b6cdad5c2dafeea5f244457febc79',1,'complete','','2028-01-01 00:00:00.000000');
INSERT INTO "jobs" VALUES(4,'74a021044c82851e0f40','health','','','health checks','4f53cda18c2baa0c0354bb5f9a3ecbe5',NULL,'complete','','2027-01-01 11:12:34.994060');
INSERT INTO "jobs" VALUES(5,'3a1c91c36b37d4cecd89','plan','ClusterPolicy','','set-tier','28771ff075de1180c9c6574610881712',NULL,'complete','','2027-01-01 11:12:35.695934');
INSERT INTO "jobs" VALUES(6,'3bce69d59476de8878ea','plan','ClusterPolicy','','set-mode','84fd819afa8e21a4d776d03f5bdb1170',NULL,'complete','','2027-01-01 11:12:37.888345');
INSERT INTO "jobs" VALUES(7,'5413fa4b192c9d21751c','scan','ClusterPolicy','','inherit-budget','1958b67d2fb0513017d783e96d637aab',1,'running','','2028-01-01 00:00:00.000000');
INSERT INTO "jobs" VALUES(7,'7306b652bd61ac0e2522','scan','ClusterPolicy','','no-privileged-containers','a0f27b39d3e2a31fcf8a1f69dcb68e91',1,'running','','2028-01-01 00:00:00.000000');
INSERT INTO "jobs" VALUES(7,'df6402659a0d26af8176','scan','ValidatingPolicy','','pin-images','41aab137bdbca16133d11e1eb2250115',1,'running','','2026-12-31 11:30:00.000000');
INSERT INTO "jobs" VALUES(7,'070ed5b4c6e8616a41b9','scan','ClusterPolicy','','require-team-label','338b6cdad5c2dafeea5f244457febc79',1,'running','','2028-01-01 00:00:00.000000');
CREATE TABLE listings ( id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, run_id INTEGER NOT NULL, api_group TEXT NOT NULL, kind TEXT NOT NULL, namespace TEXT NOT NULL, parts JSON NOT NULL, objects INTEGER, problem TEXT NOT NULL, FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "listings" VALUES(1,1,'','Pod','','[{"type": {"group": "", "version": "v1", "kind": "Pod", "plural": "pods", "namespaced": true, "subresources": ["attach", "binding", "ephemeralcontainers", "eviction", "exec", "log", "portforward", "proxy", "resize", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]',0,'');
INSERT INTO "listings" VALUES(2,1,'','ReplicationController','','[{"type": {"group": "", "version": "v1", "kind": "ReplicationController", "plural": "replicationcontrollers", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522"]}]',0,'');
INSERT INTO "listings" VALUES(3,1,'apps','DaemonSet','','[{"type": {"group": "apps", "version": "v1", "kind": "DaemonSet", "plural": "daemonsets", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]',1,'');
INSERT INTO "listings" VALUES(4,1,'apps','Deployment','','[{"type": {"group": "apps", "version": "v1", "kind": "Deployment", "plural": "deployments", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]',2,'');
INSERT INTO "listings" VALUES(5,1,'apps','ReplicaSet','','[{"type": {"group": "apps", "version": "v1", "kind": "ReplicaSet", "plural": "replicasets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]',0,'');
INSERT INTO "listings" VALUES(6,1,'apps','StatefulSet','','[{"type": {"group": "apps", "version": "v1", "kind": "StatefulSet", "plural": "statefulsets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]',0,'');
INSERT INTO "listings" VALUES(7,1,'batch','CronJob','','[{"type": {"group": "batch", "version": "v1", "kind": "CronJob", "plural": "cronjobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]',1,'');
INSERT INTO "listings" VALUES(8,1,'batch','Job','','[{"type": {"group": "batch", "version": "v1", "kind": "Job", "plural": "jobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]',0,'');
INSERT INTO "listings" VALUES(9,2,'','Pod','','[{"type": {"group": "", "version": "v1", "kind": "Pod", "plural": "pods", "namespaced": true, "subresources": ["attach", "binding", "ephemeralcontainers", "eviction", "exec", "log", "portforward", "proxy", "resize", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]',0,'');
INSERT INTO "listings" VALUES(10,2,'','ReplicationController','','[{"type": {"group": "", "version": "v1", "kind": "ReplicationController", "plural": "replicationcontrollers", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522"]}]',0,'');
INSERT INTO "listings" VALUES(11,2,'apps','DaemonSet','','[{"type": {"group": "apps", "version": "v1", "kind": "DaemonSet", "plural": "daemonsets", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]',1,'');
INSERT INTO "listings" VALUES(12,2,'apps','Deployment','','[{"type": {"group": "apps", "version": "v1", "kind": "Deployment", "plural": "deployments", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]',2,'');
INSERT INTO "listings" VALUES(13,2,'apps','ReplicaSet','','[{"type": {"group": "apps", "version": "v1", "kind": "ReplicaSet", "plural": "replicasets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]',0,'');
INSERT INTO "listings" VALUES(14,2,'apps','StatefulSet','','[{"type": {"group": "apps", "version": "v1", "kind": "StatefulSet", "plural": "statefulsets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]',0,'');
INSERT INTO "listings" VALUES(15,2,'batch','CronJob','','[{"type": {"group": "batch", "version": "v1", "kind": "CronJob", "plural": "cronjobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]',1,'');
INSERT INTO "listings" VALUES(16,2,'batch','Job','','[{"type": {"group": "batch", "version": "v1", "kind": "Job", "plural": "jobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]',0,'');
INSERT INTO "listings" VALUES(17,3,'','Pod','','[{"type": {"group": "", "version": "v1", "kind": "Pod", "plural": "pods", "namespaced": true, "subresources": ["attach", "binding", "ephemeralcontainers", "eviction", "exec", "log", "portforward", "proxy", "resize", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]',0,'');
INSERT INTO "listings" VALUES(18,3,'','ReplicationController','','[{"type": {"group": "", "version": "v1", "kind": "ReplicationController", "plural": "replicationcontrollers", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522"]}]',0,'');
INSERT INTO "listings" VALUES(19,3,'apps','DaemonSet','','[{"type": {"group": "apps", "version": "v1", "kind": "DaemonSet", "plural": "daemonsets", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]',1,'');
INSERT INTO "listings" VALUES(20,3,'apps','Deployment','','[{"type": {"group": "apps", "version": "v1", "kind": "Deployment", "plural": "deployments", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]',2,'');
INSERT INTO "listings" VALUES(21,3,'apps','ReplicaSet','','[{"type": {"group": "apps", "version": "v1", "kind": "ReplicaSet", "plural": "replicasets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]',0,'');
INSERT INTO "listings" VALUES(22,3,'apps','StatefulSet','','[{"type": {"group": "apps", "version": "v1", "kind": "StatefulSet", "plural": "statefulsets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]',0,'');
INSERT INTO "listings" VALUES(23,3,'batch','CronJob','','[{"type": {"group": "batch", "version": "v1", "kind": "CronJob", "plural": "cronjobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]',0,'');
INSERT INTO "listings" VALUES(24,3,'batch','Job','','[{"type": {"group": "batch", "version": "v1", "kind": "Job", "plural": "jobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]',0,'');
INSERT INTO "listings" VALUES(25,4,'','Pod','','[{"type": {"group": "", "version": "v1", "kind": "Pod", "plural": "pods", "namespaced": true, "subresources": ["attach", "binding", "ephemeralcontainers", "eviction", "exec", "log", "portforward", "proxy", "resize", "status"], "listable": true}, "lanes": ["74a021044c82851e0f40"]}]',0,'');
INSERT INTO "listings" VALUES(26,4,'','ReplicationController','','[{"type": {"group": "", "version": "v1", "kind": "ReplicationController", "plural": "replicationcontrollers", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["74a021044c82851e0f40"]}]',0,'');
INSERT INTO "listings" VALUES(27,4,'apps','DaemonSet','','[{"type": {"group": "apps", "version": "v1", "kind": "DaemonSet", "plural": "daemonsets", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["74a021044c82851e0f40"]}]',1,'');
INSERT INTO "listings" VALUES(28,4,'apps','Deployment','','[{"type": {"group": "apps", "version": "v1", "kind": "Deployment", "plural": "deployments", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["74a021044c82851e0f40"]}]',2,'');
INSERT INTO "listings" VALUES(29,4,'apps','ReplicaSet','','[{"type": {"group": "apps", "version": "v1", "kind": "ReplicaSet", "plural": "replicasets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["74a021044c82851e0f40"]}]',0,'');
INSERT INTO "listings" VALUES(30,4,'apps','StatefulSet','','[{"type": {"group": "apps", "version": "v1", "kind": "StatefulSet", "plural": "statefulsets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["74a021044c82851e0f40"]}]',0,'');
INSERT INTO "listings" VALUES(31,4,'batch','CronJob','','[{"type": {"group": "batch", "version": "v1", "kind": "CronJob", "plural": "cronjobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["74a021044c82851e0f40"]}]',0,'');
INSERT INTO "listings" VALUES(32,4,'batch','Job','','[{"type": {"group": "batch", "version": "v1", "kind": "Job", "plural": "jobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["74a021044c82851e0f40"]}]',0,'');
INSERT INTO "listings" VALUES(33,7,'','Pod','','[{"type": {"group": "", "version": "v1", "kind": "Pod", "plural": "pods", "namespaced": true, "subresources": ["attach", "binding", "ephemeralcontainers", "eviction", "exec", "log", "portforward", "proxy", "resize", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]',0,'');
INSERT INTO "listings" VALUES(34,7,'','ReplicationController','','[{"type": {"group": "", "version": "v1", "kind": "ReplicationController", "plural": "replicationcontrollers", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522"]}]',0,'');
INSERT INTO "listings" VALUES(35,7,'apps','DaemonSet','','[{"type": {"group": "apps", "version": "v1", "kind": "DaemonSet", "plural": "daemonsets", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]',1,'');
INSERT INTO "listings" VALUES(36,7,'apps','Deployment','','[{"type": {"group": "apps", "version": "v1", "kind": "Deployment", "plural": "deployments", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]',NULL,'');
INSERT INTO "listings" VALUES(37,7,'apps','ReplicaSet','','[{"type": {"group": "apps", "version": "v1", "kind": "ReplicaSet", "plural": "replicasets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]',NULL,'');
INSERT INTO "listings" VALUES(38,7,'apps','StatefulSet','','[{"type": {"group": "apps", "version": "v1", "kind": "StatefulSet", "plural": "statefulsets", "namespaced": true, "subresources": ["scale", "status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]',NULL,'');
INSERT INTO "listings" VALUES(39,7,'batch','CronJob','','[{"type": {"group": "batch", "version": "v1", "kind": "CronJob", "plural": "cronjobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176", "070ed5b4c6e8616a41b9"]}]',NULL,'');
INSERT INTO "listings" VALUES(40,7,'batch','Job','','[{"type": {"group": "batch", "version": "v1", "kind": "Job", "plural": "jobs", "namespaced": true, "subresources": ["status"], "listable": true}, "lanes": ["7306b652bd61ac0e2522", "df6402659a0d26af8176"]}]',NULL,'');
CREATE TABLE objects ( "key" BLOB NOT NULL, cluster_id INTEGER NOT NULL, api_version TEXT NOT NULL, kind TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL, uid TEXT NOT NULL, owner_key BLOB, workload_kind TEXT NOT NULL, workload_name TEXT NOT NULL, dormant BOOLEAN NOT NULL, content BLOB, labels BLOB, set_id INTEGER, pass_count INTEGER NOT NULL, fail_count INTEGER NOT NULL, warn_count INTEGER NOT NULL, error_count INTEGER NOT NULL, skip_count INTEGER NOT NULL, PRIMARY KEY ("key")
)
 WITHOUT ROWID

;
INSERT INTO "objects" VALUES(X'000000011124E7E12DE64103E1044AC402DCDE64FAAAD04C8E8247F3',1,'batch/v1','CronJob','released-shop','invoices','e5efb633-af7c-4662-bd89-d44daf3eed65',NULL,'CronJob','invoices',0,X'BC047FA29F639A0B6FA205F046671CC0',NULL,NULL,0,0,0,0,0);
INSERT INTO "objects" VALUES(X'00000001888D6F955058E1C3E1044AC46D1464B25B1749B55E490908',1,'apps/v1','Deployment','released-shop','search','42d8068d-78ea-43a7-80d3-8ccd70b62ec1',NULL,'Deployment','search',0,X'C40D6A643AA9F93BFEAAD01230C80FDF',NULL,1662533370671924560,1,3,0,0,0);
INSERT INTO "objects" VALUES(X'00000001888D6F955058E1C3E1044AC4AF845FBEF0866903F3B07D26',1,'apps/v1','Deployment','released-shop','cart','d7f58158-ffbf-49fd-b610-30efd5f562ba',NULL,'Deployment','cart',0,X'859D7722881B0195DB54A93AA54B0CCC',NULL,1869661685958290289,3,1,0,0,0);
INSERT INTO "objects" VALUES(X'00000001F069951FC26E5F99E1044AC4E994766C2F88626C06798C3A',1,'apps/v1','DaemonSet','released-shop','node-agent','ee8f6bcb-861b-4642-b744-0589c86469e5',NULL,'DaemonSet','node-agent',0,X'5BDF8FF0B97A05AA99B891242C3D893D',NULL,6620417935048743326,1,0,0,0,1);
INSERT INTO "objects" VALUES(X'00000001F729B2C4DDD8EB3BE1044AC4062BCA5F68830748EE9773B9',1,'v1','ConfigMap','released-shop','flags','',NULL,'ConfigMap','flags',0,NULL,NULL,9176444177396134618,1,1,0,0,0);
INSERT INTO "objects" VALUES(X'00000001F729B2C4DDD8EB3BE1044AC49480AC1C2446D1DA6456D402',1,'v1','ConfigMap','released-shop','prices','',NULL,'ConfigMap','prices',0,NULL,NULL,9176444177396134618,1,1,0,0,0);
INSERT INTO "objects" VALUES(X'000000021124E7E12DE64103E1044AC402DCDE64FAAAD04C8E8247F3',2,'batch/v1','CronJob','released-shop','invoices','',NULL,'CronJob','invoices',0,X'5A3DF3C89EFD5329F3E0B8CB9AE446A6',NULL,3619288702216063313,2,1,0,0,0);
INSERT INTO "objects" VALUES(X'00000002888D6F955058E1C3E1044AC46D1464B25B1749B55E490908',2,'apps/v1','Deployment','released-shop','search','',NULL,'Deployment','search',0,X'3744495A0128663F90FF748282698ADE',NULL,3777510351918079483,0,3,0,0,0);
INSERT INTO "objects" VALUES(X'00000002888D6F955058E1C3E1044AC4AF845FBEF0866903F3B07D26',2,'apps/v1','Deployment','released-shop','cart','',NULL,'Deployment','cart',0,X'0BB8F0930761EDA07D6A8F1DFD848B9F',NULL,701386972003562160,3,0,0,0,0);
INSERT INTO "objects" VALUES(X'00000002F069951FC26E5F99E1044AC4E994766C2F88626C06798C3A',2,'apps/v1','DaemonSet','released-shop','node-agent','',NULL,'DaemonSet','node-agent',0,X'75F645E8DD42281884D6FAFA7EE5A07E',NULL,74088582618816314,1,0,0,0,1);
CREATE TABLE plans ( id INTEGER NOT NULL, identity TEXT NOT NULL, kubeconfig TEXT NOT NULL, context TEXT NOT NULL, canary TEXT NOT NULL, PRIMARY KEY (id), FOREIGN KEY(id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "plans" VALUES(1,'8c0dd158-f970-42d6-a18a-394bdffab94e','','','');
INSERT INTO "plans" VALUES(5,'8c0dd158-f970-42d6-a18a-394bdffab94e','','prod','');
INSERT INTO "plans" VALUES(6,'8c0dd158-f970-42d6-a18a-394bdffab94e','','prod','');
CREATE TABLE remarks ( run_id INTEGER NOT NULL, digest TEXT NOT NULL, is_gap BOOLEAN NOT NULL, message TEXT NOT NULL, PRIMARY KEY (run_id, digest), FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "remarks" VALUES(2,'3a5c18030d148008b17ce15619e7fb05',0,'rule copy-from-namespace of policy inherit-budget is left out: it mutates, which is the job of `backscan plan`');
INSERT INTO "remarks" VALUES(3,'3a5c18030d148008b17ce15619e7fb05',0,'rule copy-from-namespace of policy inherit-budget is left out: it mutates, which is the job of `backscan plan`');
INSERT INTO "remarks" VALUES(7,'3a5c18030d148008b17ce15619e7fb05',0,'rule copy-from-namespace of policy inherit-budget is left out: it mutates, which is the job of `backscan plan`');
CREATE TABLE revisions ( id INTEGER NOT NULL, action TEXT NOT NULL, kind TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL, source TEXT NOT NULL, severity TEXT NOT NULL, category TEXT NOT NULL, scored BOOLEAN NOT NULL, digest TEXT NOT NULL, generation INTEGER, stored BOOLEAN NOT NULL, PRIMARY KEY (id)
);
INSERT INTO "revisions" VALUES(734887303138716474,'scan','ClusterPolicy','','require-team-label','kyverno','low','Ownership',1,'338b6cdad5c2dafeea5f244457febc79',1,1);
INSERT INTO "revisions" VALUES(1484553329577693693,'scan','ClusterPolicy','','no-privileged-containers','kyverno','high','Security',1,'a0f27b39d3e2a31fcf8a1f69dcb68e91',NULL,0);
INSERT INTO "revisions" VALUES(1687017026422761213,'scan','ValidatingPolicy','','pin-images','KyvernoValidatingPolicy','medium','Supply chain',1,'41aab137bdbca16133d11e1eb2250115',1,1);
INSERT INTO "revisions" VALUES(2184185689204789570,'plan','ClusterPolicy','','set-mode','kyverno','','',1,'84fd819afa8e21a4d776d03f5bdb1170',NULL,0);
INSERT INTO "revisions" VALUES(4991591579384938613,'plan','ClusterPolicy','','set-tier','kyverno','','',1,'28771ff075de1180c9c6574610881712',NULL,0);
INSERT INTO "revisions" VALUES(5046021448362606683,'scan','ClusterPolicy','','no-privileged-containers','kyverno','high','Security',1,'a0f27b39d3e2a31fcf8a1f69dcb68e91',1,1);
INSERT INTO "revisions" VALUES(5318560672658422018,'scan','ValidatingPolicy','','pin-images','KyvernoValidatingPolicy','medium','Supply chain',1,'41aab137bdbca16133d11e1eb2250115',NULL,0);
INSERT INTO "revisions" VALUES(5462374497866378122,'scan','ClusterPolicy','','require-team-label','kyverno','low','Ownership',1,'338b6cdad5c2dafeea5f244457febc79',NULL,0);
INSERT INTO "revisions" VALUES(8822596087096875445,'plan','ClusterPolicy','','inherit-budget','kyverno','','Ownership',1,'1958b67d2fb0513017d783e96d637aab',1,1);
CREATE TABLE runs ( id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, cluster_id INTEGER NOT NULL, action TEXT NOT NULL, "trigger" TEXT NOT NULL, status TEXT NOT NULL, namespace TEXT NOT NULL, stored BOOLEAN NOT NULL, policies_in_doubt BOOLEAN NOT NULL, retrofit BOOLEAN NOT NULL, bundle TEXT NOT NULL, request TEXT NOT NULL, process TEXT NOT NULL, alive_at DATETIME NOT NULL, started_at DATETIME NOT NULL, finished_at DATETIME, FOREIGN KEY(bundle) REFERENCES bundles (digest), FOREIGN KEY(cluster_id) REFERENCES clusters (id) ON DELETE CASCADE
);
INSERT INTO "runs" VALUES(1,1,'scan','schedule','complete','',1,0,0,'01be5fd51602f1d325d1ed630101e1f0','','','2026-12-31 11:12:32.448908','2026-12-31 11:12:32.448915','2026-12-31 11:12:33.030425');
INSERT INTO "runs" VALUES(2,2,'scan','command','complete','',0,0,0,'21874d842d37e4b2383109cbd032e8e7','','localhost:14345','2026-12-31 11:12:33.610298','2026-12-31 11:12:33.610313','2026-12-31 11:12:33.645408');
INSERT INTO "runs" VALUES(3,1,'scan','command','complete','',1,0,0,'01be5fd51602f1d325d1ed630101e1f0','','localhost:14346','2026-12-31 11:12:34.271431','2026-12-31 11:12:34.271445','2026-12-31 11:12:34.385710');
INSERT INTO "runs" VALUES(4,1,'health','command','complete','',0,0,0,'cc90f7d944e80f7a1ddbd907699e7e88','','localhost:14360','2026-12-31 11:12:34.988874','2026-12-31 11:12:34.988888','2026-12-31 11:12:35.103725');
INSERT INTO "runs" VALUES(5,1,'plan','command','complete','',0,0,0,'fed22129912fa896f2e721273e6a569e','','localhost:14376','2026-12-31 11:12:35.688191','2026-12-31 11:12:35.688203','2026-12-31 11:12:35.798488');
INSERT INTO "runs" VALUES(6,1,'plan','command','complete','',0,0,0,'ef593ecd1c4e9ce69c359afbc832bdb4','','localhost:14416','2026-12-31 11:12:37.878301','2026-12-31 11:12:37.878319','2026-12-31 11:12:38.018589');
INSERT INTO "runs" VALUES(7,1,'scan','task','running','',1,0,0,'01be5fd51602f1d325d1ed630101e1f0','77cbd84c-a0a8-41cc-8261-41fd1ea1186f','','2026-12-31 11:12:38.974986','2026-12-31 11:12:38.974995',NULL);
CREATE TABLE set_members ( set_id INTEGER NOT NULL, position INTEGER NOT NULL, verdict_id INTEGER NOT NULL, PRIMARY KEY (set_id, position)
)
 WITHOUT ROWID

;
INSERT INTO "set_members" VALUES(74088582618816314,0,1004900789943072297);
INSERT INTO "set_members" VALUES(74088582618816314,1,2205329994085176159);
INSERT INTO "set_members" VALUES(701386972003562160,0,855179740976250248);
INSERT INTO "set_members" VALUES(701386972003562160,1,2205329994085176159);
INSERT INTO "set_members" VALUES(701386972003562160,2,7053197561597252041);
INSERT INTO "set_members" VALUES(1662533370671924560,0,4634682740016812315);
INSERT INTO "set_members" VALUES(1666131198836896666,0,4956030003235959110);
INSERT INTO "set_members" VALUES(1869661685958290289,0,4634682740016812315);
INSERT INTO "set_members" VALUES(1869661685958290289,1,5607066027868373474);
INSERT INTO "set_members" VALUES(1869661685958290289,2,6741596061778595885);
INSERT INTO "set_members" VALUES(3619288702216063313,0,855179740976250248);
INSERT INTO "set_members" VALUES(3619288702216063313,1,3963611910521460230);
INSERT INTO "set_members" VALUES(4751720925411836843,0,4634682740016812315);
INSERT INTO "set_members" VALUES(4751720925411836843,1,8482598665995428970);
INSERT INTO "set_members" VALUES(6620417935048743326,0,717988993420223581);
INSERT INTO "set_members" VALUES(6620417935048743326,1,6741596061778595885);
INSERT INTO "set_members" VALUES(8579538422022800692,0,4634682740016812315);
INSERT INTO "set_members" VALUES(8579538422022800692,1,5607066027868373474);
INSERT INTO "set_members" VALUES(8579538422022800692,2,6741596061778595885);
INSERT INTO "set_members" VALUES(9176444177396134618,0,7607901722383961153);
CREATE TABLE slots ( cluster_id INTEGER NOT NULL, lane TEXT NOT NULL, slot DATETIME NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (cluster_id, lane), FOREIGN KEY(cluster_id) REFERENCES clusters (id) ON DELETE CASCADE
);
INSERT INTO "slots" VALUES(1,'7306b652bd61ac0e2522','2026-01-01 00:00:00.000000','a0f27b39d3e2a31fcf8a1f69dcb68e91');
INSERT INTO "slots" VALUES(1,'df6402659a0d26af8176','2026-12-31 11:00:00.000000','41aab137bdbca16133d11e1eb2250115');
INSERT INTO "slots" VALUES(1,'070ed5b4c6e8616a41b9','2026-01-01 00:00:00.000000','338b6cdad5c2dafeea5f244457febc79');
INSERT INTO "slots" VALUES(1,'fc80b046b9a0bcc0c014','2026-01-01 00:00:00.000000','1958b67d2fb0513017d783e96d637aab');
CREATE TABLE tallies ( run_id INTEGER NOT NULL, result TEXT NOT NULL, severity TEXT NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (run_id, result, severity), FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "tallies" VALUES(1,'pass','',6);
INSERT INTO "tallies" VALUES(1,'skip','',1);
INSERT INTO "tallies" VALUES(1,'fail','',2);
INSERT INTO "tallies" VALUES(1,'fail','high',1);
INSERT INTO "tallies" VALUES(1,'fail','low',1);
INSERT INTO "tallies" VALUES(1,'fail','medium',2);
INSERT INTO "tallies" VALUES(2,'pass','',6);
INSERT INTO "tallies" VALUES(2,'skip','',1);
INSERT INTO "tallies" VALUES(2,'fail','high',1);
INSERT INTO "tallies" VALUES(2,'fail','low',1);
INSERT INTO "tallies" VALUES(2,'fail','medium',2);
INSERT INTO "tallies" VALUES(3,'pass','',5);
INSERT INTO "tallies" VALUES(3,'skip','',1);
INSERT INTO "tallies" VALUES(3,'fail','',2);
INSERT INTO "tallies" VALUES(3,'fail','high',1);
INSERT INTO "tallies" VALUES(3,'fail','medium',1);
INSERT INTO "tallies" VALUES(5,'pass','',5);
INSERT INTO "tallies" VALUES(5,'skip','',1);
INSERT INTO "tallies" VALUES(5,'fail','',4);
INSERT INTO "tallies" VALUES(5,'fail','high',1);
INSERT INTO "tallies" VALUES(5,'fail','medium',1);
INSERT INTO "tallies" VALUES(6,'pass','',5);
INSERT INTO "tallies" VALUES(6,'skip','',1);
INSERT INTO "tallies" VALUES(6,'fail','',6);
INSERT INTO "tallies" VALUES(6,'fail','high',1);
INSERT INTO "tallies" VALUES(6,'fail','medium',1);
CREATE TABLE verdict_sets ( id INTEGER NOT NULL, basis TEXT NOT NULL, PRIMARY KEY (id)
);
INSERT INTO "verdict_sets" VALUES(74088582618816314,'[[1484553329577693693,true,[1004900789943072297]],[5318560672658422018,true,[2205329994085176159]]]');
INSERT INTO "verdict_sets" VALUES(701386972003562160,'[[1484553329577693693,true,[7053197561597252041]],[5318560672658422018,true,[2205329994085176159]],[5462374497866378122,true,[855179740976250248]]]');
INSERT INTO "verdict_sets" VALUES(979739061472641137,'[[4991591579384938613,false,[]]]');
INSERT INTO "verdict_sets" VALUES(1662533370671924560,'[[8822596087096875445,false,[]],[5046021448362606683,true,[]],[1687017026422761213,true,[]],[734887303138716474,true,[4634682740016812315]]]');
INSERT INTO "verdict_sets" VALUES(1666131198836896666,'[[4991591579384938613,false,[4956030003235959110]]]');
INSERT INTO "verdict_sets" VALUES(1869661685958290289,'[[5046021448362606683,true,[5607066027868373474]],[1687017026422761213,true,[6741596061778595885]],[734887303138716474,true,[4634682740016812315]],[8822596087096875445,false,[]]]');
INSERT INTO "verdict_sets" VALUES(3619288702216063313,'[[1484553329577693693,true,[3963611910521460230]],[5318560672658422018,true,[]],[5462374497866378122,true,[855179740976250248]]]');
INSERT INTO "verdict_sets" VALUES(3777510351918079483,'[[1484553329577693693,true,[]],[5318560672658422018,true,[]],[5462374497866378122,true,[]]]');
INSERT INTO "verdict_sets" VALUES(4535061940455590204,'[[4991591579384938613,false,[]],[2184185689204789570,false,[]]]');
INSERT INTO "verdict_sets" VALUES(4751720925411836843,'[[5046021448362606683,true,[8482598665995428970]],[1687017026422761213,true,[]],[734887303138716474,true,[4634682740016812315]]]');
INSERT INTO "verdict_sets" VALUES(6019231430884737998,'[[5046021448362606683,true,[]],[1687017026422761213,true,[]],[734887303138716474,true,[]]]');
INSERT INTO "verdict_sets" VALUES(6620417935048743326,'[[5046021448362606683,true,[717988993420223581]],[1687017026422761213,true,[6741596061778595885]]]');
INSERT INTO "verdict_sets" VALUES(8579538422022800692,'[[5046021448362606683,true,[5607066027868373474]],[1687017026422761213,true,[6741596061778595885]],[734887303138716474,true,[4634682740016812315]]]');
INSERT INTO "verdict_sets" VALUES(8983548630484830967,'[[5046021448362606683,true,[]],[1687017026422761213,true,[]],[734887303138716474,true,[]],[8822596087096875445,false,[]]]');
INSERT INTO "verdict_sets" VALUES(9176444177396134618,'[[4991591579384938613,false,[]],[2184185689204789570,false,[7607901722383961153]]]');
CREATE TABLE verdicts ( id INTEGER NOT NULL, revision_id INTEGER NOT NULL, rule TEXT NOT NULL, result TEXT NOT NULL, message TEXT NOT NULL, properties TEXT NOT NULL, PRIMARY KEY (id)
);
INSERT INTO "verdicts" VALUES(717988993420223581,5046021448362606683,'autogen-unprivileged','skip','rule is skipped due to policy exceptions released-shop/node-agent','{"exceptions":"node-agent","wouldFail":"true"}');
INSERT INTO "verdicts" VALUES(855179740976250248,5462374497866378122,'has-team','pass','validation rule ''has-team'' passed.','{}');
INSERT INTO "verdicts" VALUES(1004900789943072297,1484553329577693693,'autogen-unprivileged','skip','rule is skipped due to policy exceptions released-shop/node-agent','{"exceptions":"node-agent","wouldFail":"true"}');
INSERT INTO "verdicts" VALUES(2205329994085176159,5318560672658422018,'','pass','success','{}');
INSERT INTO "verdicts" VALUES(3146108987918778008,1687017026422761213,'','fail','Pin shop/invoices to a version.','{}');
INSERT INTO "verdicts" VALUES(3225063429592383271,5318560672658422018,'','fail','Pin shop/invoices to a version.','{}');
INSERT INTO "verdicts" VALUES(3229882928264529598,5462374497866378122,'has-team','fail','validation error: Say who runs this workload with a team label. rule has-team failed at path /metadata/labels/team/','{"violations":"/metadata/labels/team/"}');
INSERT INTO "verdicts" VALUES(3963611910521460230,1484553329577693693,'autogen-cronjob-unprivileged','pass','validation rule ''autogen-cronjob-unprivileged'' passed.','{}');
INSERT INTO "verdicts" VALUES(4410151354113196370,1484553329577693693,'autogen-unprivileged','fail','validation error: A privileged container can take over its node. rule autogen-unprivileged failed at path /spec/template/spec/containers/0/securityContext/privileged/','{"violations":"/spec/template/spec/containers/0/securityContext/privileged/ (container search)"}');
INSERT INTO "verdicts" VALUES(4437116662024917370,734887303138716474,'has-team','fail','validation error: Say who runs this workload with a team label. rule has-team failed at path /metadata/labels/','{"violations":"/metadata/labels/"}');
INSERT INTO "verdicts" VALUES(4634682740016812315,734887303138716474,'has-team','pass','validation rule ''has-team'' passed.','{}');
INSERT INTO "verdicts" VALUES(4841092636112208618,5046021448362606683,'autogen-unprivileged','fail','validation error: A privileged container can take over its node. rule autogen-unprivileged failed at path /spec/template/spec/containers/0/securityContext/privileged/','{"violations":"/spec/template/spec/containers/0/securityContext/privileged/ (container search)"}');
INSERT INTO "verdicts" VALUES(4940647653884585565,1687017026422761213,'','fail','Pin shop/search:latest to a version.','{}');
INSERT INTO "verdicts" VALUES(4956030003235959110,4991591579384938613,'patch','pass','the change has been applied','{}');
INSERT INTO "verdicts" VALUES(5186657599152138937,5318560672658422018,'','fail','Pin shop/search:latest to a version.','{}');
INSERT INTO "verdicts" VALUES(5607066027868373474,5046021448362606683,'autogen-unprivileged','pass','validation rule ''autogen-unprivileged'' passed.','{}');
INSERT INTO "verdicts" VALUES(6741596061778595885,1687017026422761213,'','pass','success','{}');
INSERT INTO "verdicts" VALUES(7053197561597252041,1484553329577693693,'autogen-unprivileged','pass','validation rule ''autogen-unprivileged'' passed.','{}');
INSERT INTO "verdicts" VALUES(7448480097782661023,2184185689204789570,'patch','fail','the rule would change this object, and the change has not been applied','{}');
INSERT INTO "verdicts" VALUES(7607901722383961153,2184185689204789570,'patch','pass','the change has been applied','{}');
INSERT INTO "verdicts" VALUES(7930284268028402674,8822596087096875445,'copy-from-namespace','fail','the rule would change this object, and the change has not been applied','{}');
INSERT INTO "verdicts" VALUES(8482598665995428970,5046021448362606683,'autogen-cronjob-unprivileged','pass','validation rule ''autogen-cronjob-unprivileged'' passed.','{}');
INSERT INTO "verdicts" VALUES(8490222127699756885,4991591579384938613,'patch','fail','the rule would change this object, and the change has not been applied','{}');
CREATE TABLE work ( id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, run_id INTEGER NOT NULL, step TEXT NOT NULL, subject INTEGER NOT NULL, attempts INTEGER NOT NULL, leased_until DATETIME, announced_at DATETIME NOT NULL, problem TEXT NOT NULL, FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "work" VALUES(19,7,'list',36,1,'2026-12-31 11:13:09.117602','2026-12-31 11:12:39.108268','');
INSERT INTO "work" VALUES(20,7,'judge',4,0,NULL,'2026-12-31 11:12:39.109119','');
CREATE INDEX findings_by_object ON findings (object_key);
CREATE INDEX findings_ended ON findings (resolved_at) WHERE resolved_at IS NOT NULL;
CREATE INDEX findings_open ON findings (cluster_id, object_key) WHERE resolved_at IS NULL;
CREATE INDEX ix_health_status ON health (status);
CREATE INDEX objects_by_workload ON objects (workload_name);
CREATE INDEX ix_runs_request ON runs (request);
CREATE INDEX ix_runs_status ON runs (status);
CREATE INDEX runs_by_cluster ON runs (cluster_id, id);
CREATE INDEX runs_by_end ON runs (cluster_id, finished_at);
CREATE INDEX ix_listings_run_id ON listings (run_id);
CREATE INDEX ix_work_run_id ON work (run_id);
CREATE INDEX ix_changes_plan_id ON changes (plan_id);
CREATE INDEX ix_chunks_listing_id ON chunks (listing_id);
CREATE VIEW v_runs AS
SELECT r.id, c.name AS cluster, r.status, r.started_at, r.finished_at,
       r.action, r."trigger" AS started_by, r.namespace
FROM runs r JOIN clusters c ON c.id = r.cluster_id;
CREATE VIEW v_gaps AS
SELECT run_id AS run, message FROM remarks WHERE is_gap
UNION SELECT run_id, problem FROM jobs WHERE problem <> ''
UNION SELECT run_id, problem FROM listings WHERE problem <> '';
CREATE VIEW v_findings AS
SELECT c.name AS cluster,
       CASE WHEN p.namespace = '' THEN p.name ELSE p.namespace || '/' || p.name END AS policy,
       v.rule, v.result, v.message, p.severity, p.category, o.kind, o.namespace, o.name,
       o.api_version, o.workload_kind, o.workload_name, o.dormant,
       p.kind AS policy_kind, p.generation, p.action, v.properties,
       f.first_seen, f.resolved_at, f.resolution, f.first_run, f.resolved_run
FROM findings f
JOIN clusters c ON c.id = f.cluster_id
JOIN objects o ON o."key" = f.object_key
JOIN verdicts v ON v.id = f.verdict_id
JOIN revisions p ON p.id = v.revision_id;
CREATE VIEW v_results AS
SELECT c.name AS cluster,
       CASE WHEN p.namespace = '' THEN p.name ELSE p.namespace || '/' || p.name END AS policy,
       v.rule, v.result, v.message, p.severity, p.category, o.kind, o.namespace, o.name,
       o.api_version, o.workload_kind, o.workload_name, o.dormant,
       p.kind AS policy_kind, p.generation, p.action, v.properties
FROM objects o
JOIN clusters c ON c.id = o.cluster_id
JOIN set_members m ON m.set_id = o.set_id
JOIN verdicts v ON v.id = m.verdict_id
JOIN revisions p ON p.id = v.revision_id
UNION ALL
SELECT cluster, policy, rule, result, message, severity, category, kind, namespace, name,
       api_version, workload_kind, workload_name, dormant,
       policy_kind, generation, action, properties
FROM v_findings WHERE resolved_at IS NULL;
CREATE VIEW v_policy_reports AS
SELECT c.name AS cluster, o.kind, o.namespace, o.name,
       o.pass_count AS "pass", o.fail_count AS "fail", o.warn_count AS "warn",
       o.error_count AS "error", o.skip_count AS "skip",
       o.api_version, o.uid, o.workload_kind, o.workload_name, o.dormant
FROM objects o JOIN clusters c ON c.id = o.cluster_id
WHERE o.pass_count + o.fail_count + o.warn_count + o.error_count + o.skip_count > 0;
CREATE VIEW v_changes AS
SELECT h.plan_id AS "plan", c.name AS cluster, h.kind, h.namespace, h.name, h.status, h.applied_at,
       h.reason, h.api_version, h.diff, r.started_at AS planned_at, h.undone_at
FROM changes h JOIN runs r ON r.id = h.plan_id JOIN clusters c ON c.id = r.cluster_id;
CREATE VIEW v_policies AS
SELECT name, kind, generation, ready, namespace, message, origin, cluster, created_at
FROM documents WHERE role = 'policy';
CREATE VIEW v_health AS
SELECT c.name AS cluster, h.kind, h.namespace, h.name, h.status, h.message, h.api_version, h.since
FROM health h JOIN clusters c ON c.id = h.cluster_id;
CREATE VIEW v_tallies AS
SELECT t.run_id AS run, c.name AS cluster, r.finished_at, r.status, t.result, t.severity, t."count"
FROM tallies t JOIN runs r ON r.id = t.run_id JOIN clusters c ON c.id = r.cluster_id;
CREATE VIEW v_clusters AS
SELECT c.name AS cluster, c.live,
       CASE WHEN count(g.lane) = 0 THEN NULL
            WHEN min(g.status) = max(g.status) THEN min(g.status)
            ELSE 'partial' END AS status,
       max(g.run_id) AS last_run,
       max(g.finished_at) AS scanned_at,
       CASE WHEN count(g.complete_at) = count(*) THEN min(g.complete_at) END AS complete_at,
       min(g.stale_at) AS stale_at
FROM clusters c
LEFT JOIN coverage g ON g.cluster_id = c.id
 AND (g.stored OR NOT EXISTS (SELECT 1 FROM coverage s WHERE s.cluster_id = c.id AND s.stored))
GROUP BY c.id, c.name, c.live;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('clusters',2);
INSERT INTO "sqlite_sequence" VALUES('runs',7);
INSERT INTO "sqlite_sequence" VALUES('work',20);
INSERT INTO "sqlite_sequence" VALUES('listings',40);
INSERT INTO "sqlite_sequence" VALUES('chunks',4);
INSERT INTO "sqlite_sequence" VALUES('changes',6);
COMMIT;
