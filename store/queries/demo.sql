-- name: age_events
-- These move a scratch store's past further back, so that a story takes minutes and not seconds.
UPDATE events SET created_at = created_at - :seconds;

-- name: age_agents
UPDATE agents SET joined_at = joined_at - :seconds;

-- name: age_cards
UPDATE cards SET created_at = created_at - :seconds;

-- name: age_memories
UPDATE memories SET created_at = created_at - :seconds, confirmed_at = confirmed_at - :seconds;

-- name: age_steps
UPDATE steps SET created_at = created_at - :seconds;

-- name: age_removals
UPDATE removals SET created_at = created_at - :seconds;
