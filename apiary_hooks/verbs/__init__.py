"""Each thing that a caller can do, defined once for all interfaces. `definition` says how."""
