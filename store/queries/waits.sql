-- name: queue
-- First comer first. Unless :all, only the files that bear on a path or an agent: while each wait is
-- for one file, no other can matter. An idle agent that cannot be woken could not use a kept file.
SELECT w.*, a.name, a.host, a.lineage,
       CASE WHEN w.blocking = 1 OR a.status = 'active' OR a.hooked_at IS NULL
                 OR (a.can_wake = 1 AND a.wakes < :max_wakes) THEN 1 ELSE 0 END AS attentive
FROM waits w JOIN agents a ON a.id = w.agent_id
WHERE w.expires_at > :now AND a.status <> 'ended' AND (
    :all = 1 OR w.only_file = :path_key
    OR w.only_file IN (SELECT only_file FROM waits WHERE agent_id = :agent_id
                       UNION ALL SELECT path_key FROM leases WHERE agent_id = :agent_id)
    OR EXISTS (SELECT 1 FROM waits WHERE only_file IS NULL AND expires_at > :now
               UNION ALL SELECT 1 FROM leases WHERE agent_id = :agent_id AND kind <> 'file'))
ORDER BY w.seq;

-- name: any
SELECT 1 AS found FROM waits WHERE expires_at > :now LIMIT 1;

-- name: add
-- Join the queue.
INSERT INTO waits (seq, project_id, agent_id, slots, only_file, scope, blocking, expires_at)
VALUES (:seq, :project_id, :agent_id, :slots, :only_file, :scope, :blocking, :expires_at);

-- name: of_agent
SELECT seq FROM waits WHERE agent_id = :agent_id AND expires_at > :now ORDER BY seq;

-- name: renew
-- Asking again keeps one's place.
UPDATE waits SET blocking = :blocking, expires_at = :expires_at WHERE seq = :seq;

-- name: save
-- Store how an offer stands, unless its agent was told of it since the row was read.
UPDATE waits SET offered_at = :offered_at, told = :told WHERE seq = :seq AND told = :was_told;

-- name: remove
DELETE FROM waits WHERE seq = :seq;

-- name: tidy
-- Drop what has lapsed, and the waits of an agent that has ended.
DELETE FROM waits WHERE expires_at <= :now OR agent_id = :ended_id;

-- name: unmet
SELECT seq FROM waits WHERE agent_id = :agent_id AND expires_at > :now AND told = 0 LIMIT 1;
