-- name: one
SELECT * FROM files WHERE checkout_id = :checkout_id AND path = :path;

-- name: dirty
-- Enough to tell which files have changed since they were seen.
SELECT path, head, base_state, state, signature, seen_at FROM files
WHERE checkout_id = :checkout_id AND is_dirty = 1;

-- name: dirty_one
SELECT path, head, base_state, state, signature, seen_at FROM files
WHERE checkout_id = :checkout_id AND path = :path AND is_dirty = 1;

-- name: signatures
SELECT path, signature FROM files WHERE checkout_id = :checkout_id AND is_dirty = 1;

-- name: count_dirty
SELECT count(*) AS count FROM files WHERE checkout_id = :checkout_id AND is_dirty = 1;

-- name: put
INSERT INTO files (
    checkout_id, path, is_dirty, head, base_state, state, step, signature, converts_line_ends,
    seen_at, blame
) VALUES (
    :checkout_id, :path, :is_dirty, :head, :base_state, :state, :step, :signature,
    :converts_line_ends, :seen_at, :blame
) ON CONFLICT (checkout_id, path) DO UPDATE SET
    is_dirty = excluded.is_dirty, head = excluded.head, base_state = excluded.base_state,
    state = excluded.state, step = excluded.step, signature = excluded.signature,
    converts_line_ends = excluded.converts_line_ends, seen_at = excluded.seen_at,
    blame = excluded.blame;

-- name: seen_again
UPDATE files SET signature = :signature, seen_at = :seen_at
WHERE checkout_id = :checkout_id AND path = :path;

-- name: read_all_again
UPDATE files SET signature = '' WHERE is_dirty = 1;

-- name: move
UPDATE files SET checkout_id = :new WHERE checkout_id = :old;

-- name: prune
DELETE FROM files WHERE is_dirty = 0 AND seen_at < :before;

-- name: note_read
-- Record what an agent has seen of a file.
INSERT INTO file_reads (agent_id, checkout_id, path, state, seq, read_at)
VALUES (:agent_id, :checkout_id, :path, :state, (SELECT coalesce(max(seq), 0) FROM steps), :now)
ON CONFLICT (agent_id, checkout_id, path) DO UPDATE SET
    state = excluded.state, seq = excluded.seq, read_at = excluded.read_at;

-- name: last_read
-- What an agent last saw of a file.
SELECT state, seq FROM file_reads
WHERE agent_id = :agent_id AND checkout_id = :checkout_id AND path = :path;

-- name: prune_reads
DELETE FROM file_reads WHERE read_at < :before;
