-- The journal takes the place of the list of versions. A state names a content, which is kept
-- outside the store. Where an agent_id is NULL, it is the person.

ALTER TABLE agents ADD COLUMN turn INTEGER NOT NULL DEFAULT 0;  -- a subagent has its parent's
ALTER TABLE git_objects ADD COLUMN turn INTEGER;  -- in which a commit was made
ALTER TABLE checkouts ADD COLUMN worktree TEXT;  -- git's name for it, which a move does not change
ALTER TABLE checkouts ADD COLUMN is_gone INTEGER NOT NULL DEFAULT 0;

-- One change to one file. Users know a step's number as a version.
CREATE TABLE steps (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    checkout_id TEXT NOT NULL REFERENCES checkouts (id),
    path TEXT NOT NULL,
    agent_id TEXT REFERENCES agents (id),
    grade TEXT NOT NULL CHECK (grade IN ('observed', 'inferred', 'found')),
    before_state TEXT NOT NULL,
    after_state TEXT NOT NULL,
    kind TEXT NOT NULL DEFAULT 'outside',  -- journal/causes.py lists them
    cause TEXT NOT NULL DEFAULT '',  -- the tool or the command
    call_id TEXT,
    turn INTEGER,  -- NULL: there is nothing in it to undo
    undone_by BIGINT,
    status TEXT,  -- of a version from before the journal
    created_at DOUBLE PRECISION NOT NULL,
    trace TEXT  -- JSON, of a step in a turn: see journal/exact_undo.py
);
CREATE INDEX steps_by_path ON steps (checkout_id, path, seq);
CREATE INDEX steps_by_turn ON steps (agent_id, turn) WHERE turn IS NOT NULL;
CREATE INDEX steps_by_call ON steps (call_id, path) WHERE call_id IS NOT NULL;
CREATE INDEX steps_undone ON steps (undone_by) WHERE undone_by IS NOT NULL;
CREATE INDEX steps_to_upgrade ON steps (checkout_id) WHERE status IN ('open', 'lost');

-- Each file as it was last seen.
CREATE TABLE files (
    checkout_id TEXT NOT NULL REFERENCES checkouts (id),
    path TEXT NOT NULL,
    is_dirty INTEGER NOT NULL,
    head TEXT NOT NULL,  -- its state in the last commit, as git names it
    base_state TEXT NOT NULL,  -- the same, as it would be on disk
    state TEXT NOT NULL,
    step BIGINT NOT NULL,
    signature TEXT NOT NULL,  -- its size and times, which spare reading it again
    converts_line_ends INTEGER NOT NULL,
    seen_at DOUBLE PRECISION NOT NULL,
    blame TEXT NOT NULL,  -- JSON, and last since it can be long
    PRIMARY KEY (checkout_id, path)
);
CREATE INDEX files_dirty ON files (checkout_id) WHERE is_dirty = 1;

-- The authors in each file's blame.
CREATE TABLE changes (
    checkout_id TEXT NOT NULL REFERENCES checkouts (id),
    path TEXT NOT NULL,
    agent_id TEXT REFERENCES agents (id),
    grade TEXT NOT NULL CHECK (grade IN ('observed', 'inferred'))
);
CREATE INDEX changes_by_path ON changes (checkout_id, path);
CREATE INDEX changes_of_agents ON changes (checkout_id, grade) WHERE agent_id IS NOT NULL;

-- What a step took out of a file, for each author and each reason.
CREATE TABLE removals (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    step BIGINT NOT NULL,
    checkout_id TEXT NOT NULL REFERENCES checkouts (id),
    path TEXT NOT NULL,
    agent_id TEXT REFERENCES agents (id),
    status TEXT NOT NULL,  -- journal/removals.py lists them
    version BIGINT NOT NULL,  -- the newest step that wrote some of it
    before_state TEXT NOT NULL,
    after_state TEXT NOT NULL,
    returned_by BIGINT,  -- the step that brought it back
    notice BIGINT,  -- of a loss: what it was told in, or 0 if that is not worth telling
    created_at DOUBLE PRECISION NOT NULL,
    edits TEXT NOT NULL  -- JSON: what would bring it back
);
CREATE INDEX removals_by_path ON removals (checkout_id, path, seq);
CREATE INDEX removals_by_step ON removals (step);
CREATE INDEX removals_lost ON removals (checkout_id, path)
    WHERE status = 'lost' AND returned_by IS NULL;

-- The first look at a checkout works out the rest from these, since that takes the files.
INSERT INTO steps (
    seq, checkout_id, path, agent_id, grade, before_state, after_state, status, created_at
) SELECT seq, checkout_id, path, agent_id, grade, before_state, after_state, status, created_at
FROM versions;
INSERT INTO changes (checkout_id, path, agent_id, grade)
SELECT checkout_id, path, agent_id, max(grade) FROM versions
WHERE status = 'open' AND agent_id IS NOT NULL GROUP BY checkout_id, path, agent_id;
DROP TABLE versions;
