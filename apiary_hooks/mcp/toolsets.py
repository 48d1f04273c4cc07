"""The names of the MCP tools, by set. The installer needs them, and must not load the server."""

from apiary_hooks.errors import InputError

SETS = {
    "coordination": [
        *("whoami", "register", "context", "claim_files", "release_files", "check_files"),
        *("task_list", "task_claim", "task", "plan", "decisions"),
        *("changes", "adopt", "restore", "commit"),
    ],
    "board": ["say", "board"],
    "memory": ["recall", "propose", "get_context", "manage"],
    "library": [
        *("search", "fetch_doc", "index", "delete", "list_collections", "drop_collection", "stats"),
        *("remember", "forget", "sync_path", "search_iterative", "drop_session"),
        *("interleave_round", "manifest", "sync_delta", "index_batch", "delete_batch"),
    ],
}
DEFAULT = [*SETS["coordination"], *SETS["board"], *SETS["memory"], "search", "fetch_doc"]


def named(sets: str) -> list[str]:
    asked = dict.fromkeys(word.strip().lower() for word in sets.split(","))
    if unknown := [word for word in asked if word not in SETS]:
        raise InputError(f"{unknown[0]!r:.40} is not a set of tools. Use {', '.join(SETS)}.")
    return [name for word in asked for name in SETS[word]]
