-- name: standing
SELECT sent_seq, copied FROM links WHERE project_id = :project_id AND hub = :hub;

-- name: put
INSERT INTO links (project_id, hub, sent_seq, copied) VALUES (:project_id, :hub, :sent_seq, :copied)
ON CONFLICT (project_id, hub) DO UPDATE SET sent_seq = excluded.sent_seq, copied = excluded.copied;

-- name: unsent
-- What only this machine saw: the guard's findings, hosts that died, and leases in an outage.
SELECT e.seq, e.created_at, e.kind, e.detail, a.name, a.host, a.session, other.name AS other,
       l.kind AS lease_kind, l.term, l.expires_at, c.root
FROM events e JOIN agents a ON a.id = e.agent_id
LEFT JOIN agents other ON other.id = e.subject_id
LEFT JOIN leases l ON l.id = e.subject_id AND l.expires_at > :now
LEFT JOIN checkouts c ON c.id = l.checkout_id
WHERE e.project_id = :project_id AND e.seq > :after AND e.created_at > :since
  AND a.token IS NULL  -- and not another machine's, from when this store was a hub
  AND (e.kind LIKE 'change.%' OR e.kind = 'work.protected'
       OR (e.kind = 'lease.released' AND a.status <> 'ended')
       OR (e.kind = 'lease.taken' AND l.id IS NOT NULL)
       OR (e.kind = 'agent.ended' AND a.status = 'ended' AND e.detail <> :silent))
ORDER BY e.seq LIMIT :limit;

-- name: enqueue
INSERT INTO outbox (id, project_id, hub, errand, created_at)
VALUES (:id, :project_id, :hub, :errand, :now);

-- name: waiting
SELECT errand, count(*) OVER () AS total FROM outbox
WHERE project_id = :project_id AND hub = :hub AND refusal IS NULL
ORDER BY created_at LIMIT :limit;

-- name: refused
SELECT errand, refusal FROM outbox WHERE project_id = :project_id AND refusal IS NOT NULL
ORDER BY created_at;

-- name: delivered
DELETE FROM outbox WHERE id = :id;

-- name: postpone
-- It waits for its author's token, and must not hold up the rest.
UPDATE outbox SET created_at = :later WHERE id = :id;

-- name: readdress
UPDATE outbox SET hub = :hub WHERE project_id = :project_id;

-- name: refuse
UPDATE outbox SET refusal = :refusal WHERE id = :id AND refusal IS NULL;
