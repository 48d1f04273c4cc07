-- name: near_file
-- Ties that could cover a file, of confirmed entries that an agent's context does not hold.
SELECT p.memory_id, p.kind, p.path_key FROM (
    SELECT * FROM memory_paths WHERE kind = 'file' AND path_key = :path_key
    UNION ALL SELECT * FROM memory_paths WHERE kind IN ('folder', 'glob')
) AS p CROSS JOIN memories m
WHERE m.id = p.memory_id AND m.state = 'confirmed' AND m.project_id = :project_id AND NOT EXISTS (
    SELECT 1 FROM recollections r
    WHERE r.agent_id = :agent_id AND r.shown IN (0, 1, 2) AND r.memory_id = p.memory_id);

-- name: make_due
-- Unless the context holds it already.
INSERT INTO recollections (agent_id, memory_id, shown)
SELECT CAST(:agent_id AS TEXT), id, 0 FROM memories WHERE id = :memory_id AND NOT EXISTS (
    SELECT 1 FROM recollections
    WHERE agent_id = :agent_id AND shown IN (1, 2) AND memory_id = :memory_id)
ON CONFLICT DO NOTHING;

-- name: due
SELECT r.memory_id FROM recollections r CROSS JOIN memories m
WHERE r.agent_id = :agent_id AND r.shown = 0 AND m.id = r.memory_id AND m.state = 'confirmed'
ORDER BY m.pinned DESC, m.confirmed_at DESC;

-- name: drop
DELETE FROM recollections WHERE agent_id = :agent_id AND shown IN (0, 1, 2) AND memory_id = :memory_id;

-- name: add_shown
-- `shown` is 1 if apiary told it, and 2 if the host did, from an instruction file.
INSERT INTO recollections (agent_id, memory_id, shown)
SELECT CAST(:agent_id AS TEXT), id, CAST(:shown AS INTEGER) FROM memories WHERE id = :memory_id;

-- name: forget_shown
-- A context that begins afresh holds nothing.
DELETE FROM recollections WHERE agent_id = :agent_id AND shown = :shown;

-- name: forget_all
DELETE FROM recollections WHERE agent_id = :agent_id AND shown IN (1, 2);

-- name: is_shown
SELECT 1 AS found FROM recollections
WHERE agent_id = :agent_id AND shown IN (1, 2) AND memory_id = :memory_id;

-- name: from_host
SELECT memory_id FROM recollections WHERE agent_id = :agent_id AND shown = 2;

-- name: outdate
-- Every context that holds a memory is due its new words.
UPDATE recollections SET shown = 0 WHERE memory_id = :memory_id;
