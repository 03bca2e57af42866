UPDATE runs SET options = '{"retrofit": true}' WHERE retrofit;
UPDATE runs SET options = '{"scheduled_only": true, "is_configured": true}'
WHERE "trigger" <> 'command';
UPDATE runs SET plan_id = id WHERE id IN (SELECT id FROM plans);
UPDATE runs SET plan_id = (SELECT max(subject) FROM work WHERE run_id = runs.id)
WHERE action IN ('apply', 'undo');

-- A command that was under way holds a lease from now on.
INSERT INTO work (run_id, step, subject, attempts, leased_until, announced_at, problem, holder)
SELECT id, 'local', 0, 1, alive_at, alive_at, '', process
FROM runs WHERE status = 'running' AND "trigger" = 'command';
UPDATE listings SET unjudged = (
    SELECT count(*) FROM work JOIN chunks ON chunks.id = work.subject
    WHERE work.step = 'judge' AND chunks.listing_id = listings.id
)
WHERE (objects IS NOT NULL OR problem <> '')
  AND id NOT IN (SELECT subject FROM work WHERE step = 'list');

INSERT INTO remarks (run_id, digest, job_key, is_gap, message)
SELECT run_id, job_key, job_key, true, problem FROM jobs WHERE problem <> '';
UPDATE jobs SET finished_at = (SELECT finished_at FROM runs WHERE id = run_id);

UPDATE plans SET remediation = 'plan' WHERE id IN (SELECT id FROM runs WHERE "trigger" <> 'command');
UPDATE changes SET is_partial = true WHERE reason LIKE 'written only in part%';
UPDATE changes SET restarts = true WHERE CAST(warnings AS TEXT) LIKE '%"it restarts%';
UPDATE documents SET state = 'not ready' WHERE NOT ready
