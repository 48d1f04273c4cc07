"""Agents, leases, the board and tasks, as rows in the store. Nothing here looks at the machine."""
