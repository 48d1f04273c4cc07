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
) AS oldest
WHERE (created_at < :before OR seq <= (SELECT max(seq) FROM events) - :most)
  AND seq < (SELECT max(seq) FROM events);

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

-- name: rein_in_leases
-- After the clock was set back.
UPDATE leases SET expires_at = :now + CASE term WHEN 'edit' THEN 0.0 + :edit ELSE 0.0 + :turn END
WHERE term <> 'timed' AND expires_at > :now + CASE term WHEN 'edit' THEN 0.0 + :edit ELSE 0.0 + :turn END;

-- name: rein_in_agents
UPDATE agents SET seen_at = :now, briefed_at = 0, hooked_at = CASE WHEN hooked_at > 0 THEN 0.0 + :now END
WHERE seen_at > :now;

-- name: forgotten_agents
-- Long ended, and named by nothing that is still shown.
SELECT id FROM agents a WHERE status = 'ended' AND seen_at < :before
  AND NOT EXISTS (SELECT 1 FROM events WHERE agent_id = a.id)
  AND id NOT IN (
      SELECT author_id FROM cards
      UNION SELECT agent_id FROM steps WHERE agent_id IS NOT NULL
      UNION SELECT agent_id FROM changes WHERE agent_id IS NOT NULL
      UNION SELECT agent_id FROM removals WHERE agent_id IS NOT NULL
      UNION SELECT owner_id FROM tasks WHERE owner_id IS NOT NULL
      UNION SELECT parent_id FROM agents WHERE parent_id IS NOT NULL
      UNION SELECT lender_id FROM leases WHERE lender_id IS NOT NULL)
LIMIT :limit;

-- name: of_agent_card_reads
DELETE FROM card_reads WHERE agent_id = :id;

-- name: of_agent_file_reads
DELETE FROM file_reads WHERE agent_id = :id;

-- name: of_agent_git_objects
DELETE FROM git_objects WHERE agent_id = :id;

-- name: of_agent_leases
DELETE FROM leases WHERE agent_id = :id;

-- name: of_agent_notices
DELETE FROM notices WHERE agent_id = :id;

-- name: of_agent_recollections
DELETE FROM recollections WHERE agent_id = :id;

-- name: of_agent_task_owners
DELETE FROM task_owners WHERE agent_id = :id;

-- name: of_agent_waits
DELETE FROM waits WHERE agent_id = :id;

-- name: drop_agent
DELETE FROM agents WHERE id = :id;
