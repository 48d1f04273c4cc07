ALTER TABLE tasks ADD COLUMN branch TEXT;  -- where its code is, until that is on the main branch

DROP VIEW listed_tasks;
CREATE VIEW listed_tasks AS
SELECT t.*, a.name AS owner, a.lineage AS owner_lineage, (
    SELECT count(*) FROM task_dependencies d JOIN tasks needed ON needed.id = d.needed_id
    WHERE d.task_id = t.id AND needed.status NOT IN ('done', 'cancelled')
) AS unmet
FROM tasks t LEFT JOIN agents a ON a.id = t.owner_id;
