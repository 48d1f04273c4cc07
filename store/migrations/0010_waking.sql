ALTER TABLE agents ADD COLUMN asked_at DOUBLE PRECISION;  -- since when its host asks for permission
ALTER TABLE agents ADD COLUMN can_wake INTEGER NOT NULL DEFAULT 0;  -- its machine has a way to
ALTER TABLE agents ADD COLUMN woken_at DOUBLE PRECISION;  -- of a wake that has not arrived yet
ALTER TABLE agents ADD COLUMN wakes INTEGER NOT NULL DEFAULT 0;  -- since the person's last prompt
