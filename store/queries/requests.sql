-- name: by_id
SELECT token, answer FROM requests WHERE id = :id;

-- name: add
INSERT INTO requests (id, token, answer, created_at) VALUES (:id, :token, :answer, :now);

-- name: forget_answers
UPDATE requests SET answer = NULL WHERE answer IS NOT NULL AND created_at <= :before;

-- name: heard
SELECT seq, happened FROM origins WHERE id = :id;

-- name: note_heard
INSERT INTO origins (id, seq, happened) VALUES (:id, :seq, :happened)
ON CONFLICT (id) DO UPDATE SET seq = excluded.seq, happened = excluded.happened;
