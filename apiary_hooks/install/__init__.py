"""Edits the hosts' config files, and checks the result."""
