-- name: add
INSERT INTO steps (
    checkout_id, path, agent_id, grade, before_state, after_state, kind, cause, call_id, turn,
    created_at
) VALUES (
    :checkout_id, :path, :agent_id, :grade, :before_state, :after_state, :kind, :cause, :call_id,
    :turn, :now
) RETURNING seq;

-- name: leave_out_of_turn
-- It only followed a new commit, so an undo has nothing to take back.
UPDATE steps SET turn = NULL WHERE seq = :seq;

-- name: set_trace
UPDATE steps SET trace = :trace WHERE seq = :seq;

-- name: by_seq
SELECT s.*, a.name AS author FROM steps s LEFT JOIN agents a ON a.id = s.agent_id WHERE s.seq = :seq;

-- name: all
-- Every step in a checkout, newest first.
SELECT s.*, a.name AS author FROM steps s LEFT JOIN agents a ON a.id = s.agent_id
WHERE s.checkout_id = :checkout_id ORDER BY s.seq DESC;

-- name: of_path
-- One file's newest steps.
SELECT s.*, a.name AS author FROM steps s LEFT JOIN agents a ON a.id = s.agent_id
WHERE s.checkout_id = :checkout_id AND s.path = :path ORDER BY s.seq DESC LIMIT :limit;

-- name: moved_from
-- The file, if any, that was deleted with the very content which a step gave a new file.
SELECT gone.path FROM steps made JOIN steps gone ON gone.checkout_id = made.checkout_id
WHERE made.seq = :seq AND gone.path <> made.path AND gone.after_state = 'absent'
  AND gone.before_state = made.after_state
  AND abs(gone.created_at - made.created_at) < 600
LIMIT 1;

-- name: of_call
-- Whether a tool call has been credited with a step in this file.
SELECT seq FROM steps WHERE call_id = :call_id AND path = :path LIMIT 1;

-- name: all_of_call
SELECT seq, checkout_id, path FROM steps WHERE call_id = :call_id;

-- name: disown
-- The call never ran, so what changed while it waited was the person's.
UPDATE steps SET agent_id = NULL, grade = 'found', kind = 'outside', cause = '', turn = NULL
WHERE call_id = :call_id;

-- name: by_others_since
-- Who, other than this agent and its ancestors, was seen to write a file after a step.
SELECT agent_id FROM steps
WHERE checkout_id = :checkout_id AND path = :path AND seq > :after AND grade = 'observed'
  AND :lineage NOT LIKE '%/' || agent_id || '/%'
ORDER BY seq DESC LIMIT 100;

-- name: turns_of_family
-- The turns in which an agent or its subagents changed a file or made a commit, newest first.
SELECT turn FROM (
    SELECT s.turn FROM steps s JOIN agents a ON a.id = s.agent_id
    WHERE a.lineage LIKE :lineage || '%' AND s.turn IS NOT NULL AND s.undone_by IS NULL
    UNION SELECT o.turn FROM git_objects o JOIN agents a ON a.id = o.agent_id
    WHERE a.lineage LIKE :lineage || '%' AND o.turn IS NOT NULL
) AS turns ORDER BY turn DESC;

-- name: of_family_in_turn
SELECT s.*, a.name AS author FROM steps s JOIN agents a ON a.id = s.agent_id
WHERE a.lineage LIKE :lineage || '%' AND s.turn = :turn AND s.undone_by IS NULL ORDER BY s.seq;

-- name: turns_of_person
-- Each command with which the person had apiary write files in a project is a turn of theirs.
SELECT DISTINCT s.turn FROM steps s JOIN checkouts c ON c.id = s.checkout_id
WHERE s.agent_id IS NULL AND s.turn IS NOT NULL AND s.undone_by IS NULL
  AND c.project_id = :project_id
ORDER BY s.turn DESC;

-- name: of_person_in_turn
SELECT s.*, NULL AS author FROM steps s JOIN checkouts c ON c.id = s.checkout_id
WHERE s.agent_id IS NULL AND s.turn = :turn AND s.undone_by IS NULL AND c.project_id = :project_id
ORDER BY s.seq;

-- name: next_turn_of_person
SELECT coalesce(max(turn), 0) + 1 AS turn FROM steps WHERE agent_id IS NULL AND turn IS NOT NULL;

-- name: last_author
-- The agent that last changed a file in a checkout, in a turn that has not been undone.
SELECT agent_id FROM steps
WHERE checkout_id = :checkout_id AND agent_id IS NOT NULL AND turn IS NOT NULL AND undone_by IS NULL
ORDER BY seq DESC LIMIT 1;

-- name: mark_undone
UPDATE steps SET undone_by = :by WHERE seq = :seq;

-- name: mark_redone
UPDATE steps SET undone_by = NULL WHERE undone_by = :by;

-- name: undone
SELECT seq FROM steps WHERE checkout_id = :checkout_id AND path = :path AND undone_by IS NOT NULL;

-- name: to_upgrade
-- Versions from before the journal that were still uncommitted or lost, oldest first.
SELECT * FROM steps WHERE checkout_id = :checkout_id AND status IN ('open', 'lost') ORDER BY seq;

-- name: mark_upgraded
UPDATE steps SET status = NULL WHERE seq = :seq AND status IS NOT NULL;

-- name: was_told_as_lost
-- Whether an old version's loss was told of, and not dismissed. Otherwise its author removed it.
SELECT 1 FROM events
WHERE kind = 'change.lost' AND agent_id = :agent_id AND detail = :path AND created_at >= :created_at
  AND NOT EXISTS (
      SELECT 1 FROM events WHERE kind = 'change.dismissed' AND detail = :path
        AND created_at >= :created_at)
LIMIT 1;

-- name: move
UPDATE steps SET checkout_id = :new WHERE checkout_id = :old;

-- name: prune
-- A version is as old as the step that replaced it, and stays while a removal or a file names it.
DELETE FROM steps WHERE created_at < :before AND coalesce(status, '') NOT IN ('open', 'lost')
  AND seq NOT IN (
      SELECT step FROM removals UNION SELECT version FROM removals
      UNION SELECT step FROM files WHERE is_dirty = 1)
  AND NOT EXISTS (
      SELECT 1 FROM steps later
      WHERE later.checkout_id = steps.checkout_id AND later.path = steps.path
        AND later.seq > steps.seq AND later.before_state = steps.after_state
        AND later.created_at >= :before);

-- name: states
-- The states that the journal names, newest first. Those of need 0 are uncommitted, and 1 lost.
SELECT state, checkout_id, path, need FROM (
    SELECT state, checkout_id, path, 0 AS need, step AS seq FROM files WHERE is_dirty = 1
    UNION ALL SELECT base_state, checkout_id, path, 0, step FROM files WHERE is_dirty = 1
    UNION ALL SELECT before_state, checkout_id, path, 0, seq FROM steps WHERE status = 'open'
    UNION ALL SELECT after_state, checkout_id, path, 0, seq FROM steps WHERE status = 'open'
    UNION ALL SELECT before_state, checkout_id, path,
        CASE WHEN status = 'lost' AND returned_by IS NULL THEN 1 ELSE 2 END, step FROM removals
    UNION ALL SELECT after_state, checkout_id, path,
        CASE WHEN status = 'lost' AND returned_by IS NULL THEN 1 ELSE 2 END, step FROM removals
    UNION ALL SELECT after_state, checkout_id, path, 2, seq FROM steps
    UNION ALL SELECT before_state, checkout_id, path, 2, seq - 1 FROM steps
) AS named ORDER BY need, seq DESC;

-- name: of_checkout
-- Whether a checkout has any.
SELECT seq FROM steps WHERE checkout_id = :checkout_id LIMIT 1;

-- name: by_person_since
SELECT 1 AS found FROM steps
WHERE checkout_id = :checkout_id AND path = :path AND seq > :after AND agent_id IS NULL LIMIT 1;

-- name: writers
-- The agents who have changed a path in a checkout, named by its root, or on a branch.
SELECT DISTINCT a.name FROM checkouts c
JOIN steps s ON s.checkout_id = c.id AND s.path = :path JOIN agents a ON a.id = s.agent_id
WHERE c.project_id = :project_id AND (c.root = :side OR a.branch = :side) ORDER BY a.name;
