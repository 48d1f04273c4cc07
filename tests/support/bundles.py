"""The plugins that hosts install from a clone. They are generated, and kept under plugins/."""

import json
from pathlib import Path
from typing import Any

from apiary_hooks import __version__, home
from apiary_hooks.install import entries, hosts, server_entry, shells
from apiary_hooks.install.hosts import Host

_DESCRIPTION = "Lets coding agents share a repository. Needs the apiary-hooks package on PATH."


def files() -> dict[str, str]:
    """The text of each file, by its path in the repository."""
    return {path: text for host in hosts.known() for path, text in _files_for(host).items()}


def _files_for(host: Host) -> dict[str, str]:
    name, bundle, server = host.dialect.name, host.dialect.bundle, host.dialect.server
    if not (bundle and server):
        return {}
    folder = f"plugins/{name}"
    about = {"name": "apiary", "description": _DESCRIPTION}
    entry = server_entry.filled(server, ["apiary", "mcp", "--plugin", name])
    servers = {"mcpServers": {server_entry.NAME: entry}}
    hooks = entries.items(host, "apiary-hook", ["--plugin"], shells.posix_of(host))
    manifest = about | {"version": __version__} | ({} if bundle.servers else servers)
    documents: dict[str, Any] = {
        f"{folder}/{bundle.manifest}": manifest,
        f"{folder}/hooks/hooks.json": {"hooks": {event: [item] for event, item in hooks.items()}},
    }
    if bundle.servers:
        documents[f"{folder}/{bundle.servers}"] = servers
    if bundle.marketplace:
        listed = [about | {"source": f"./{folder}"}]
        documents[bundle.marketplace] = {
            "name": "apiary",
            "owner": {"name": "apiary"},
            "plugins": listed,
        }
    skill = Path(home.data("assets", "SKILL.md")).read_text(encoding="utf-8")
    texts = {path: json.dumps(document, indent=2) + "\n" for path, document in documents.items()}
    return texts | {f"{folder}/skills/apiary/SKILL.md": skill}
