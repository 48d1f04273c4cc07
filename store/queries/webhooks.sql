-- name: add
INSERT INTO webhooks (id, project_id, url, format, topics, told_seq, created_at)
VALUES (:id, :project_id, :url, :format, :topics, :told_seq, :now);

-- name: all
SELECT * FROM webhooks ORDER BY created_at;

-- name: remove
DELETE FROM webhooks WHERE id = :id;

-- name: advance
-- Of several hubs that found the same news, the one whose update counts sends it.
UPDATE webhooks SET told_seq = :seq WHERE id = :id AND told_seq = :told_seq;

-- name: note_outcome
UPDATE webhooks SET outcome = :outcome WHERE id = :id;
