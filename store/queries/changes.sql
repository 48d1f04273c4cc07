-- name: add
INSERT INTO changes (checkout_id, path, agent_id, grade) VALUES (:checkout_id, :path, :agent_id, :grade);

-- name: newest_of
-- The files that an author has changed last. The person is ''.
SELECT DISTINCT f.path, f.step FROM changes c
JOIN files f ON f.checkout_id = c.checkout_id AND f.path = c.path
WHERE c.checkout_id = :checkout_id AND coalesce(c.agent_id, '') = :agent_id
ORDER BY f.step DESC LIMIT :limit;

-- name: clear
DELETE FROM changes WHERE checkout_id = :checkout_id AND path = :path;

-- name: all
SELECT path, agent_id, grade FROM changes WHERE checkout_id = :checkout_id;

-- name: of_path
SELECT path, agent_id, grade FROM changes WHERE checkout_id = :checkout_id AND path = :path;

-- name: of_agents
SELECT path, agent_id, grade FROM changes WHERE checkout_id = :checkout_id AND agent_id IS NOT NULL;

-- name: of_agents_here
-- Some of agents' uncommitted files, in each checkout on this machine.
SELECT DISTINCT c.project_id, c.root, x.path FROM changes x JOIN checkouts c ON c.id = x.checkout_id
WHERE x.agent_id IS NOT NULL AND c.is_gone = 0 AND c.machine = (SELECT id FROM store)
ORDER BY c.root, x.path LIMIT 1000;

-- name: observed
SELECT path, agent_id, grade FROM changes
WHERE checkout_id = :checkout_id AND agent_id IS NOT NULL AND grade = 'observed';

-- name: busy_roots
-- The project's checkouts in which a live agent has changes, wherever that agent sits.
SELECT DISTINCT c.root, a.name FROM changes x
JOIN checkouts c ON c.id = x.checkout_id JOIN agents a ON a.id = x.agent_id
WHERE c.project_id = :project_id AND a.status <> 'ended';

-- name: move
UPDATE changes SET checkout_id = :new WHERE checkout_id = :old;

-- name: owner
-- What the guard needs to know of an agent.
SELECT id, name, host, status, lineage, process, seen_at, parent_id FROM agents WHERE id = :id;

-- name: mid_turn
-- The agents that are at work in a checkout.
SELECT id FROM agents
WHERE status <> 'ended' AND status = 'active' AND checkout_id = :checkout_id AND seen_at > :since;

-- name: add_object
-- Record who made a commit or a stash entry.
INSERT INTO git_objects (oid, agent_id, turn, created_at) VALUES (:oid, :agent_id, :turn, :now)
ON CONFLICT DO NOTHING;

-- name: maker
-- Who made a commit or a stash entry.
SELECT agent_id FROM git_objects WHERE oid = :oid;

-- name: commits_in_turn
SELECT o.oid FROM git_objects o JOIN agents a ON a.id = o.agent_id
WHERE a.lineage LIKE :lineage || '%' AND o.turn = :turn ORDER BY o.created_at;

-- name: prune_objects
DELETE FROM git_objects WHERE created_at < :before;
