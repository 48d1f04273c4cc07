"""Asks git about a working tree, when its own files do not tell."""

import os
import subprocess

PATIENCE = 0.8


def changed_files(root: str) -> list[str]:
    entries = _list(root, "status", "--porcelain", "--no-renames", "-z")
    return [entry[3:] for entry in entries]


def files_under(folder: str) -> list[str]:
    """Tracked and untracked files, but not ignored ones, relative to `folder`."""
    return _list(folder, "ls-files", "--cached", "--others", "--exclude-standard", "-z")


def _list(folder: str, *arguments: str) -> list[str]:
    """Empty if git is missing, fails or is slow. It never takes the index lock just to look."""
    command = ["git", "--no-optional-locks", "-C", folder, *arguments]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=PATIENCE, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return os.fsdecode(done.stdout).split("\0")[:-1]
