-- name: add
-- Store a proposal. Only `save` confirms.
INSERT INTO memories (
    id, project_id, person, state, title, content, vault, tags, client_id, supersedes, author,
    created_at, revision, sealed, private_to, commands, source
) VALUES (
    :id, :project_id, :person, 'pending', :title, :content, :vault, :tags, :client_id, :supersedes,
    :author, :created_at, :revision, :sealed, :private_to, :commands, :source
);

-- name: save
-- Words that were decrypted in order to be shown can never come back here as plain text.
UPDATE memories SET
    title = CASE WHEN sealed IS NULL THEN CAST(:title AS TEXT) END,
    content = CASE WHEN sealed IS NULL THEN :content ELSE '' END,
    tags = CASE WHEN sealed IS NULL THEN :tags ELSE '[]' END,
    commands = :commands, vault = :vault, edited_at = :edited_at, state = :state, pinned = :pinned,
    confirmed_at = :confirmed_at, superseded_by = :superseded_by, stale = :stale,
    forgotten_by = :forgotten_by, revision = :revision
WHERE id = :id;

-- name: set_stale
-- No search depends on this, so the revision stays.
UPDATE memories SET stale = :stale
WHERE id = :id AND project_id = :project_id AND coalesce(stale, '') <> coalesce(:stale, '');

-- name: remove
DELETE FROM memories WHERE id = :id;

-- name: twins
-- Entries with this text or this client's id that cover the scope, which is empty for all projects.
SELECT * FROM memories
WHERE substr(content, 1, 80) = substr(:content, 1, 80) AND content = :content
  AND state <> 'discarded' AND coalesce(project_id, :project_id) = :project_id
  AND coalesce(private_to, :viewer) = :viewer
UNION
SELECT * FROM memories
WHERE client_id = :client_id AND coalesce(project_id, :project_id) = :project_id
  AND coalesce(private_to, :viewer) = :viewer
ORDER BY state;

-- name: copies
-- Entries of one scope with the same text, in any state.
SELECT * FROM memories
WHERE substr(content, 1, 80) = substr(:content, 1, 80) AND content = :content
  AND coalesce(project_id, '') = coalesce(:project_id, '')
  AND coalesce(private_to, :viewer) = :viewer;

-- name: replaced_by
SELECT * FROM memories WHERE superseded_by = :id AND state = 'discarded';

-- name: on_commands
SELECT id, commands FROM memories WHERE commands <> '[]' AND state = 'confirmed';

-- name: by_id
SELECT * FROM memories WHERE id = :id;

-- name: by_prefix
-- Entries of any project whose id begins like this; two are enough to show ambiguity.
SELECT * FROM memories WHERE id >= :prefix AND id < :prefix || 'zz'
  AND coalesce(private_to, :viewer) = :viewer ORDER BY id LIMIT 2;

-- name: in_state
-- The entries that apply to a project: pinned first, then newest first.
SELECT * FROM memories
WHERE state = :state AND (project_id = :project_id OR (project_id IS NULL AND private_to = :viewer))
  AND (sealed IS NULL OR :with_sealed = 1)
ORDER BY pinned DESC, confirmed_at DESC NULLS LAST, revision DESC LIMIT :limit;

-- name: for_review
-- What waits for the person, oldest first: proposals, what agents forgot, and what may be stale.
SELECT * FROM memories
WHERE (project_id = :project_id OR (project_id IS NULL AND private_to = :viewer))
  AND (state = 'pending' OR forgotten_by IS NOT NULL OR (state = 'confirmed' AND stale IS NOT NULL))
ORDER BY created_at, revision;

-- name: count
-- How many entries in a state apply to a project.
SELECT count(*) AS total FROM memories
WHERE state = :state AND (project_id = :project_id OR (project_id IS NULL AND private_to = :viewer));

-- name: count_sealed
SELECT count(*) AS total FROM memories
WHERE sealed IS NOT NULL AND state = 'confirmed' AND (project_id = :project_id OR (project_id IS NULL AND private_to = :viewer));

-- name: any_confirmed
SELECT 1 AS found FROM memories
WHERE state = 'confirmed' AND (project_id = :project_id OR (project_id IS NULL AND private_to = :viewer)) LIMIT 1;

-- name: revisions
-- The newest change to a project's entries, and to those for all projects.
SELECT coalesce(max(revision), 0) AS revision FROM memories WHERE project_id = :project_id
UNION ALL SELECT coalesce(max(revision), 0) FROM memories
WHERE project_id IS NULL AND private_to = :viewer;

-- name: changed_since
-- A page of what a project's search index has yet to apply.
SELECT * FROM memories
WHERE revision >= :revision AND (revision > :revision OR id > :id)
  AND coalesce(project_id, :project_id) = :project_id AND coalesce(private_to, :viewer) = :viewer
ORDER BY revision, id LIMIT :limit;

-- name: tie
INSERT INTO memory_paths (memory_id, kind, path, path_key, sketch)
VALUES (:memory_id, :kind, :path, :path_key, :sketch) ON CONFLICT DO NOTHING;

-- name: untie
DELETE FROM memory_paths WHERE memory_id = :id;

-- name: ties
SELECT p.*, m.stale, m.project_id FROM memory_paths p JOIN memories m ON m.id = p.memory_id
WHERE p.memory_id = :id ORDER BY p.path;

-- name: confirmed_ties
-- The paths of a project's confirmed entries.
SELECT p.*, m.stale FROM memory_paths p JOIN memories m ON m.id = p.memory_id
WHERE m.state = 'confirmed' AND m.project_id = :project_id ORDER BY p.memory_id, p.path;
