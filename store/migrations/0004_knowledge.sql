ALTER TABLE memories ADD COLUMN vault TEXT NOT NULL DEFAULT 'current';
ALTER TABLE memories ADD COLUMN tags TEXT NOT NULL DEFAULT '[]';  -- a JSON array
ALTER TABLE memories ADD COLUMN client_id TEXT;
ALTER TABLE memories ADD COLUMN supersedes TEXT;
ALTER TABLE memories ADD COLUMN superseded_by TEXT;
ALTER TABLE memories ADD COLUMN stale TEXT;  -- why it may no longer hold
-- The agent that took it out of the confirmed ones, until the person has had a say.
ALTER TABLE memories ADD COLUMN forgotten_by TEXT;
CREATE INDEX memories_by_text ON memories (substr(content, 1, 80));
CREATE INDEX memories_by_client ON memories (client_id) WHERE client_id IS NOT NULL;
CREATE INDEX memories_by_change ON memories (project_id, revision);

CREATE TABLE memory_paths (
    memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    kind TEXT NOT NULL CHECK (kind IN ('file', 'folder', 'glob')),
    path TEXT NOT NULL,
    path_key TEXT NOT NULL,
    sketch TEXT,  -- a sample of the file's lines, hashed, from when the memory was known to hold
    PRIMARY KEY (memory_id, kind, path_key)
);
CREATE INDEX memory_paths_by_path ON memory_paths (kind, path_key);

-- What an agent's present context holds, or is about to be given.
CREATE TABLE recollections (
    agent_id TEXT NOT NULL REFERENCES agents (id),
    memory_id TEXT NOT NULL REFERENCES memories (id) ON DELETE CASCADE,
    shown INTEGER NOT NULL,
    PRIMARY KEY (agent_id, shown, memory_id)
);

CREATE TABLE collections (
    id TEXT PRIMARY KEY,
    project_id TEXT REFERENCES projects (id),  -- NULL: all of the person's projects
    name TEXT NOT NULL,
    revision BIGINT NOT NULL,  -- seq of the last event that changed it
    created_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX collections_by_name ON collections (name);

CREATE TABLE documents (
    collection_id TEXT NOT NULL REFERENCES collections (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    revision BIGINT NOT NULL,
    content_hash TEXT,  -- NULL: deleted, and kept only so that the index learns of it
    source_id TEXT,
    signature TEXT,  -- of a file, its size and time; of a note, the hash of its words
    chunks INTEGER NOT NULL,
    words INTEGER NOT NULL,
    created_at DOUBLE PRECISION NOT NULL,
    metadata TEXT NOT NULL,  -- a JSON object
    text TEXT NOT NULL,
    PRIMARY KEY (collection_id, id)
);
CREATE INDEX documents_by_revision ON documents (collection_id, revision, id);
CREATE INDEX documents_by_signature ON documents (collection_id, signature);

CREATE TABLE search_sessions (
    id TEXT PRIMARY KEY,
    collection_id TEXT NOT NULL REFERENCES collections (id) ON DELETE CASCADE,
    round INTEGER NOT NULL,
    seen TEXT NOT NULL,  -- a JSON array of document ids
    expires_at DOUBLE PRECISION NOT NULL
);

-- Folders outside a project that the person lets agents sync from.
CREATE TABLE library_roots (root TEXT PRIMARY KEY);
