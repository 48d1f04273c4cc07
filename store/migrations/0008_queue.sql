-- So that a hook looks only at the waits that bear on it.
ALTER TABLE waits ADD COLUMN only_file TEXT;  -- its path_key, if it is for one file and no more
