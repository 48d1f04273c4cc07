-- name: checkout
-- A known checkout, if it still belongs to the project with this identity.
SELECT c.id AS checkout_id, c.project_id, p.name AS project_name
FROM checkouts c JOIN projects p ON p.id = c.project_id
WHERE c.machine = coalesce(:machine, (SELECT id FROM store)) AND c.root_key = :root_key
  AND c.repository = :repository
  AND (p.identity = :identity
       OR p.id = (SELECT project_id FROM project_aliases WHERE identity = :identity));

-- name: root
SELECT root FROM checkouts WHERE id = :checkout_id;

-- name: by_alias
-- The declared project that answers for this identity.
SELECT project_id FROM project_aliases WHERE identity = :identity;

-- name: by_identity
-- The project that has this identity itself.
SELECT id, identity FROM projects WHERE identity = :identity;

-- name: only_of_repository
-- The projects that one git folder has been, and that no other shares.
SELECT id, identity FROM projects p
WHERE EXISTS (SELECT 1 FROM checkouts WHERE project_id = p.id AND repository = :repository)
  AND NOT EXISTS (SELECT 1 FROM checkouts WHERE project_id = p.id AND repository <> :repository);

-- name: name
-- What a project is called.
SELECT name FROM projects WHERE id = :id;

-- name: add
-- Record a project unless it is known. One that a repair had to make up gets its identity back.
INSERT INTO projects (id, identity, name, created_at) VALUES (:id, :identity, :name, :now)
ON CONFLICT (id) DO UPDATE SET identity = excluded.identity, name = excluded.name
WHERE projects.identity LIKE 'lost:%';

-- name: put_alias
-- Have a declared project answer for another identity.
INSERT INTO project_aliases (identity, project_id) VALUES (:identity, :project_id)
ON CONFLICT (identity) DO UPDATE SET project_id = excluded.project_id;

-- name: put_checkout
-- Record a checkout, or point a known one at its new project.
INSERT INTO checkouts (id, project_id, machine, root, root_key, repository)
VALUES (:id, :project_id, coalesce(:machine, (SELECT id FROM store)), :root, :root_key, :repository)
ON CONFLICT (machine, root_key) DO UPDATE SET
    project_id = excluded.project_id, repository = excluded.repository
RETURNING id;

-- name: bring_leases
-- A checkout that changes project takes its leases along.
UPDATE leases SET project_id = :new WHERE checkout_id = :checkout_id;

-- name: bring_agents
-- It takes its live sessions too, under other names if theirs are taken.
UPDATE agents SET project_id = :new, briefing_due = 1, name = CASE
    WHEN name IN (SELECT name FROM agents WHERE project_id = :new)
    THEN substr(name, 1, 27) || '-' || upper(substr(id, 1, 4)) ELSE name END
WHERE checkout_id = :checkout_id AND project_id <> :new AND status <> 'ended'
  AND hooked_at IS NOT NULL;

-- name: rename_namesakes
-- Agents of the old project whose names are taken in the new one learn theirs from a briefing.
UPDATE agents SET name = substr(name, 1, 27) || '-' || upper(substr(id, 1, 4)), briefing_due = 1
WHERE project_id = :old AND name IN (SELECT name FROM agents WHERE project_id = :new);

-- name: move_checkouts
-- This and the moves below carry a project's history to its new id.
UPDATE checkouts SET project_id = :new WHERE project_id = :old;

-- name: move_agents
UPDATE agents SET project_id = :new WHERE project_id = :old;

-- name: move_leases
UPDATE leases SET project_id = :new WHERE project_id = :old;

-- name: move_cards
UPDATE cards SET project_id = :new WHERE project_id = :old;

-- name: move_tasks
UPDATE tasks SET project_id = :new WHERE project_id = :old;

-- name: move_plans
UPDATE plans SET project_id = :new WHERE project_id = :old;

-- name: move_decisions
UPDATE decisions SET project_id = :new WHERE project_id = :old;

-- name: move_imports
UPDATE imports SET project_id = :new WHERE project_id = :old;

-- name: move_collections
UPDATE collections SET project_id = :new, name = CASE
    WHEN name IN (SELECT name FROM collections WHERE project_id = :new)
    THEN substr(name, 1, 120) || '-' || substr(id, 1, 4) ELSE name END
WHERE project_id = :old;

-- name: move_waits
-- Their slots name the old project, so waiters join again at their next try.
DELETE FROM waits WHERE project_id = :old;

-- name: move_memories
UPDATE memories SET project_id = :new, revision = :seq WHERE project_id = :old;

-- name: move_synced_files
UPDATE synced_files SET project_id = :new
WHERE project_id = :old AND name NOT IN (SELECT name FROM synced_files WHERE project_id = :new);

-- name: move_events
UPDATE events SET project_id = :new WHERE project_id = :old;

-- name: remove
-- Drop a project that nothing refers to any more.
DELETE FROM projects WHERE id = :old;

-- name: import_salt
SELECT salt FROM imports WHERE source = :source AND project_id = :project_id;

-- name: add_import
INSERT INTO imports (source, project_id, salt) VALUES (:source, :project_id, :salt);

-- name: move_webhooks
UPDATE webhooks SET project_id = :new WHERE project_id = :old;

-- name: move_outbox
UPDATE outbox SET project_id = :new WHERE project_id = :old;

-- name: move_links
-- The hub knows what it has heard, and the copy of its memory is made again.
DELETE FROM links WHERE project_id = :old;

-- name: all
-- The projects, with when each last saw an event.
SELECT p.id, p.name, coalesce(
    (SELECT created_at FROM events WHERE project_id = p.id ORDER BY seq DESC LIMIT 1), p.created_at
) AS active_at FROM projects p ORDER BY p.name, p.id;

-- name: checkouts
-- A project's checkouts, those in which an agent was last seen first.
SELECT c.id, c.root, CASE WHEN c.machine = (SELECT id FROM store) THEN 1 ELSE 0 END AS is_here
FROM checkouts c LEFT JOIN agents a ON a.checkout_id = c.id AND a.host NOT IN ('person', 'script')
WHERE c.project_id = :project_id GROUP BY c.id, c.root, c.machine
ORDER BY coalesce(max(a.seen_at), 0) DESC, c.root;

-- name: any_checkout
SELECT id FROM checkouts LIMIT 1;

-- name: on_this_machine
-- A project's checkouts here, with whether each has uncommitted files in the journal.
SELECT c.id, c.root, c.repository, c.worktree, c.is_gone,
       EXISTS (SELECT 1 FROM files WHERE checkout_id = c.id AND is_dirty = 1)
       OR EXISTS (SELECT 1 FROM steps WHERE checkout_id = c.id AND status IN ('open', 'lost'))
       AS has_work
FROM checkouts c WHERE c.project_id = :project_id AND c.machine = (SELECT id FROM store);

-- name: mark_present
UPDATE checkouts SET worktree = :worktree, is_gone = 0 WHERE id = :id;

-- name: mark_gone
UPDATE checkouts SET is_gone = 1 WHERE id = :id;

-- name: roots
-- Of every project's checkouts on this machine.
SELECT root FROM checkouts WHERE machine = (SELECT id FROM store) AND is_gone = 0;

-- name: creation_times
SELECT id, created_at AS at FROM tasks WHERE project_id = :project_id
UNION ALL SELECT id, created_at FROM plans WHERE project_id = :project_id
UNION ALL SELECT id, created_at FROM decisions WHERE project_id = :project_id
UNION ALL SELECT id, joined_at FROM agents WHERE project_id = :project_id;
