-- name: add
INSERT INTO vaults (id, name, wrapped_key, scrubbed, created_at)
VALUES (:id, :name, :wrapped_key, :scrubbed, :now);

-- name: all
SELECT * FROM vaults ORDER BY name;

-- name: rewrap
UPDATE vaults SET wrapped_key = :new, scrubbed = 0 WHERE id = :id AND wrapped_key = :old;

-- name: note_scrubbed
UPDATE vaults SET scrubbed = 1 WHERE id = :id AND wrapped_key = :wrapped_key;

-- name: labels
-- The vaults that entries in plain text name.
SELECT DISTINCT vault FROM memories WHERE sealed IS NULL;

-- name: plain_entries
SELECT * FROM memories WHERE vault = :vault AND sealed IS NULL;

-- name: seal
UPDATE memories SET
    vault = :vault, sealed = :sealed, title = NULL, content = '', tags = '[]', client_id = NULL,
    commands = '[]', source = NULL, stale = NULL, revision = :revision
WHERE id = :id;

-- name: sealed_entries
-- Those that apply to a project, newest first.
SELECT * FROM memories
WHERE sealed IS NOT NULL AND coalesce(project_id, :project_id) = :project_id
  AND coalesce(private_to, :viewer) = :viewer
ORDER BY created_at DESC, revision DESC;

-- name: sizes
SELECT vault, count(*) AS total FROM memories
WHERE sealed IS NOT NULL AND state <> 'discarded' GROUP BY vault;
