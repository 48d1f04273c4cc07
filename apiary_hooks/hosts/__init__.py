"""The coding agents that apiary runs in: their dialects, and which of their sessions is calling."""
