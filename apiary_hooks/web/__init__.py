"""The HTTP interface: the JSON API, its stream, the dashboard, and the hub's side of a team."""
