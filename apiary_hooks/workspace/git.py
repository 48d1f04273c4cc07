"""Runs git, for what its own files do not tell."""

import os
import subprocess

from apiary_hooks.errors import ApiaryError

TIMEOUT = 1.0


class GitError(ApiaryError):
    """Git is missing, failed, or was too slow."""


def run(
    folder: str,
    *arguments: str,
    stdin: bytes = b"",
    env: dict[str, str] | None = None,
    timeout: float | None = TIMEOUT,
    also_fine: int = 0,
) -> bytes:
    """What git prints. It never takes the index lock just to look."""
    command = ["git", "--no-optional-locks", *arguments]
    verb = next(word for word in arguments[::2] if word != "-c")
    try:
        done = subprocess.run(
            command,
            input=stdin,
            cwd=folder,
            env=os.environ | env if env else None,
            capture_output=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired as error:
        raise GitError(f"git {verb} took over {timeout} s in {folder}.") from error
    except OSError as error:
        raise GitError(f"git could not be run ({error}). Put it on PATH.") from error
    if done.returncode not in (0, also_fine):
        said = (done.stdout + done.stderr).decode(errors="replace").strip()[-4000:]
        raise GitError(f"git {verb} failed: {said}")
    return done.stdout


def text(
    folder: str,
    *arguments: str,
    stdin: bytes = b"",
    env: dict[str, str] | None = None,
    also_fine: int = 0,
) -> str:
    """As `run`, for a command that may take its time: its output, without the last line end."""
    printed = run(folder, *arguments, stdin=stdin, env=env, timeout=None, also_fine=also_fine)
    return os.fsdecode(printed).removesuffix("\n")


def config(folder: str, timeout: float | None = TIMEOUT) -> dict[str, str]:
    """The last value of each key, from all of git's files."""
    listed = os.fsdecode(run(folder, "config", "--list", "-z", timeout=timeout)).split("\0")
    pairs = (item.partition("\n") for item in listed)
    return {key: value if has_value else "true" for key, has_value, value in pairs}


def unquoted(path: bytes) -> str:
    """As git prints it where it has no -z."""
    if path.startswith(b'"'):
        path = path[1:-1].decode("unicode_escape").encode("latin-1")
    return os.fsdecode(path)


def files_under(folder: str) -> list[str]:
    """Tracked and untracked files, but not ignored ones, relative to `folder`."""
    listed = run(folder, "ls-files", "--cached", "--others", "--exclude-standard", "-z")
    return os.fsdecode(listed).split("\0")[:-1]
