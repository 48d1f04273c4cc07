-- name: add
-- Queue a notice. One on a topic that was already told is queued again only if it may :repeat.
INSERT INTO notices (agent_id, topic, body, created_at) VALUES (:agent_id, :topic, :body, :now)
ON CONFLICT (agent_id, topic) DO UPDATE SET
    body = excluded.body, created_at = excluded.created_at, delivered_at = NULL
WHERE :repeat = 1;

-- name: waiting
-- What an agent has not been told yet.
SELECT topic, body FROM notices WHERE agent_id = :agent_id AND delivered_at IS NULL
ORDER BY created_at, topic;

-- name: delivered
-- The row stays, so that the topic is told once.
UPDATE notices SET delivered_at = :now WHERE agent_id = :agent_id AND topic = :topic;

-- name: clear
-- Drop what an ended agent has been told. The rest waits, in case its session is resumed.
DELETE FROM notices WHERE agent_id = :agent_id AND delivered_at IS NOT NULL;

-- name: drop
-- So that a topic which is told once can be told again.
DELETE FROM notices WHERE agent_id = :agent_id AND topic = :topic;
