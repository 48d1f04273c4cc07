-- These run on a client, and so only on SQLite.

-- name: free_name
-- The hub's names prevail over those that this machine gave out by itself.
UPDATE agents SET name = substr(name, 1, 27) || '-' || upper(substr(id, 1, 4))
WHERE project_id = :project_id AND name = :name;

-- name: drop_leases
DELETE FROM leases WHERE agent_id = :agent_id AND project_id = :project_id;

-- name: put_lease
INSERT INTO leases (
    id, project_id, checkout_id, kind, path, path_key, agent_id, term, expires_at, ttl_ends_at,
    lapse_noted_at
)
SELECT :id, project_id, id, :kind, :path, :path_key, :agent_id, :term, :expires_at, :expires_at,
       :expires_at
FROM checkouts WHERE project_id = :project_id AND root = :root
ON CONFLICT (checkout_id, kind, path_key) DO UPDATE SET
    id = excluded.id, agent_id = excluded.agent_id, lender_id = NULL, term = excluded.term,
    expires_at = excluded.expires_at, ttl_ends_at = excluded.ttl_ends_at;

-- name: put_memory
INSERT INTO memories (
    id, project_id, person, state, title, content, vault, tags, pinned, author, created_at,
    confirmed_at, revision, copied, commands
) VALUES (
    :id, :project_id, :person, 'confirmed', :title, :content, :vault, :tags, :pinned, :author,
    :created_at, :confirmed_at, :revision, 1, :commands
)
ON CONFLICT (id) DO UPDATE SET
    state = 'confirmed', title = excluded.title, content = excluded.content, tags = excluded.tags,
    pinned = excluded.pinned, confirmed_at = excluded.confirmed_at, revision = excluded.revision,
    commands = excluded.commands
WHERE memories.project_id = excluded.project_id AND memories.sealed IS NULL;

-- name: withdraw_memory
-- A copy keeps none of its words. What this machine pushed stays whole, and can be restored.
UPDATE memories SET
    state = 'discarded', revision = :revision, title = CASE WHEN copied = 0 THEN title END,
    content = CASE WHEN copied = 0 THEN content ELSE '(withdrawn on the hub)' END
WHERE id = :id AND project_id = :project_id AND state = 'confirmed';

-- name: copies
SELECT id FROM memories WHERE project_id = :project_id AND copied = 1 AND state = 'confirmed';
