-- name: add
INSERT INTO webhooks (id, project_id, url, format, topics, told_seq, created_at)
VALUES (:id, :project_id, :url, :format, :topics, :told_seq, :now);

-- name: all
SELECT * FROM webhooks ORDER BY created_at;

-- name: remove
DELETE FROM webhooks WHERE id = :id;

-- name: advance
UPDATE webhooks SET told_seq = :seq, outcome = coalesce(:outcome, outcome) WHERE id = :id;
