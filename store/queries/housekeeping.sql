-- name: note_lapses
-- The rows stay, since the hook after a slow edit looks for its own.
UPDATE leases SET lapse_noted_at = :now
WHERE expires_at <= :now AND coalesce(lapse_noted_at, 0) < expires_at
RETURNING id, project_id, agent_id, path;

-- name: last_old_event
-- Where the next batch of old events ends. The newest stays, to show where the log ends.
SELECT max(seq) AS seq FROM (
    SELECT seq, created_at FROM events WHERE seq > (SELECT pruned_seq FROM store)
    ORDER BY seq LIMIT :limit
) AS oldest WHERE created_at < :before AND seq < (SELECT max(seq) FROM events);

-- name: drop_events
-- The journal is made of those that stay.
DELETE FROM events WHERE seq > (SELECT pruned_seq FROM store) AND seq <= :seq
  AND kind NOT IN ('memory.confirmed', 'memory.discarded', 'memory.restored');

-- name: note_pruned
UPDATE store SET pruned_seq = :seq;

-- name: drop_cards
-- An imported card stays, or the next import would bring it again.
DELETE FROM cards WHERE expires_at < :before AND archived = 0;

-- name: drop_leases
DELETE FROM leases WHERE expires_at < :before;

-- name: drop_notices
DELETE FROM notices WHERE created_at < :before;

-- name: drop_tokens
DELETE FROM tokens WHERE expires_at < :before;

-- name: drop_requests
DELETE FROM requests WHERE created_at < :before;

-- name: drop_refusals
DELETE FROM outbox WHERE created_at < :before AND refusal IS NOT NULL;
