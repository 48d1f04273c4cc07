CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL CHECK (role IN ('agent', 'person')),
    digest TEXT NOT NULL UNIQUE,  -- SHA-256; a token is too random to need a slow hash
    single_use INTEGER NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    expires_at DOUBLE PRECISION
);

CREATE TABLE webhooks (
    id TEXT PRIMARY KEY,
    project_id TEXT REFERENCES projects (id),  -- NULL: every project
    url TEXT NOT NULL,
    format TEXT NOT NULL,
    topics TEXT NOT NULL,  -- a JSON array
    told_seq BIGINT NOT NULL,  -- the newest event that it has been told of, or spared
    outcome TEXT,  -- of the last delivery
    created_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE vaults (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    wrapped_key TEXT NOT NULL,  -- JSON: Argon2id's salt and costs, and the key under the result
    scrubbed INTEGER NOT NULL,  -- no free page or log still has what it replaced
    created_at DOUBLE PRECISION NOT NULL
);
-- Of an entry in a locked vault: its title, text and tags, whose own columns then stay empty.
ALTER TABLE memories ADD COLUMN sealed TEXT;
CREATE INDEX memories_sealed ON memories (vault) WHERE sealed IS NOT NULL;

ALTER TABLE leases ADD COLUMN lapse_noted_at DOUBLE PRECISION;
ALTER TABLE store ADD COLUMN pruned_seq BIGINT NOT NULL DEFAULT 0;  -- the log is whole after it

CREATE INDEX events_by_agent ON events (agent_id, seq);
CREATE INDEX events_of_memory ON events (seq)
WHERE kind IN ('memory.confirmed', 'memory.discarded', 'memory.restored');
CREATE INDEX events_of_trouble ON events (project_id, seq)
WHERE kind IN (
    'edit.denied', 'edit.trespassed', 'work.protected', 'change.lost', 'change.restored',
    'change.dismissed');

CREATE VIEW named_events AS
SELECT e.*, a.name AS agent, other.name AS other  -- the subject's name, if it is an agent
FROM events e
LEFT JOIN agents a ON a.id = e.agent_id LEFT JOIN agents other ON other.id = e.subject_id;
