-- name: add
INSERT INTO tasks (
    id, seq, project_id, plan_id, title, body, status, priority, paths, author, created_at, updated_at
) VALUES (
    :id, :seq, :project_id, :plan_id, :title, :body, :status, :priority, '[]', :author, :created_at,
    :updated_at
);

-- name: save
UPDATE tasks SET
    plan_id = :plan_id, title = :title, body = :body, status = :status, priority = :priority,
    paths = :paths, owner_id = :owner_id, author = :author, updated_at = :now
WHERE id = :id;

-- name: take
-- Gives an open task to the claimant unless another has it. The affected-row count is the verdict.
UPDATE tasks SET
    owner_id = :agent_id, checkout_id = :checkout_id, ttl = :ttl, status = 'in_progress',
    updated_at = :now, branch = CASE WHEN checkout_id = :checkout_id THEN branch END
WHERE id = :id AND status NOT IN ('done', 'cancelled')
  AND (owner_id IS NULL OR :lineage LIKE '%/' || owner_id || '/%'
       OR (SELECT status FROM agents WHERE agents.id = tasks.owner_id) = 'ended');

-- name: give_back
-- A task that a subagent took over returns to its parent, as the leases do.
UPDATE tasks SET owner_id = :parent_id
WHERE owner_id = :agent_id AND status IN ('in_progress', 'blocked')
  AND id IN (SELECT task_id FROM task_owners WHERE agent_id = :parent_id);

-- name: had_others
-- Whether anyone but its present owner has had a task.
SELECT 1 AS found FROM task_owners WHERE task_id = :task_id AND agent_id <> :owner_id LIMIT 1;

-- name: free
-- An ended agent's unfinished tasks are anyone's again. One in review keeps its author's name.
UPDATE tasks SET
    owner_id = NULL, status = CASE status WHEN 'in_progress' THEN 'todo' ELSE status END,
    updated_at = :now
WHERE owner_id = :agent_id AND status IN ('in_progress', 'blocked')
RETURNING id, project_id;

-- name: by_prefix
SELECT * FROM listed_tasks WHERE project_id = :project_id AND id >= :prefix AND id < :prefix || 'g';

-- name: in_project
-- A project's open tasks, or with :closed all of them: most urgent first, then oldest first.
SELECT * FROM listed_tasks
WHERE project_id = :project_id AND (:closed = 1 OR status NOT IN ('done', 'cancelled'))
ORDER BY priority, seq;

-- name: dependencies
-- Every dependency in a project.
SELECT d.task_id, d.needed_id, needed.status, needed.branch
FROM task_dependencies d JOIN tasks needed ON needed.id = d.needed_id
WHERE needed.project_id = :project_id ORDER BY needed.seq;

-- name: depend
INSERT INTO task_dependencies (task_id, needed_id) VALUES (:task_id, :needed_id)
ON CONFLICT DO NOTHING;

-- name: drop_dependencies
DELETE FROM task_dependencies WHERE task_id = :task_id;

-- name: add_note
INSERT INTO task_notes (task_id, seq, author, body, created_at)
VALUES (:task_id, :seq, :author, :body, :now);

-- name: notes
-- A task's newest notes, newest first.
SELECT author, body, created_at FROM task_notes WHERE task_id = :task_id
ORDER BY seq DESC LIMIT :limit;

-- name: add_owner
INSERT INTO task_owners (task_id, agent_id) VALUES (:task_id, :agent_id) ON CONFLICT DO NOTHING;

-- name: left_behind
-- What a task's earlier owners, and their subagents, have not committed.
SELECT DISTINCT former.name AS agent, former.id AS agent_id, v.path, v.checkout_id, c.root
FROM task_owners o
JOIN agents former ON former.id = o.agent_id
JOIN changes v ON v.agent_id IS NOT NULL
JOIN agents writer ON writer.id = v.agent_id AND writer.lineage LIKE former.lineage || '%'
JOIN checkouts c ON c.id = v.checkout_id
WHERE o.task_id = :task_id AND o.agent_id <> :owner_id AND v.agent_id <> :owner_id
ORDER BY agent, v.path;

-- name: hand_in
-- A task with a worktree of its own waits to be landed, and is not for the next agent to take.
UPDATE tasks SET status = 'review', updated_at = :now
WHERE owner_id = :agent_id AND status = 'in_progress' AND branch IS NOT NULL
RETURNING id, project_id;

-- name: set_branch
UPDATE tasks SET branch = :branch WHERE id = :id;

-- name: on_branches
SELECT t.id, t.title, t.status, t.branch, t.owner, c.root
FROM listed_tasks t LEFT JOIN checkouts c ON c.id = t.checkout_id
WHERE t.project_id = :project_id AND t.branch IS NOT NULL ORDER BY t.seq;
