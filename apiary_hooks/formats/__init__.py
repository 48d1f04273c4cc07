"""Reading and editing JSON and YAML, and caching what was parsed."""
