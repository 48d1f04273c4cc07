ALTER TABLE agents ADD COLUMN former_name TEXT;  -- still reaches it after it chose another
ALTER TABLE agents ADD COLUMN extended INTEGER NOT NULL DEFAULT 0;  -- its turn, for a mention
ALTER TABLE agents ADD COLUMN extended_seq BIGINT NOT NULL DEFAULT 0;  -- no older card extends one

ALTER TABLE cards ADD COLUMN body TEXT;
ALTER TABLE cards ADD COLUMN task_id TEXT;  -- any text, as in apiary-memory
ALTER TABLE cards ADD COLUMN thread_id TEXT;  -- the card that began its thread, if another did
ALTER TABLE cards ADD COLUMN ttl DOUBLE PRECISION NOT NULL DEFAULT 0;
ALTER TABLE cards ADD COLUMN resolved_by TEXT;
ALTER TABLE cards ADD COLUMN archived INTEGER NOT NULL DEFAULT 0;  -- imported: never unread
UPDATE cards SET ttl = expires_at - created_at;
CREATE INDEX cards_by_thread ON cards (thread_id) WHERE thread_id IS NOT NULL;

-- The queue for files. A row is one request, which is granted whole or not at all.
CREATE TABLE waits (
    seq BIGINT PRIMARY KEY,  -- of the event with which it joined
    project_id TEXT NOT NULL REFERENCES projects (id),
    agent_id TEXT NOT NULL REFERENCES agents (id),
    slots TEXT NOT NULL,  -- a JSON array
    scope TEXT NOT NULL,
    blocking INTEGER NOT NULL,  -- a command is waiting, and the agent does nothing else
    told INTEGER NOT NULL DEFAULT 0,
    offered_at DOUBLE PRECISION,  -- since when the paths have been kept for it
    expires_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE plans (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id),
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('draft', 'active', 'done', 'archived')),
    author TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    updated_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX plans_by_project ON plans (project_id, status);

CREATE TABLE decisions (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id),
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    author TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX decisions_by_project ON decisions (project_id, created_at);

CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL,  -- of the event that added it
    project_id TEXT NOT NULL REFERENCES projects (id),
    plan_id TEXT REFERENCES plans (id),
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    status TEXT NOT NULL
        CHECK (status IN ('todo', 'in_progress', 'blocked', 'review', 'done', 'cancelled')),
    priority INTEGER NOT NULL CHECK (priority IN (1, 2, 3)),
    paths TEXT NOT NULL,  -- a JSON array of [kind, path, path_key]
    owner_id TEXT REFERENCES agents (id),
    checkout_id TEXT REFERENCES checkouts (id),  -- where its paths are leased, and for how long
    ttl DOUBLE PRECISION,
    author TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    updated_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX tasks_by_project ON tasks (project_id, status);
CREATE INDEX tasks_by_owner ON tasks (owner_id);

CREATE TABLE task_dependencies (
    task_id TEXT NOT NULL REFERENCES tasks (id),
    needed_id TEXT NOT NULL REFERENCES tasks (id),
    PRIMARY KEY (task_id, needed_id)
);

CREATE TABLE task_notes (
    task_id TEXT NOT NULL REFERENCES tasks (id),
    seq BIGINT NOT NULL,  -- of the event that added it
    author TEXT NOT NULL,
    body TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (task_id, seq)
);

-- Everyone who has owned a task, since any of them may have left work uncommitted.
CREATE TABLE task_owners (
    task_id TEXT NOT NULL REFERENCES tasks (id),
    agent_id TEXT NOT NULL REFERENCES agents (id),
    PRIMARY KEY (task_id, agent_id)
);

-- What was imported into a project. Ids derive from the salt, so that nothing comes twice.
CREATE TABLE imports (
    source TEXT NOT NULL,
    project_id TEXT NOT NULL REFERENCES projects (id),
    salt TEXT NOT NULL
);

CREATE VIEW listed_tasks AS
SELECT t.*, a.name AS owner, a.lineage AS owner_lineage, (
    SELECT count(*) FROM task_dependencies d JOIN tasks needed ON needed.id = d.needed_id
    WHERE d.task_id = t.id AND needed.status NOT IN ('done', 'cancelled')
) AS unmet
FROM tasks t LEFT JOIN agents a ON a.id = t.owner_id;
