"""The HTTP door: a JSON API, its stream, and the dashboard."""
