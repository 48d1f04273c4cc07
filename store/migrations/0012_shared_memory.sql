ALTER TABLE memories ADD COLUMN commands TEXT NOT NULL DEFAULT '[]';  -- a JSON array
ALTER TABLE memories ADD COLUMN source TEXT;  -- the instruction file that it was imported from
ALTER TABLE memories ADD COLUMN edited_at DOUBLE PRECISION;  -- when it was corrected while in force
CREATE INDEX memories_on_commands ON memories (state) WHERE commands <> '[]';

-- Each file in .apiary/memory, and its memory, as they were when they last agreed.
CREATE TABLE synced_files (
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    memory_id TEXT NOT NULL,  -- a hub may have the memory
    blob TEXT,  -- git's id of the file; NULL: there was none
    digest TEXT NOT NULL,  -- of the memory; empty: it was not in force
    root TEXT NOT NULL,  -- the checkout in which that was
    PRIMARY KEY (project_id, name)
);
