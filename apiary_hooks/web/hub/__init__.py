"""The hub's side: it answers the hooks and commands of other machines."""
