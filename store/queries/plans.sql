-- name: put
-- Add a plan, or store its changes.
INSERT INTO plans (id, project_id, title, body, status, author, created_at, updated_at)
VALUES (:id, :project_id, :title, :body, :status, :author, :created_at, :updated_at)
ON CONFLICT (id) DO UPDATE SET
    title = excluded.title, body = excluded.body, status = excluded.status,
    author = excluded.author, updated_at = excluded.updated_at;

-- name: by_prefix
SELECT * FROM plans WHERE project_id = :project_id AND id >= :prefix AND id < :prefix || 'g';

-- name: in_project
-- The active plan, then the others from the newest.
SELECT * FROM plans WHERE project_id = :project_id
ORDER BY CASE status WHEN 'active' THEN 0 ELSE 1 END, updated_at DESC;

-- name: active
-- Projects that were merged may have brought one each.
SELECT * FROM plans WHERE project_id = :project_id AND status = 'active' ORDER BY updated_at DESC;
