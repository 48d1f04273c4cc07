-- name: add
-- Append to the log.
INSERT INTO events (project_id, kind, agent_id, subject_id, detail, created_at)
VALUES (:project_id, :kind, :agent_id, :subject_id, :detail, :now) RETURNING seq;

-- name: newest
-- Where the log ends.
SELECT coalesce(max(seq), 0) AS seq FROM events;

-- name: news
-- What has happened in a project since an agent was last told.
SELECT DISTINCT kind, agent_id, subject_id FROM events
WHERE seq > :after AND (project_id = :project_id OR project_id IS NULL)
  AND kind IN (
      'agent.joined', 'agent.ended', 'agent.renamed', 'lease.taken', 'memory.confirmed',
      'memory.discarded', 'memory.restored', 'task.added', 'task.claimed', 'task.moved', 'task.freed', 'plan.saved',
      'decision.added');

-- name: recent
-- A project's newest events, of one agent if :agent is not empty.
SELECT e.seq, e.kind, a.name AS agent, e.subject_id, other.name AS other, e.detail, e.created_at
FROM events e
LEFT JOIN agents a ON a.id = e.agent_id
LEFT JOIN agents other ON other.id = e.subject_id
WHERE (e.project_id = :project_id OR e.project_id IS NULL) AND (:agent = '' OR a.name = :agent)
ORDER BY e.seq DESC LIMIT :limit;
