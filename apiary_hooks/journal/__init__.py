"""Who wrote each uncommitted line, and how to commit it, undo it or get it back."""
