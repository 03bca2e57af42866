CREATE VIEW v_runs AS
SELECT r.id, c.name AS cluster, r.status, r.started_at, r.finished_at,
       r.action, r."trigger" AS started_by, r.namespace, r.plan_id AS "plan"
FROM runs r JOIN clusters c ON c.id = r.cluster_id;

CREATE VIEW v_findings AS
SELECT c.name AS cluster,
       CASE WHEN p.namespace = '' THEN p.name ELSE p.namespace || '/' || p.name END AS policy,
       v.rule, v.result, v.message, p.severity, p.category, o.kind, o.namespace, o.name,
       o.api_version, o.workload_kind, o.workload_name, o.dormant,
       p.kind AS policy_kind, p.generation, p.action, v.properties,
       f.first_seen, f.resolved_at, f.resolution, f.first_run, f.resolved_run,
       coalesce(w.owner, '') AS owner
FROM findings f
JOIN clusters c ON c.id = f.cluster_id
JOIN objects o ON o."key" = f.object_key
JOIN verdicts v ON v.id = f.verdict_id
JOIN revisions p ON p.id = v.revision_id
LEFT JOIN ownership w ON w."key" = o."key";

CREATE VIEW v_results AS
SELECT c.name AS cluster,
       CASE WHEN p.namespace = '' THEN p.name ELSE p.namespace || '/' || p.name END AS policy,
       v.rule, v.result, v.message, p.severity, p.category, o.kind, o.namespace, o.name,
       o.api_version, o.workload_kind, o.workload_name, o.dormant,
       p.kind AS policy_kind, p.generation, p.action, v.properties, coalesce(w.owner, '') AS owner
FROM objects o
JOIN clusters c ON c.id = o.cluster_id
JOIN set_members m ON m.set_id = o.set_id
JOIN verdicts v ON v.id = m.verdict_id
JOIN revisions p ON p.id = v.revision_id
LEFT JOIN ownership w ON w."key" = o."key"
UNION ALL
SELECT cluster, policy, rule, result, message, severity, category, kind, namespace, name,
       api_version, workload_kind, workload_name, dormant,
       policy_kind, generation, action, properties, owner
FROM v_findings WHERE resolved_at IS NULL;

CREATE VIEW v_policy_reports AS
SELECT c.name AS cluster, o.kind, o.namespace, o.name,
       o.pass_count AS "pass", o.fail_count AS "fail", o.warn_count AS "warn",
       o.error_count AS "error", o.skip_count AS "skip",
       o.api_version, o.uid, o.workload_kind, o.workload_name, o.dormant, coalesce(w.owner, '') AS owner
FROM objects o JOIN clusters c ON c.id = o.cluster_id
LEFT JOIN ownership w ON w."key" = o."key"
WHERE o.pass_count + o.fail_count + o.warn_count + o.error_count + o.skip_count > 0;

CREATE VIEW v_health AS
SELECT c.name AS cluster, h.kind, h.namespace, h.name, h.status, h.message, h.api_version, h.since,
       coalesce(w.owner, '') AS owner
FROM health h JOIN clusters c ON c.id = h.cluster_id
LEFT JOIN ownership w ON w."key" = h."key";

CREATE VIEW v_problems AS
SELECT c.name AS cluster, p.namespace, p.workload_group, p.workload_kind, p.workload_name,
       p.policy, p.rule,
       CASE p.rank WHEN 0 THEN 'critical' WHEN 1 THEN 'high' WHEN 2 THEN 'medium'
                   WHEN 3 THEN 'low' WHEN 4 THEN 'info' ELSE '' END AS severity,
       p.state, p.owners AS owner, p.first_seen, p.is_reopened AS reopened, p.opened_at,
       p.resolved_at, p.resolution
FROM problems p JOIN clusters c ON c.id = p.cluster_id;

-- A cluster is as fresh and as complete as the worst of its policies. Where stored policies have
-- run, scans with policy files from the command line do not count.
CREATE VIEW v_clusters AS
SELECT c.name AS cluster, c.live,
       CASE WHEN count(g.job_key) = 0 THEN NULL
            WHEN min(g.status) = max(g.status) THEN min(g.status)
            ELSE 'partial' END AS status,
       max(g.run_id) AS last_run,
       max(g.finished_at) AS scanned_at,
       CASE WHEN count(g.complete_at) = count(*) THEN min(g.complete_at) END AS complete_at,
       min(g.stale_at) AS stale_at,
       f.refreshed_at, coalesce(f.problem, '') AS refresh_problem
FROM clusters c
LEFT JOIN refreshes f ON f.cluster_id = c.id
LEFT JOIN coverage g ON g.cluster_id = c.id
 AND (g.stored OR NOT EXISTS (SELECT 1 FROM coverage s WHERE s.cluster_id = c.id AND s.stored))
GROUP BY c.id, c.name, c.live, f.refreshed_at, f.problem;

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
       h.action, CAST(h.holds AS TEXT) AS holds, coalesce(w.owner, '') AS owner
FROM changes h JOIN runs r ON r.id = h.plan_id JOIN clusters c ON c.id = r.cluster_id
LEFT JOIN ownership w ON w."key" = h.object_key;

CREATE VIEW v_publishing AS
SELECT c.name AS cluster, p.format,
       (SELECT count(*) FROM published_reports r WHERE r.cluster_id = c.id) AS reports,
       coalesce(q.pending, 0) AS pending, coalesce(q.failed, 0) AS failed, p.problem,
       coalesce(q.failure, '') AS failure, p.reconciled_at
FROM publications p JOIN clusters c ON c.id = p.cluster_id
LEFT JOIN (
    SELECT cluster_id, count(*) AS pending, count(nullif(problem, '')) AS failed,
           max(problem) AS failure
    FROM pending_reports GROUP BY cluster_id
) q ON q.cluster_id = c.id;

CREATE VIEW v_policies AS
SELECT name, kind, generation, ready, namespace, message, origin, cluster, created_at, state
FROM documents WHERE role IN ('policy', 'unread');

-- A result's properties have the names of its exceptions, and its message their namespaces too.
-- `replace` tells whether one text has another in it, alike in both databases.
CREATE VIEW v_waivers AS
SELECT x.id AS exception_id, x.namespace AS exception_namespace, x.name AS exception, x.reason,
       x.expires_at, c.name AS cluster, v.policy, v.rule, o.kind, o.namespace, o.name,
       o.api_version, o.workload_kind, o.workload_name
FROM (SELECT v.id, v.rule, v.message || ',' AS message, replace(v.properties, '"', ',') AS names,
             CASE WHEN p.namespace = '' THEN p.name ELSE p.namespace || '/' || p.name END AS policy,
             p.stored
      FROM verdicts v JOIN revisions p ON p.id = v.revision_id
      WHERE v.properties LIKE '%"exceptions"_"%'
        AND v.properties NOT LIKE '%"wouldFail"_"false"%') v
JOIN exceptions x ON replace(v.names, ',' || x.name || ',', '') <> v.names
 AND replace(',' || x.policies || ',', ',' || v.policy || ',', '') <> ',' || x.policies || ','
 AND (replace(v.message, ' ' || x.namespace || '/' || x.name || ',', '') <> v.message
      OR v.message NOT LIKE '%due to policy exception%')
 AND (x.document_id IS NOT NULL OR NOT v.stored)
JOIN set_members m ON m.verdict_id = v.id
JOIN objects o ON o.set_id = m.set_id
JOIN clusters c ON c.id = o.cluster_id AND x.cluster IN ('', c.name);

CREATE VIEW v_exceptions AS
SELECT x.id, x.namespace, x.name, x.cluster, x.origin, x.policies, x.reason, x.expires_at,
       coalesce(w.results, 0) AS waived,
       CASE WHEN x.is_ignored THEN 'ignored'
            WHEN x.expires_at <= CURRENT_TIMESTAMP THEN 'expired'
            WHEN w.results > 0 THEN 'in use'
            WHEN x.is_dangling THEN 'unused'
            WHEN x.shows_use AND 1 = (
                SELECT min(CASE WHEN g.complete_at >= x.changed_at THEN 1 ELSE 0 END)
                FROM coverage g JOIN clusters c ON c.id = g.cluster_id
                WHERE x.cluster IN ('', c.name) AND g.stored = (x.document_id IS NOT NULL)
                  AND replace(',' || x.policies || ',', ',' || g.policy || ',', '')
                      <> ',' || x.policies || ','
            ) THEN 'unused'
            ELSE 'not known' END AS state
FROM exceptions x
LEFT JOIN (SELECT exception_id, count(*) AS results FROM v_waivers GROUP BY exception_id) w
  ON w.exception_id = x.id
