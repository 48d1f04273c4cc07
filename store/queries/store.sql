-- name: id
-- What this store, and so this machine, is called.
SELECT id FROM store;

-- name: touch
-- A write that changes nothing, to show that writing works.
UPDATE store SET id = id;
