"""What one event of an agent's session leads to: the five actions, and the briefing."""
