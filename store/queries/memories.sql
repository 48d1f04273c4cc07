-- name: add
-- Store a proposal. Only `set_state` confirms.
INSERT INTO memories (id, project_id, person, state, title, content, author, created_at, revision)
VALUES (:id, :project_id, :person, 'pending', :title, :content, :author, :now, :revision);

-- name: same_content
-- A confirmed entry with this text that covers the scope (empty for all projects), or a proposal
-- that is the same in every part: `add` confirms what this finds, and the person has not seen it.
SELECT * FROM memories
WHERE content = :content AND (
    (state = 'confirmed' AND (project_id = :project_id OR project_id IS NULL))
    OR (state = 'pending' AND coalesce(project_id, '') = :project_id AND coalesce(title, '') = :title))
ORDER BY state;

-- name: set_state
-- Confirm, discard, pin or unpin.
UPDATE memories SET state = :state, pinned = :pinned, confirmed_at = :confirmed_at, revision = :revision
WHERE id = :id;

-- name: by_prefix
-- Entries of any project whose id begins like this; two are enough to show ambiguity.
SELECT * FROM memories WHERE id >= :prefix AND id < :prefix || 'g' LIMIT 2;

-- name: confirmed
-- One entry, if it is confirmed and applies to the project.
SELECT * FROM memories
WHERE id = :id AND state = 'confirmed' AND (project_id = :project_id OR project_id IS NULL);

-- name: in_state
-- The entries that apply to a project: pinned first, then newest first.
SELECT * FROM memories
WHERE state = :state AND (project_id = :project_id OR project_id IS NULL)
ORDER BY pinned DESC, coalesce(confirmed_at, created_at) DESC, revision DESC LIMIT :limit;

-- name: count
-- How many entries in a state apply to a project.
SELECT count(*) AS total FROM memories
WHERE state = :state AND (project_id = :project_id OR project_id IS NULL);

-- name: revision
-- The newest change to any entry.
SELECT coalesce(max(revision), 0) AS revision FROM memories;

-- name: changed_since
-- What the search index has yet to apply.
SELECT * FROM memories WHERE revision > :revision LIMIT :limit;
