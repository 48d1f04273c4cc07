"""Made-up agents, played through the real hook in a scratch repository and store."""
