"""Collections of documents, notes and past conversations: searched on request, never injected."""
