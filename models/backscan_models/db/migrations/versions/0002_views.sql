CREATE VIEW v_runs AS
SELECT r.id, c.name AS cluster, r.status, r.started_at, r.finished_at,
       r.action, r."trigger" AS started_by, r.namespace, r.plan_id AS "plan"
FROM runs r JOIN clusters c ON c.id = r.cluster_id;

CREATE VIEW v_gaps AS
SELECT run_id AS run, message FROM remarks WHERE is_gap
UNION SELECT run_id, problem FROM listings WHERE problem <> '';

CREATE VIEW v_jobs AS
SELECT j.run_id AS run, c.name AS cluster,
       CASE WHEN j.namespace = '' THEN j.name ELSE j.namespace || '/' || j.name END AS policy,
       j.kind AS policy_kind, j.action, j.generation, j.status, j.problem AS reason, j.finished_at
FROM jobs j JOIN runs r ON r.id = j.run_id JOIN clusters c ON c.id = r.cluster_id;

CREATE VIEW v_changes AS
SELECT h.plan_id AS "plan", c.name AS cluster, h.kind, h.namespace, h.name, h.status, h.applied_at,
       h.reason, h.api_version, h.diff, r.started_at AS planned_at, h.undone_at,
       h.action, CAST(h.holds AS TEXT) AS holds
FROM changes h JOIN runs r ON r.id = h.plan_id JOIN clusters c ON c.id = r.cluster_id;

CREATE VIEW v_policies AS
SELECT name, kind, generation, ready, namespace, message, origin, cluster, created_at, state
FROM documents WHERE role IN ('policy', 'unread')
