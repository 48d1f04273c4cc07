-- So that a hook looks only at the waits that bear on it.
ALTER TABLE waits ADD COLUMN only_file TEXT;  -- its path_key, if it is for one file and no more

-- The condition always holds. It keeps PostgreSQL from taking this index to find a path, which
-- read every lease of the project.
DROP INDEX leases_by_age;
CREATE INDEX leases_by_age ON leases (project_id, after_seq) WHERE after_seq >= 0;

-- So that a hook reads neither every past version, nor the read marks of every agent.
CREATE INDEX versions_closed ON versions (checkout_id, created_at)
    WHERE status IN ('lost', 'committed');
CREATE INDEX card_reads_by_agent ON card_reads (agent_id, card_id);
