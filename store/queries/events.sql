-- name: add
-- Append to the log.
INSERT INTO events (project_id, kind, agent_id, subject_id, detail, created_at, private_to)
VALUES (:project_id, :kind, :agent_id, :subject_id, :detail, :now, :private_to);

-- name: newest
-- Where the log ends.
SELECT coalesce(max(seq), 0) AS seq FROM events;

-- name: news
-- What has happened in a project since an agent was last told.
SELECT kind, agent_id, subject_id FROM events
WHERE project_id = :project_id AND seq > :after AND kind IN (
    'agent.joined', 'agent.ended', 'agent.renamed', 'memory.confirmed', 'memory.discarded',
    'memory.restored', 'task.added', 'task.claimed', 'task.moved', 'task.freed', 'plan.saved',
    'decision.added')
UNION SELECT kind, agent_id, subject_id FROM events
WHERE project_id IS NULL AND seq > :after AND private_to = :viewer AND kind IN (
    'agent.joined', 'agent.ended', 'agent.renamed', 'memory.confirmed', 'memory.discarded',
    'memory.restored', 'task.added', 'task.claimed', 'task.moved', 'task.freed', 'plan.saved',
    'decision.added');

-- name: before
-- A project's events, newest first. Each half stops at its limit, however long the log is.
SELECT * FROM (
    SELECT * FROM (
        SELECT * FROM named_events WHERE project_id = :project_id AND seq < :seq
        ORDER BY seq DESC LIMIT :limit) AS own
    UNION ALL SELECT * FROM (
        SELECT * FROM named_events WHERE project_id IS NULL AND private_to = :viewer AND seq < :seq
        ORDER BY seq DESC LIMIT :limit) AS shared
) AS both_halves ORDER BY seq DESC LIMIT :limit;

-- name: after
-- A project's events, oldest first.
SELECT * FROM (
    SELECT * FROM (
        SELECT * FROM named_events WHERE project_id = :project_id AND seq > :seq
        ORDER BY seq LIMIT :limit) AS own
    UNION ALL SELECT * FROM (
        SELECT * FROM named_events WHERE project_id IS NULL AND private_to = :viewer AND seq > :seq
        ORDER BY seq LIMIT :limit) AS shared
) AS both_halves ORDER BY seq LIMIT :limit;

-- name: of_agent_before
SELECT * FROM named_events WHERE agent_id = :agent_id AND seq < :seq
  AND coalesce(private_to, :viewer) = :viewer ORDER BY seq DESC LIMIT :limit;

-- name: anywhere_after
SELECT * FROM named_events WHERE seq > :seq ORDER BY seq LIMIT :limit;

-- name: trouble
-- A project's newest denials, trespasses, losses and rescues.
SELECT * FROM named_events
WHERE project_id = :project_id
  AND kind IN (
    'edit.denied', 'edit.trespassed', 'work.protected', 'change.lost', 'change.restored',
    'change.dismissed')
ORDER BY seq DESC LIMIT :limit;

-- name: of_memory
-- What changed the confirmed memory of a project, newest first.
SELECT * FROM named_events
WHERE kind IN ('memory.confirmed', 'memory.discarded', 'memory.restored') AND seq < :seq
  AND coalesce(project_id, :project_id) = :project_id AND coalesce(detail, '') <> 'unconfirmed'
  AND coalesce(private_to, :viewer) = :viewer
ORDER BY seq DESC LIMIT :limit;

-- name: pruned
SELECT pruned_seq AS seq FROM store;

-- name: last_before
-- The newest event from before a time.
SELECT seq FROM events WHERE created_at < :at ORDER BY seq DESC LIMIT 1;
