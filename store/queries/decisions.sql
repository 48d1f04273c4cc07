-- name: add
INSERT INTO decisions (id, project_id, title, body, author, created_at)
VALUES (:id, :project_id, :title, :body, :author, :created_at);

-- name: by_prefix
SELECT * FROM decisions WHERE project_id = :project_id AND id >= :prefix AND id < :prefix || 'g';

-- name: newest
-- `total` counts the whole log.
SELECT *, count(*) OVER () AS total FROM decisions WHERE project_id = :project_id
ORDER BY created_at DESC, id LIMIT :limit;
