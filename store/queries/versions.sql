-- name: add
-- Record a version that is in the tree now.
INSERT INTO versions (
    checkout_id, path, agent_id, grade, before_state, after_state, head, status, checked, created_at
) VALUES (
    :checkout_id, :path, :agent_id, :grade, :before_state, :after_state, :head, 'open', :checked, :now
) RETURNING seq;

-- name: of_path
-- One file's newest versions.
SELECT v.*, a.name AS author FROM versions v LEFT JOIN agents a ON a.id = v.agent_id
WHERE v.checkout_id = :checkout_id AND v.path = :path ORDER BY v.seq DESC LIMIT :limit;

-- name: by_others
-- What agents other than this one and its ancestors wrote to a file, and is not gone.
SELECT * FROM versions
WHERE checkout_id = :checkout_id AND path = :path AND grade = 'observed'
  AND status IN ('open', 'committed') AND :lineage NOT LIKE '%/' || agent_id || '/%'
ORDER BY seq DESC LIMIT 100;

-- name: all
-- Every version in a checkout, newest first.
SELECT v.*, a.name AS author FROM versions v LEFT JOIN agents a ON a.id = v.agent_id
WHERE v.checkout_id = :checkout_id ORDER BY v.seq DESC;

-- name: open
-- The versions that are neither committed nor gone.
SELECT v.*, a.name AS author FROM versions v LEFT JOIN agents a ON a.id = v.agent_id
WHERE v.checkout_id = :checkout_id AND v.status = 'open' ORDER BY v.seq;

-- name: open_of_path
SELECT v.*, a.name AS author FROM versions v LEFT JOIN agents a ON a.id = v.agent_id
WHERE v.checkout_id = :checkout_id AND v.path = :path AND v.status = 'open' ORDER BY v.seq;

-- name: last_closed
-- Each author's last version of each file, if it is recent and no longer open.
SELECT v.*, a.name AS author FROM versions v JOIN agents a ON a.id = v.agent_id
WHERE v.checkout_id = :checkout_id AND v.status IN ('lost', 'committed') AND v.created_at > :since
  AND NOT EXISTS (
      SELECT 1 FROM versions later
      WHERE later.checkout_id = v.checkout_id AND later.path = v.path AND later.seq > v.seq
        AND later.agent_id = v.agent_id)
ORDER BY v.created_at DESC, v.seq DESC LIMIT 200;

-- name: busy_roots
-- The project's checkouts in which a live agent has changes, wherever that agent sits.
SELECT DISTINCT c.root, a.name FROM versions v
JOIN checkouts c ON c.id = v.checkout_id JOIN agents a ON a.id = v.agent_id
WHERE v.status = 'open' AND c.project_id = :project_id AND a.status <> 'ended';

-- name: close
-- Give an open version its verdict. Of two hooks that reach one, only the first tells anybody.
UPDATE versions SET status = :status, checked = :checked WHERE seq = :seq AND status = 'open';

-- name: still_lost
UPDATE versions SET checked = :checked WHERE seq = :seq AND status = 'lost';

-- name: set_status
-- Reopen a version, or mark it committed.
UPDATE versions SET status = :status, checked = :checked WHERE seq = :seq;

-- name: give
-- Hand a version to the agent that adopts it.
UPDATE versions SET agent_id = :agent_id, grade = 'observed' WHERE seq = :seq;

-- name: remove
-- Drop a guess that has been bettered.
DELETE FROM versions WHERE seq = :seq;

-- name: owner
-- What judging needs to know of an agent.
SELECT id, name, host, status, lineage, process, seen_at, parent_id FROM agents WHERE id = :id;

-- name: mid_turn
-- The agents that are at work in a checkout.
SELECT id FROM agents WHERE status <> 'ended' AND status = 'active' AND checkout_id = :checkout_id;

-- name: note_read
-- Record what an agent has seen of a file.
INSERT INTO file_reads (agent_id, checkout_id, path, state, seq, read_at)
VALUES (:agent_id, :checkout_id, :path, :state, (SELECT coalesce(max(seq), 0) FROM versions), :now)
ON CONFLICT (agent_id, checkout_id, path) DO UPDATE SET
    state = excluded.state, seq = excluded.seq, read_at = excluded.read_at;

-- name: last_read
-- What an agent last saw of a file.
SELECT state, seq FROM file_reads
WHERE agent_id = :agent_id AND checkout_id = :checkout_id AND path = :path;

-- name: add_object
-- Record who made a commit or a stash entry.
INSERT INTO git_objects (oid, agent_id, created_at) VALUES (:oid, :agent_id, :now)
ON CONFLICT DO NOTHING;

-- name: maker
-- Who made a commit or a stash entry.
SELECT agent_id FROM git_objects WHERE oid = :oid;

-- name: prune
-- Forget versions older than :before, unless an agent's change still rests on them.
DELETE FROM versions WHERE created_at < :before AND (status <> 'open' OR agent_id IS NULL);

-- name: prune_reads
DELETE FROM file_reads WHERE read_at < :before;

-- name: prune_objects
DELETE FROM git_objects WHERE created_at < :before;

-- name: states
-- The states that versions refer to, each with the newest version that does.
SELECT state, max(seq) AS seq FROM (
    SELECT after_state AS state, seq FROM versions
    UNION ALL SELECT before_state, seq FROM versions
) AS referred GROUP BY state ORDER BY seq DESC;
