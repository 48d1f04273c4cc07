-- name: news
-- Since when a card or a notice that is worth a turn has waited for an agent.
SELECT min(created_at) AS since FROM (
    SELECT created_at FROM notices
    WHERE agent_id = :id AND delivered_at IS NULL AND (topic LIKE 'given %' OR topic LIKE 'resolved %')
    UNION ALL SELECT c.created_at FROM card_mentions m CROSS JOIN cards c
    WHERE m.name = :name AND c.id = m.card_id AND c.project_id = :project_id AND c.archived = 0
      AND c.expires_at > :now AND c.author_id <> :id
      AND NOT EXISTS (SELECT 1 FROM card_reads r WHERE r.card_id = c.id AND r.agent_id = :id)
) AS waiting;

-- name: unanswered
-- An agent's open questions, oldest first, to which nobody has replied whose word counts.
SELECT id, summary, created_at, is_for_person FROM (
    SELECT c.*, (SELECT count(*) FROM card_mentions WHERE card_id = c.id AND name = 'HUMAN') AS is_for_person
    FROM cards c
    WHERE c.project_id = :project_id AND c.author_id = :id AND c.expires_at > :now
      AND c.kind = 'question' AND c.resolved_by IS NULL
) AS q WHERE NOT EXISTS (
    SELECT 1 FROM cards r JOIN agents a ON a.id = r.author_id
    WHERE r.thread_id = q.id AND a.id <> :id AND (q.is_for_person = 0 OR a.host = 'person'))
ORDER BY seq;

-- name: task
-- The open task that an agent is most likely working on.
SELECT id, title FROM tasks
WHERE project_id = :project_id AND owner_id = :id AND status NOT IN ('done', 'cancelled')
ORDER BY CASE status WHEN 'in_progress' THEN 0 ELSE 1 END, updated_at DESC LIMIT 1;
