-- name: take
-- Grants a path that is free, expired, an ended agent's, or held by the claimant or an ancestor.
-- The affected-row count is the verdict.
INSERT INTO leases (
    id, project_id, checkout_id, kind, path, path_key, agent_id, lender_id, term, expires_at,
    ttl_ends_at, after_seq
) VALUES (
    :id, :project_id, :checkout_id, :kind, :path, :path_key, :agent_id, :lender_id, :term,
    :expires_at, :ttl_ends_at, (SELECT coalesce(max(seq), 0) FROM events)
)
ON CONFLICT (checkout_id, kind, path_key) DO UPDATE SET
    id = excluded.id, path = excluded.path, agent_id = excluded.agent_id,
    lender_id = excluded.lender_id, term = excluded.term, expires_at = excluded.expires_at,
    ttl_ends_at = excluded.ttl_ends_at,
    after_seq = CASE WHEN leases.id = excluded.id THEN leases.after_seq ELSE excluded.after_seq END
WHERE leases.expires_at <= :now
   OR :lineage LIKE '%/' || leases.agent_id || '/%'
   OR (SELECT status FROM agents WHERE agents.id = leases.agent_id) = 'ended';

-- name: near_file
-- The leases on a file's path, lapsed or not, and the patterns in force that could cover it. Read
-- as LIKE, a pattern takes in more than it should and never less.
SELECT * FROM held_leases
WHERE project_id = :project_id AND kind = 'file' AND path_key = :path_key
UNION ALL
SELECT * FROM held_leases
WHERE project_id = :project_id AND kind IN ('folder', 'glob') AND expires_at > :now
  AND :path_key LIKE replace(replace(replace(replace(replace(
      path_key, '\', '_'), '?', '_'), '**/', '%'), '*', '%'), './', '%') || '%';

-- name: in_project
-- The leases in force in a project.
SELECT * FROM held_leases WHERE project_id = :project_id AND expires_at > :now
ORDER BY holder, path;

-- name: holders
-- Who has taken leases that are in force since the event :after, and how many.
SELECT a.id, a.name, a.host, taken.total FROM (
    SELECT agent_id, count(*) AS total FROM leases
    WHERE project_id = :project_id AND after_seq >= :after AND expires_at > :now
      AND after_seq >= 0  -- the condition of leases_by_age
    GROUP BY agent_id
) AS taken JOIN agents a ON a.id = taken.agent_id WHERE a.status <> 'ended' ORDER BY a.name;

-- name: first_of_holder
-- The || has the planner go by the agent, who has far fewer than the project.
SELECT path, checkout_id FROM leases
WHERE agent_id = :agent_id AND project_id || '' = :project_id AND after_seq >= :after
  AND expires_at > :now ORDER BY path LIMIT :limit;

-- name: of_agent
-- An agent's leases in force.
SELECT * FROM held_leases WHERE agent_id = :agent_id AND expires_at > :now ORDER BY path;

-- name: renew
-- Any sign of life keeps an agent's leases for the turn from lapsing.
UPDATE leases SET expires_at = :expires_at
WHERE agent_id = :agent_id AND term = 'turn' AND expires_at > :now;

-- name: shorten
-- Make an agent's leases for the turn lapse soon, unless it is heard from.
UPDATE leases SET expires_at = :expires_at
WHERE agent_id = :agent_id AND term = 'turn' AND expires_at > :expires_at;

-- name: drop_extensions
-- Put an agent's timed leases back to the time that was asked for.
UPDATE leases SET expires_at = ttl_ends_at WHERE agent_id = :agent_id AND term = 'timed';

-- name: forgive_loans
-- What an agent lent for a turn does not come back after that turn, nor anything after its :end.
UPDATE leases SET lender_id = NULL
WHERE lender_id = :agent_id AND (term <> 'timed' OR :end = 1);

-- name: give_back
-- Return what an agent took over from an ancestor.
UPDATE leases SET agent_id = lender_id, lender_id = NULL
WHERE agent_id = :agent_id AND lender_id IS NOT NULL;

-- name: end_turn
-- Drop an agent's leases, but for timed ones that still run.
DELETE FROM leases WHERE agent_id = :agent_id AND (term <> 'timed' OR expires_at <= :now)
RETURNING project_id, path, expires_at;

-- name: end_session
-- Drop all of an agent's leases.
DELETE FROM leases WHERE agent_id = :agent_id RETURNING project_id, path, expires_at;

-- name: remove
-- Drop one lease.
DELETE FROM leases WHERE id = :id;

-- name: by_id
SELECT * FROM held_leases WHERE id = :id AND expires_at > :now;
