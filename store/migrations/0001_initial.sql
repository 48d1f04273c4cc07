-- Columns that end in _at hold seconds since the epoch. Flags are 0 or 1.

-- One row. Its id names this machine in checkouts, and ties the search index to this store.
CREATE TABLE store (id TEXT PRIMARY KEY);
INSERT INTO store (id) VALUES (lower(hex(randomblob(8))));

CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    identity TEXT NOT NULL UNIQUE,  -- a declared id, a normalised remote or a local path
    name TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL
);

-- A declared id also answers for the identity that a branch or clone without its file has.
CREATE TABLE project_aliases (
    identity TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id)
);

CREATE TABLE checkouts (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id),
    machine TEXT NOT NULL,
    root TEXT NOT NULL,
    root_key TEXT NOT NULL,  -- the root as the file system compares it
    repository TEXT NOT NULL,  -- tells its git folder from any other, wherever it is moved
    UNIQUE (machine, root_key)
);

CREATE TABLE agents (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id),
    checkout_id TEXT NOT NULL REFERENCES checkouts (id),
    name TEXT NOT NULL,
    host TEXT NOT NULL,
    session TEXT NOT NULL,
    parent_id TEXT REFERENCES agents (id),
    lineage TEXT NOT NULL,  -- the ids of its ancestors and its own, as /grandparent/parent/self/
    status TEXT NOT NULL CHECK (status IN ('active', 'idle', 'ended')),
    branch TEXT,
    process TEXT,  -- its host's process, in a form that only that machine can read
    process_shared INTEGER NOT NULL DEFAULT 0,
    briefing_due INTEGER NOT NULL DEFAULT 1,
    briefed_at DOUBLE PRECISION NOT NULL DEFAULT 0,  -- of its last full briefing
    start_source TEXT,  -- how its session last began, in the host's word: startup, resume
    told_seq BIGINT NOT NULL DEFAULT 0,  -- the newest event that a briefing has covered
    joined_at DOUBLE PRECISION NOT NULL,
    seen_at DOUBLE PRECISION NOT NULL,
    end_reason TEXT,
    hooked_at DOUBLE PRECISION,  -- this and the next three describe the last hook that fired
    hook_entry TEXT,
    hook_moment TEXT,
    hook_level TEXT,
    UNIQUE (host, session),
    UNIQUE (project_id, name)
);
CREATE INDEX agents_live ON agents (project_id) WHERE status <> 'ended';

CREATE TABLE leases (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id),
    checkout_id TEXT NOT NULL REFERENCES checkouts (id),
    kind TEXT NOT NULL CHECK (kind IN ('file', 'folder', 'glob')),
    path TEXT NOT NULL,
    path_key TEXT NOT NULL,  -- the path as the file system compares it
    agent_id TEXT NOT NULL REFERENCES agents (id),
    lender_id TEXT REFERENCES agents (id),  -- the ancestor that gets it back
    term TEXT NOT NULL CHECK (term IN ('edit', 'turn', 'timed')),
    expires_at DOUBLE PRECISION NOT NULL,
    ttl_ends_at DOUBLE PRECISION,  -- of a timed lease, which an edit can outlast until turn end
    UNIQUE (checkout_id, kind, path_key)
);
CREATE INDEX leases_by_path ON leases (project_id, kind, path_key);
CREATE INDEX leases_by_agent ON leases (agent_id);

-- Leases of live agents, with their holders. Queries add the test for expiry.
CREATE VIEW held_leases AS
SELECT l.*, a.name AS holder, a.host, c.root
FROM leases l JOIN agents a ON a.id = l.agent_id JOIN checkouts c ON c.id = l.checkout_id
WHERE a.status <> 'ended';

-- Things that apiary itself has to tell an agent, kept until an event can carry them.
CREATE TABLE notices (
    agent_id TEXT NOT NULL REFERENCES agents (id),
    topic TEXT NOT NULL,
    body TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    delivered_at DOUBLE PRECISION,
    PRIMARY KEY (agent_id, topic)
);

CREATE TABLE cards (
    id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL,  -- of the event that posted it
    project_id TEXT NOT NULL REFERENCES projects (id),
    author_id TEXT NOT NULL REFERENCES agents (id),
    recipient TEXT,
    kind TEXT NOT NULL,
    stage TEXT,
    refs TEXT NOT NULL,  -- a JSON array
    summary TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX cards_live ON cards (project_id, expires_at);

CREATE TABLE card_mentions (
    name TEXT NOT NULL,
    card_id TEXT NOT NULL REFERENCES cards (id) ON DELETE CASCADE,
    PRIMARY KEY (name, card_id)
);

-- A row per card, since mentions overtake older cards and one position would skip those.
CREATE TABLE card_reads (
    card_id TEXT NOT NULL REFERENCES cards (id) ON DELETE CASCADE,
    agent_id TEXT NOT NULL REFERENCES agents (id),
    read_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (card_id, agent_id)
);

CREATE TABLE memories (
    id TEXT PRIMARY KEY,
    project_id TEXT REFERENCES projects (id),  -- NULL: all of the person's projects
    person TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('pending', 'confirmed', 'discarded')),
    title TEXT,
    content TEXT NOT NULL,
    pinned INTEGER NOT NULL DEFAULT 0,
    author TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    confirmed_at DOUBLE PRECISION,
    revision BIGINT NOT NULL  -- seq of the last event that changed it
);
CREATE INDEX memories_by_project ON memories (project_id, state);
CREATE INDEX memories_by_revision ON memories (revision);

-- An event points at its subject and never copies the subject's text.
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    project_id TEXT REFERENCES projects (id),  -- NULL: concerns every project
    kind TEXT NOT NULL,
    agent_id TEXT REFERENCES agents (id),
    subject_id TEXT,
    detail TEXT,  -- a path or a reason
    created_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX events_by_project ON events (project_id, seq);
