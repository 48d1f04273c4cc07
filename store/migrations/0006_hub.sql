ALTER TABLE tokens ADD COLUMN person TEXT NOT NULL DEFAULT 'HUMAN';  -- whose it is
ALTER TABLE tokens ADD COLUMN projects TEXT NOT NULL DEFAULT 'null';  -- JSON: the only ids it reaches
ALTER TABLE agents ADD COLUMN token TEXT;  -- the name of the one that registered it

-- What belongs to no project belongs to a person. HUMAN is whoever works at the store's own terminal.
ALTER TABLE memories ADD COLUMN private_to TEXT;
ALTER TABLE collections ADD COLUMN private_to TEXT;
ALTER TABLE events ADD COLUMN private_to TEXT;
UPDATE memories SET private_to = 'HUMAN' WHERE project_id IS NULL;
UPDATE collections SET private_to = 'HUMAN' WHERE project_id IS NULL;
UPDATE events SET private_to = 'HUMAN' WHERE project_id IS NULL;

DROP VIEW named_events;
CREATE VIEW named_events AS
SELECT e.*, a.name AS agent, other.name AS other  -- the subject's name, if it is an agent
FROM events e
LEFT JOIN agents a ON a.id = e.agent_id LEFT JOIN agents other ON other.id = e.subject_id;

-- On a hub: the writes that were applied, by idempotency key.
CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    token TEXT NOT NULL,
    answer TEXT,  -- dropped soon, since it repeats text that may be deleted
    created_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX requests_answered ON requests (created_at) WHERE answer IS NOT NULL;

-- On a hub: how far it has heard each client's own log.
CREATE TABLE origins (id TEXT PRIMARY KEY, seq BIGINT NOT NULL, happened DOUBLE PRECISION NOT NULL);

-- On a client: how far a project and a hub are in step.
CREATE TABLE links (
    project_id TEXT NOT NULL REFERENCES projects (id),
    hub TEXT NOT NULL,
    sent_seq BIGINT NOT NULL,
    copied TEXT NOT NULL,  -- JSON: where its copy of the hub's memory ends
    PRIMARY KEY (project_id, hub)
);
ALTER TABLE memories ADD COLUMN copied INTEGER NOT NULL DEFAULT 0;  -- from a hub, and not our own

-- On a client: cards and proposals that wait for a hub.
CREATE TABLE outbox (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id),
    hub TEXT NOT NULL,
    errand TEXT NOT NULL,  -- JSON
    refusal TEXT,
    created_at DOUBLE PRECISION NOT NULL
);
