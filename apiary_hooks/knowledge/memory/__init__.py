"""Facts that the person confirmed, and their search index."""
