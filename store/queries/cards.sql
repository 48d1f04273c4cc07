-- name: add
-- Post a card.
INSERT INTO cards (
    id, seq, project_id, author_id, recipient, kind, stage, refs, summary, body, task_id, thread_id,
    ttl, resolved_by, archived, created_at, expires_at
) VALUES (
    :id, :seq, :project_id, :author_id, :recipient, :kind, :stage, :refs, :summary, :body, :task_id,
    :thread_id, :ttl, :resolved_by, :archived, :created_at, :expires_at
);

-- name: exists
-- On the board or not.
SELECT id, thread_id, expires_at FROM cards WHERE id = :id;

-- name: mention
-- Record a name that a card calls on.
INSERT INTO card_mentions (name, card_id) VALUES (:name, :card_id) ON CONFLICT DO NOTHING;

-- name: readdress
-- What called on an agent still does once it has another name.
INSERT INTO card_mentions (name, card_id)
SELECT CAST(:name AS TEXT), m.card_id FROM card_mentions m JOIN cards c ON c.id = m.card_id
WHERE m.name = :former_name AND c.project_id = :project_id ON CONFLICT DO NOTHING;

-- name: live
-- A page of one view of the board, oldest first. `total` counts what the page was cut from.
SELECT c.*, a.name AS author, count(*) OVER () AS total
FROM cards c JOIN agents a ON a.id = c.author_id
WHERE c.project_id = :project_id AND c.expires_at > :now AND c.seq > :after
  AND (:view <> 'unread' OR (c.archived = 0 AND NOT EXISTS (
      SELECT 1 FROM card_reads r WHERE r.card_id = c.id AND r.agent_id = :reader_id)))
  AND (:view <> 'open' OR (c.kind = 'question' AND c.resolved_by IS NULL))
  AND (:view <> 'sent' OR c.author_id = :reader_id)
ORDER BY c.seq LIMIT :limit;

-- name: by_prefix
-- Cards that are still on the board; two are enough to show ambiguity.
SELECT c.*, a.name AS author FROM cards c JOIN agents a ON a.id = c.author_id
WHERE c.id >= :prefix AND c.id < :prefix || 'g' AND c.project_id = :project_id
  AND c.expires_at > :now LIMIT 2;

-- name: thread
-- A card and the replies to it.
SELECT c.*, a.name AS author FROM cards c JOIN agents a ON a.id = c.author_id
WHERE (c.id = :id OR c.thread_id = :id) AND c.expires_at > :now ORDER BY c.seq;

-- name: prolong
-- A card stays for as long as a reply to it does.
UPDATE cards SET expires_at = :expires_at WHERE id = :id AND expires_at < :expires_at;

-- name: resolve
UPDATE cards SET resolved_by = :name WHERE id = :id;

-- name: start_clocks
-- The lifetimes of a thread's cards count from when its question was resolved.
UPDATE cards SET expires_at = :now + ttl WHERE id = :id OR thread_id = :id;

-- name: unread
-- Others' cards that an agent has not seen: those for it first, then those for all, then the rest.
-- Not those that are addressed to someone else, or are replies to such a one.
SELECT c.*, a.name AS author, count(*) OVER () AS total, CASE
    WHEN EXISTS (SELECT 1 FROM card_mentions m WHERE m.name = :name AND m.card_id = c.id) THEN 2
    WHEN EXISTS (SELECT 1 FROM card_mentions m WHERE m.name = 'ALL' AND m.card_id = c.id) THEN 1
    ELSE 0 END AS urgency
FROM cards c JOIN agents a ON a.id = c.author_id
WHERE c.project_id = :project_id AND c.expires_at > :now AND c.author_id <> :reader_id
  AND c.archived = 0
  AND (c.id IN (SELECT card_id FROM card_mentions WHERE name = :name) OR (:mentions_only = 0 AND (
      c.id IN (SELECT card_id FROM card_mentions WHERE name = 'ALL') OR NOT EXISTS (
          SELECT 1 FROM cards t WHERE t.id IN (c.id, c.thread_id) AND t.recipient <> 'ALL'))))
  AND c.id NOT IN (SELECT card_id FROM card_reads WHERE agent_id = :reader_id)
ORDER BY urgency DESC, c.seq LIMIT :limit;

-- name: newest_mention
-- The last unread card that calls on an agent, if it came after :after.
SELECT c.seq FROM card_mentions m CROSS JOIN cards c  -- in this order, as in agents.has_news
WHERE m.name = :name AND c.id = m.card_id AND c.project_id = :project_id AND c.seq > :after
  AND c.expires_at > :now AND c.author_id <> :reader_id
  AND NOT EXISTS (SELECT 1 FROM card_reads r WHERE r.card_id = c.id AND r.agent_id = :reader_id)
ORDER BY c.seq DESC LIMIT 1;

-- name: mark_read
-- Record that a card was delivered to a reader.
INSERT INTO card_reads (card_id, agent_id, read_at) VALUES (:card_id, :reader_id, :now)
ON CONFLICT DO NOTHING;

-- name: readers
-- Who has been given a card, other than its author.
SELECT a.name, a.former_name FROM card_reads r
JOIN agents a ON a.id = r.agent_id JOIN cards c ON c.id = r.card_id
WHERE r.card_id = :id AND r.agent_id <> c.author_id ORDER BY r.read_at, a.name;

-- name: called
-- Whom a card calls on by name.
SELECT name FROM card_mentions WHERE card_id = :id AND name <> 'ALL' ORDER BY name;

-- name: cursor
-- The newest card on the board that a reader has seen.
SELECT c.id FROM cards c JOIN card_reads r ON r.card_id = c.id
WHERE c.project_id = :project_id AND c.expires_at > :now AND r.agent_id = :reader_id
ORDER BY c.seq DESC LIMIT 1;

-- name: roster
-- Who is here or has a card on the board.
SELECT a.name, a.seen_at, count(c.id) AS cards
FROM agents a LEFT JOIN cards c ON c.author_id = a.id AND c.expires_at > :now
WHERE a.project_id = :project_id GROUP BY a.id, a.name, a.seen_at, a.status, a.host
HAVING count(c.id) > 0 OR (a.status <> 'ended' AND a.host NOT IN ('person', 'script'))
ORDER BY a.seen_at DESC;

-- name: threads
-- The first cards of a project's threads: open questions, then those last written in.
SELECT c.*, a.name AS author FROM cards c JOIN agents a ON a.id = c.author_id
WHERE c.project_id = :project_id AND c.expires_at > :now AND c.thread_id IS NULL
ORDER BY CASE WHEN c.kind = 'question' AND c.resolved_by IS NULL THEN 0 ELSE 1 END,
    coalesce((SELECT max(r.seq) FROM cards r WHERE r.thread_id = c.id), c.seq) DESC
LIMIT :limit OFFSET :skipped;
