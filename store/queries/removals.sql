-- name: add
INSERT INTO removals (
    step, checkout_id, path, agent_id, status, version, before_state, after_state, notice,
    created_at, edits
) VALUES (
    :step, :checkout_id, :path, :agent_id, :status, :version, :before_state, :after_state, :notice,
    :now, :edits
) RETURNING *;

-- name: of_step
-- A commit is no step, and is filed under the one before it.
SELECT * FROM removals WHERE step = :step AND status <> 'committed' ORDER BY seq;

-- name: of_path
-- One file's newest removals.
SELECT * FROM removals WHERE checkout_id = :checkout_id AND path = :path
ORDER BY seq DESC LIMIT :limit;

-- name: next_move
-- The step that next carried a file's uncommitted work to another name, and has not been undone.
SELECT s.seq, s.path FROM removals r JOIN steps s ON s.seq = r.returned_by
WHERE r.checkout_id = :checkout_id AND r.path = :path AND r.step > :since
  AND s.path <> r.path AND s.undone_by IS NULL
ORDER BY r.seq LIMIT 1;

-- name: moves_of_step
-- The steps that gave other files what a step removed.
SELECT s.seq FROM removals r JOIN steps s ON s.seq = r.returned_by
WHERE r.step = :step AND s.path <> r.path;

-- name: all
SELECT * FROM removals WHERE checkout_id = :checkout_id ORDER BY seq DESC;

-- name: lost
-- Losses that have been neither restored nor dismissed.
SELECT * FROM removals WHERE checkout_id = :checkout_id AND status = 'lost' AND returned_by IS NULL;

-- name: lost_in
SELECT * FROM removals
WHERE checkout_id = :checkout_id AND path = :path AND status = 'lost' AND returned_by IS NULL;

-- name: untold
SELECT * FROM removals
WHERE checkout_id = :checkout_id AND status = 'lost' AND returned_by IS NULL AND notice IS NULL;

-- name: told
-- Open losses as the person sees them, newest first.
SELECT r.seq, CASE WHEN c.is_gone = 1 THEN '' ELSE c.id END AS checkout_id, r.path, r.notice,
       r.created_at, s.cause, coalesce(author.name, 'HUMAN') AS author, culprit.name AS culprit
FROM removals r JOIN checkouts c ON c.id = r.checkout_id LEFT JOIN steps s ON s.seq = r.step
LEFT JOIN agents author ON author.id = r.agent_id LEFT JOIN agents culprit ON culprit.id = s.agent_id
WHERE r.checkout_id = :checkout_id AND r.status = 'lost' AND r.returned_by IS NULL AND r.notice > 0
ORDER BY r.seq DESC;

-- name: committed
-- An agent's lines that have lately gone into a commit.
SELECT * FROM removals
WHERE checkout_id = :checkout_id AND agent_id = :agent_id AND status = 'committed'
  AND created_at > :since ORDER BY path;

-- name: set_notice
UPDATE removals SET notice = :notice WHERE seq = :seq AND notice IS NULL;

-- name: withdraw_notice
-- All that it told of is back, before the agent has heard of it.
DELETE FROM notices
WHERE topic IN ('lost ' || :notice, 'person lost ' || :notice) AND delivered_at IS NULL AND NOT EXISTS (
    SELECT 1 FROM removals
    WHERE checkout_id = :checkout_id AND status = 'lost' AND returned_by IS NULL AND notice = :notice);

-- name: set_status
UPDATE removals SET status = :status WHERE seq = :seq;

-- name: set_edits
UPDATE removals SET edits = :edits WHERE seq = :seq;

-- name: mark_returned
UPDATE removals SET returned_by = :by WHERE seq = :seq;

-- name: reopen
-- The step that brought them back is undone.
UPDATE removals SET returned_by = NULL
WHERE checkout_id = :checkout_id AND path = :path AND returned_by = :by;

-- name: disown
-- What the person removed of their own, they removed on purpose.
UPDATE removals SET status = 'rejected' WHERE step = :step AND agent_id IS NULL AND status = 'lost';

-- name: move
UPDATE removals SET checkout_id = :new WHERE checkout_id = :old;

-- name: prune
DELETE FROM removals WHERE created_at < :before AND (status <> 'lost' OR returned_by IS NOT NULL);

-- name: undismiss
UPDATE removals SET status = 'lost' WHERE seq = :seq AND status = 'dismissed'
  AND checkout_id IN (SELECT id FROM checkouts WHERE project_id = :project_id);
