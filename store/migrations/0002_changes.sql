-- One row for each version of a file that was seen uncommitted. States name contents, which are
-- kept outside the store. The open rows of an agent are its changes.
CREATE TABLE versions (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    checkout_id TEXT NOT NULL REFERENCES checkouts (id),
    path TEXT NOT NULL,
    agent_id TEXT REFERENCES agents (id),  -- NULL: nobody is known to have made it
    grade TEXT NOT NULL CHECK (grade IN ('observed', 'inferred', 'found')),
    before_state TEXT NOT NULL,
    after_state TEXT NOT NULL,
    head TEXT NOT NULL,  -- the commit that was checked out
    status TEXT NOT NULL CHECK (status IN ('open', 'committed', 'lost', 'adopted')),
    checked TEXT NOT NULL,  -- the head and file state for which the status was last judged
    created_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX versions_by_path ON versions (checkout_id, path, seq);
CREATE INDEX versions_open ON versions (checkout_id) WHERE status = 'open';

CREATE TABLE file_reads (
    agent_id TEXT NOT NULL REFERENCES agents (id),
    checkout_id TEXT NOT NULL REFERENCES checkouts (id),
    path TEXT NOT NULL,
    state TEXT NOT NULL,
    seq BIGINT NOT NULL,  -- the newest version of any file at the time
    read_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (agent_id, checkout_id, path)
);

-- Who made a commit or a stash entry.
CREATE TABLE git_objects (
    oid TEXT PRIMARY KEY,
    agent_id TEXT NOT NULL REFERENCES agents (id),
    created_at DOUBLE PRECISION NOT NULL
);
