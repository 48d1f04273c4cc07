-- name: add
-- Post a card.
INSERT INTO cards (
    id, seq, project_id, author_id, recipient, kind, stage, refs, summary, created_at, expires_at
) VALUES (
    :id, :seq, :project_id, :author_id, :recipient, :kind, :stage, :refs, :summary, :now, :expires_at
);

-- name: mention
-- Record a name that a card calls on.
INSERT INTO card_mentions (name, card_id) VALUES (:name, :card_id);

-- name: live
-- A page of the board, oldest first. `total` counts what the page was cut from.
SELECT c.*, a.name AS author, count(*) OVER () AS total
FROM cards c JOIN agents a ON a.id = c.author_id
WHERE c.project_id = :project_id AND c.expires_at > :now AND c.seq > :after
  AND (:unread_only = 0 OR NOT EXISTS (
      SELECT 1 FROM card_reads r WHERE r.card_id = c.id AND r.agent_id = :reader_id))
ORDER BY c.seq LIMIT :limit;

-- name: one
-- A card that is still on the board.
SELECT c.*, a.name AS author FROM cards c JOIN agents a ON a.id = c.author_id
WHERE c.id = :id AND c.project_id = :project_id AND c.expires_at > :now;

-- name: unread
-- Others' cards that an agent has not seen: those for it first, then those for all, then the rest.
SELECT c.*, a.name AS author, count(*) OVER () AS total, CASE
    WHEN EXISTS (SELECT 1 FROM card_mentions m WHERE m.name = :name AND m.card_id = c.id) THEN 2
    WHEN EXISTS (SELECT 1 FROM card_mentions m WHERE m.name = 'ALL' AND m.card_id = c.id) THEN 1
    ELSE 0 END AS urgency
FROM cards c JOIN agents a ON a.id = c.author_id
WHERE c.project_id = :project_id AND c.expires_at > :now AND c.author_id <> :reader_id
  AND NOT EXISTS (SELECT 1 FROM card_reads r WHERE r.card_id = c.id AND r.agent_id = :reader_id)
  AND (:mentions_only = 0 OR c.id IN (SELECT card_id FROM card_mentions WHERE name = :name))
ORDER BY urgency DESC, c.seq LIMIT :limit;

-- name: mark_read
-- Record that a card was delivered to a reader.
INSERT INTO card_reads (card_id, agent_id, read_at) VALUES (:card_id, :reader_id, :now)
ON CONFLICT DO NOTHING;

-- name: cursor
-- The newest card on the board that a reader has seen.
SELECT c.id FROM cards c JOIN card_reads r ON r.card_id = c.id
WHERE c.project_id = :project_id AND c.expires_at > :now AND r.agent_id = :reader_id
ORDER BY c.seq DESC LIMIT 1;
