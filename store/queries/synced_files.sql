-- name: all
SELECT name, memory_id, blob, digest, root FROM synced_files WHERE project_id = :project_id;

-- name: put
INSERT INTO synced_files (project_id, name, memory_id, blob, digest, root)
VALUES (:project_id, :name, :memory_id, :blob, :digest, :root)
ON CONFLICT (project_id, name) DO UPDATE SET
    memory_id = excluded.memory_id, blob = excluded.blob, digest = excluded.digest,
    root = excluded.root;
