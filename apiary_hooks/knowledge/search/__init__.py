"""Ranked search over any texts in the store. Everything here is derived, and can be rebuilt."""
