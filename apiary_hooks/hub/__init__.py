"""The client's side of a hub, and the messages that the two exchange."""
