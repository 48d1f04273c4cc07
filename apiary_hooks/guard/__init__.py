"""Whose uncommitted work is where, what a command would do to it, and how to get it back."""
