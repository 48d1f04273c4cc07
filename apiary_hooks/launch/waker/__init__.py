"""The waker: one process for each home, which runs while a session that it can serve is open."""
