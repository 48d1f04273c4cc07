"""The commands that start other interfaces in their own process, and so lie above them all."""
