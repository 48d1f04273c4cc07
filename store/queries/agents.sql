-- name: by_session
-- The agent that a host knows by this session.
SELECT * FROM agents WHERE host = :host AND session = :session;

-- name: by_name
-- The agent of this name in a project.
SELECT * FROM agents WHERE project_id = :project_id AND name = :name;

-- name: by_former_name
SELECT * FROM agents WHERE project_id = :project_id AND former_name = :name AND status <> 'ended';

-- name: by_id
SELECT * FROM agents WHERE id = :id;

-- name: rename
UPDATE agents SET former_name = name, name = :name WHERE id = :id;

-- name: take_over
-- A new session goes on as this agent.
UPDATE agents SET host = :host, session = :session WHERE id = :id;

-- name: adopt
-- An agent that came with a store that was moved, or that has the token's own name.
UPDATE agents SET token = :token
WHERE id = :id AND token IS NULL AND (name = :token OR checkout_id NOT IN (
    SELECT id FROM checkouts WHERE machine = (SELECT id FROM store)));

-- name: project_of
-- Who is meant by a name: this project's agent, or else a hook's live agent in another.
SELECT project_id, status FROM agents WHERE project_id = :project_id AND name = :name
UNION ALL
SELECT project_id, status FROM agents
WHERE status <> 'ended' AND name = :name AND hooked_at IS NOT NULL
  AND NOT EXISTS (SELECT 1 FROM agents WHERE project_id = :project_id AND name = :name);

-- name: names_in_use
-- Live agents of other projects count too, since one can hold a file in this project.
SELECT name FROM agents WHERE project_id = :project_id
UNION SELECT former_name FROM agents WHERE project_id = :project_id
UNION SELECT name FROM agents WHERE status <> 'ended';

-- name: add
-- Register an agent.
INSERT INTO agents (
    id, project_id, checkout_id, name, host, session, parent_id, lineage, status, joined_at, seen_at,
    token, turn
) VALUES (
    :id, :project_id, :checkout_id, :name, :host, :session, :parent_id, :lineage, 'idle', :now, :now,
    :token, coalesce((SELECT turn FROM agents WHERE id = :parent_id), 0)
);

-- name: save
-- Store what an event or a command changed about an agent, and that it was heard from.
UPDATE agents SET
    checkout_id = :checkout_id, branch = :branch, process = :process,
    process_shared = :process_shared, briefing_due = :briefing_due, briefed_at = :briefed_at,
    start_source = :start_source, told_seq = :told_seq, extended = :extended,
    extended_seq = :extended_seq,
    hooked_at = :hooked_at, hook_entry = :hook_entry, hook_moment = :hook_moment,
    hook_level = :hook_level, asked_at = :asked_at, seen_at = :now
WHERE id = :id;

-- name: set_status
-- Kept apart from `save`, which would otherwise rewrite the index of live agents on each event.
UPDATE agents SET status = :status, end_reason = :end_reason WHERE id = :id;

-- name: move
-- Put an agent in a project, under a name that is free there.
UPDATE agents SET project_id = :project_id, name = :name WHERE id = :id;

-- name: live_family
-- An agent and its descendants, if they are live.
SELECT * FROM agents WHERE status <> 'ended' AND lineage LIKE :lineage || '%';

-- name: live
-- Every live agent in the store.
SELECT id, host, process, parent_id, seen_at, can_wake FROM agents WHERE status <> 'ended' AND host <> 'person';

-- name: roster
-- A project's live agents, or with :ended all of them.
SELECT a.*, c.root, parent.name AS parent
FROM agents a
JOIN checkouts c ON c.id = a.checkout_id
LEFT JOIN agents parent ON parent.id = a.parent_id
WHERE a.project_id = :project_id AND a.host NOT IN ('person', 'script')
  AND (a.status <> 'ended' OR :ended = 1)
ORDER BY a.joined_at, a.name;

-- name: in_news
-- The part of the roster that `events.news` names. The kinds are those of the index events_of_news,
-- and the || has the planner go by it.
SELECT a.*, c.root, parent.name AS parent
FROM agents a
JOIN checkouts c ON c.id = a.checkout_id
LEFT JOIN agents parent ON parent.id = a.parent_id
WHERE a.project_id || '' = :project_id AND a.host NOT IN ('person', 'script') AND a.id IN (
    SELECT agent_id FROM events WHERE project_id = :project_id AND seq > :after AND kind IN (
        'agent.joined', 'agent.ended', 'agent.renamed', 'memory.confirmed', 'memory.discarded',
        'memory.restored', 'task.added', 'task.claimed', 'task.moved', 'task.freed', 'plan.saved',
        'decision.added'))
ORDER BY a.joined_at, a.name;

-- name: last_hooks
-- For each host, when a hook last fired and at which level.
SELECT host, hooked_at, hook_level FROM (
    SELECT host, hooked_at, hook_level,
           row_number() OVER (PARTITION BY host ORDER BY hooked_at DESC) AS recency
    FROM agents WHERE hooked_at IS NOT NULL
) AS hooks WHERE recency = 1;

-- name: listed
SELECT a.*, c.root, parent.name AS parent
FROM agents a
JOIN checkouts c ON c.id = a.checkout_id
LEFT JOIN agents parent ON parent.id = a.parent_id
WHERE a.id = :id;

-- name: has_news
-- One look, since most events have nothing to carry. It may say yes in vain, and never no.
-- CROSS JOIN has SQLite begin with the agent's few mentions, and not with the whole board.
SELECT 1 AS found FROM notices WHERE agent_id = :id AND delivered_at IS NULL
UNION ALL SELECT 1 FROM recollections WHERE agent_id = :id AND shown = 0
UNION ALL SELECT 1 FROM card_mentions m CROSS JOIN cards c
WHERE :with_cards = 1 AND m.name = :name AND c.id = m.card_id
  AND c.project_id = :project_id AND c.expires_at > :now
  AND NOT EXISTS (SELECT 1 FROM card_reads r WHERE r.card_id = c.id AND r.agent_id = :id)
LIMIT 1;

-- name: begin_turn
UPDATE agents SET turn = turn + 1 WHERE id = :id AND parent_id IS NULL;

-- name: family
-- An agent and all its descendants.
SELECT id FROM agents WHERE lineage LIKE :lineage || '%';

-- name: save_waking
-- Apart from `save`, since none of this means that the agent was heard from.
UPDATE agents SET can_wake = :can_wake, woken_at = :woken_at, wakes = :wakes WHERE id = :id;

-- name: stop_asking
UPDATE agents SET asked_at = NULL WHERE status <> 'ended' AND lineage LIKE :lineage || '%';

-- name: awaited_in
SELECT * FROM agents WHERE status <> 'ended' AND host = 'awaited' AND checkout_id = :checkout_id;

-- name: last_by_entry
SELECT id FROM agents WHERE hook_entry = :entry LIMIT 1;

-- name: asking
SELECT id FROM agents WHERE status <> 'ended' AND asked_at IS NOT NULL ORDER BY id;
