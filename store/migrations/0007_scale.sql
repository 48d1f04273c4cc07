-- So that a hook's cost follows what is new, and not what is stored.
ALTER TABLE leases ADD COLUMN after_seq BIGINT NOT NULL DEFAULT 0;  -- the newest event before it
CREATE INDEX leases_by_age ON leases (project_id, after_seq);
CREATE INDEX leases_lent ON leases (lender_id) WHERE lender_id IS NOT NULL;
CREATE INDEX events_of_news ON events (project_id, seq)
WHERE kind IN (
    'agent.joined', 'agent.ended', 'agent.renamed', 'memory.confirmed', 'memory.discarded',
    'memory.restored', 'task.added', 'task.claimed', 'task.moved', 'task.freed', 'plan.saved',
    'decision.added');

DROP VIEW held_leases;
CREATE VIEW held_leases AS
SELECT l.*, a.name AS holder, a.host, c.root
FROM leases l JOIN agents a ON a.id = l.agent_id JOIN checkouts c ON c.id = l.checkout_id
WHERE a.status <> 'ended';
