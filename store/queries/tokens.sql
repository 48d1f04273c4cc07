-- name: add
INSERT INTO tokens (id, name, role, digest, single_use, person, projects, created_at, expires_at)
VALUES (:id, :name, :role, :digest, :single_use, :person, :projects, :now, :expires_at)
ON CONFLICT DO NOTHING;

-- name: by_digest
SELECT * FROM tokens WHERE digest = :digest AND (expires_at IS NULL OR expires_at > :now);

-- name: in_force
SELECT * FROM tokens WHERE expires_at IS NULL OR expires_at > :now ORDER BY created_at, name;

-- name: remove
DELETE FROM tokens WHERE id = :id;

-- name: free_name
DELETE FROM tokens WHERE name = :name AND expires_at <= :now;
