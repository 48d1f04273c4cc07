"""Asks Codex whether the person has approved apiary's hooks. It never approves them."""

from pathlib import Path
from typing import Any

from apiary_hooks import __version__
from apiary_hooks.install.entries import is_ours
from apiary_hooks.install.probe import last_result


def is_approved(program: str, folder: str, file: Path) -> bool | None:
    """Whether Codex would run all our entries in `file`. None if it did not say."""
    try:
        listed = list_hooks(program, folder)
        ours = [hook for hook in listed if is_ours(hook) and file.samefile(hook["sourcePath"])]
        # The hooks of a project that is not trusted are not even listed.
        return bool(ours) and all(hook["trustStatus"] == "trusted" for hook in ours)
    except (OSError, LookupError, TypeError, ValueError):
        return None


def list_hooks(program: str, folder: str) -> list[dict[str, Any]]:
    hello = {"clientInfo": {"name": "apiary-doctor", "version": __version__}}
    requests = [
        {"id": 1, "method": "initialize", "params": hello},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [folder]}},
    ]
    return list(last_result([program, "app-server"], requests)["data"][0]["hooks"])
