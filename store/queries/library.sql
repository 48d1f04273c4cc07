-- name: collection
SELECT * FROM collections WHERE name = :name AND coalesce(project_id, :project_id) = :project_id
  AND coalesce(private_to, :viewer) = :viewer;

-- name: collections
SELECT * FROM collections WHERE coalesce(project_id, :project_id) = :project_id
  AND coalesce(private_to, :viewer) = :viewer ORDER BY name;

-- name: all_collections
SELECT * FROM collections;

-- name: revision
SELECT revision FROM collections WHERE id = :id;

-- name: put_collection
INSERT INTO collections (id, project_id, name, revision, created_at, private_to)
VALUES (:id, :project_id, :name, :revision, :now, :private_to)
ON CONFLICT (id) DO UPDATE SET revision = excluded.revision;

-- name: drop_collection
DELETE FROM collections WHERE id = :id;

-- name: put
INSERT INTO documents (
    collection_id, id, revision, content_hash, source_id, signature, chunks, words, created_at,
    metadata, text
) VALUES (
    :collection_id, :id, :revision, :content_hash, :source_id, :signature, :chunks, :words,
    :created_at, :metadata, :text
)
ON CONFLICT (collection_id, id) DO UPDATE SET
    revision = excluded.revision, content_hash = excluded.content_hash,
    source_id = excluded.source_id, signature = excluded.signature, chunks = excluded.chunks,
    words = excluded.words, created_at = excluded.created_at, metadata = excluded.metadata,
    text = excluded.text;

-- name: resign
-- A file was touched, and holds what it held.
UPDATE documents SET signature = :signature WHERE collection_id = :collection_id AND id = :id;

-- name: delete
UPDATE documents SET
    revision = :revision, content_hash = NULL, source_id = NULL, signature = NULL, chunks = 0,
    words = 0, metadata = '{}', text = ''
WHERE collection_id = :collection_id AND id = :id;

-- name: document
SELECT * FROM documents WHERE collection_id = :collection_id AND id = :id AND content_hash IS NOT NULL;

-- name: summary
SELECT id, content_hash, source_id FROM documents
WHERE collection_id = :collection_id AND id = :id AND content_hash IS NOT NULL;

-- name: passage
-- Of a document that is still as the index saw it.
SELECT substr(text, :start + 1, :length) AS snippet, metadata, created_at FROM documents
WHERE collection_id = :collection_id AND id = :id AND content_hash IS NOT NULL
  AND revision <= :applied;

-- name: by_signature
SELECT id FROM documents WHERE collection_id = :collection_id AND signature = :signature LIMIT 1;

-- name: manifest
-- A collection's documents, or with a :source_id that is not empty those of one source.
SELECT id, content_hash, source_id, signature FROM documents
WHERE collection_id = :collection_id AND content_hash IS NOT NULL
  AND (:source_id = '' OR source_id = :source_id);

-- name: totals
SELECT count(content_hash) AS documents, coalesce(sum(chunks), 0) AS chunks,
       coalesce(sum(words), 0) AS words
FROM documents WHERE collection_id = :collection_id;

-- name: size
SELECT count(content_hash) AS total FROM documents WHERE collection_id = :collection_id;

-- name: changed_since
-- A page of the ids that the search index has yet to apply. Texts may be large, and come one by one.
SELECT id, revision FROM documents
WHERE collection_id = :collection_id AND revision >= :revision AND (revision > :revision OR id > :id)
ORDER BY revision, id LIMIT :limit;

-- name: session
SELECT * FROM search_sessions WHERE id = :id AND collection_id = :collection_id AND expires_at > :now;

-- name: put_session
INSERT INTO search_sessions (id, collection_id, round, seen, expires_at)
VALUES (:id, :collection_id, :round, :seen, :expires_at)
ON CONFLICT (id) DO UPDATE SET
    round = excluded.round, seen = excluded.seen, expires_at = excluded.expires_at;

-- name: drop_lapsed_sessions
DELETE FROM search_sessions WHERE expires_at <= :now;

-- name: drop_session
DELETE FROM search_sessions WHERE id = :id AND expires_at > :now;

-- name: roots
SELECT root FROM library_roots ORDER BY root;

-- name: allow
INSERT INTO library_roots (root) VALUES (:root) ON CONFLICT DO NOTHING;

-- name: disallow
DELETE FROM library_roots WHERE root = :root;

-- name: checkouts
-- Where a project is on this machine.
SELECT root FROM checkouts WHERE project_id = :project_id AND machine = (SELECT id FROM store);
