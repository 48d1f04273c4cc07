"""Work on branches: making a worktree, running a worker there, and landing what it did."""
