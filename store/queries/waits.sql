-- name: all
-- The queue, first comer first. An agent between turns could not use a file that was kept for it.
SELECT w.*, a.name, a.host, a.lineage,
       CASE WHEN w.blocking = 1 OR a.status = 'active' OR a.hooked_at IS NULL THEN 1 ELSE 0 END
       AS attentive
FROM waits w JOIN agents a ON a.id = w.agent_id
WHERE w.expires_at > :now AND a.status <> 'ended' ORDER BY w.seq;

-- name: add
-- Join the queue.
INSERT INTO waits (seq, project_id, agent_id, slots, scope, blocking, expires_at)
VALUES (:seq, :project_id, :agent_id, :slots, :scope, :blocking, :expires_at);

-- name: renew
-- Asking again keeps one's place.
UPDATE waits SET blocking = :blocking, expires_at = :expires_at WHERE seq = :seq;

-- name: save
-- Store how an offer stands.
UPDATE waits SET offered_at = :offered_at, told = :told WHERE seq = :seq;

-- name: remove
DELETE FROM waits WHERE seq = :seq;

-- name: tidy
-- Drop what has lapsed, and the waits of an agent that has ended.
DELETE FROM waits WHERE expires_at <= :now OR agent_id = :ended_id;

-- name: root
-- Where a checkout is.
SELECT root FROM checkouts WHERE id = :checkout_id;
