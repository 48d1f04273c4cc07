"""Runs git, for what its own files do not tell."""

from __future__ import annotations

import os
import subprocess

from apiary_hooks.errors import ApiaryError

PATIENCE = 1.0


class GitError(ApiaryError):
    """Git is missing, failed, or was too slow."""


def run(
    folder: str,
    *arguments: str,
    stdin: bytes = b"",
    env: dict[str, str] | None = None,
    patience: float | None = PATIENCE,
    also_fine: int = 0,
) -> bytes:
    """What git prints. It never takes the index lock just to look."""
    command = ["git", "--no-optional-locks", *arguments]
    try:
        done = subprocess.run(
            command,
            input=stdin,
            cwd=folder,
            env=os.environ | env if env else None,
            capture_output=True,
            timeout=patience,
        )
    except subprocess.TimeoutExpired as error:
        raise GitError(f"git {arguments[0]} took over {patience} s in {folder}.") from error
    except OSError as error:
        raise GitError(f"git could not be run ({error}). Put it on PATH.") from error
    if done.returncode not in (0, also_fine):
        said = (done.stdout + done.stderr).decode(errors="replace").strip()[-4000:]
        raise GitError(f"git {arguments[0]} failed: {said}")
    return done.stdout


def text(
    folder: str,
    *arguments: str,
    stdin: bytes = b"",
    env: dict[str, str] | None = None,
    also_fine: int = 0,
) -> str:
    """As `run`, for a command that may take its time: its output, without the last line end."""
    printed = run(folder, *arguments, stdin=stdin, env=env, patience=None, also_fine=also_fine)
    return os.fsdecode(printed).removesuffix("\n")


def output_of(command: list[str], folder: str, separator: str = "\0") -> list[str]:
    """The items that a program lists. Empty if it is missing, fails or is slow."""
    try:
        listed = subprocess.check_output(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=PATIENCE,
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        return []
    return os.fsdecode(listed).split(separator)[:-1]


def changed_files(root: str) -> list[str]:
    command = ["git", "--no-optional-locks", "status", "--porcelain", "--no-renames", "-z"]
    return [entry[3:] for entry in output_of(command, root)]


def files_under(folder: str) -> list[str]:
    """Tracked and untracked files, but not ignored ones, relative to `folder`."""
    return output_of(
        ["git", "ls-files", "--cached", "--others", "--exclude-standard", "-z"], folder
    )
