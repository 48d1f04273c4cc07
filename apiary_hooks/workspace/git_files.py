"""Reads git's own files. Running git would cost a hook more than everything else it does."""

import os

_COMMENT = "#;"
_LONGEST_LINE = 4096
_LARGE_INDEX = 512 * 1024  # about 5,000 tracked files


def first_line(file: str) -> str:
    try:
        with open(file, "rb") as stream:
            return os.fsdecode(stream.readline(_LONGEST_LINE)).strip()
    except OSError:
        return ""


def git_folder(root: str) -> str | None:
    """The git folder of the working tree at `root`, if there is one."""
    folder = os.path.join(root, ".git")
    if os.path.isfile(folder):  # a linked worktree or a submodule
        folder = os.path.realpath(os.path.join(root, first_line(folder).removeprefix("gitdir: ")))
    return folder if os.path.isfile(os.path.join(folder, "HEAD")) else None


def common_folder(git: str) -> str:
    """The git folder that all worktrees of a repository share."""
    elsewhere = first_line(os.path.join(git, "commondir"))
    return os.path.realpath(os.path.join(git, elsewhere)) if elsewhere else git


def fingerprint(common: str) -> str:
    """Tells a git folder from a copy or a successor at its path. Git writes this file only once."""
    try:
        stat = os.stat(os.path.join(common, "description"))
    except OSError:
        return ""
    return f"{stat.st_ino}-{stat.st_mtime_ns}"


def made_at(fingerprint: str) -> float:
    """When its repository was created or cloned. 0 if that is not known."""
    return int(fingerprint.rpartition("-")[2] or 0) / 1e9


def is_large(root: str) -> bool:
    index = os.path.join(git_folder(root) or root, "index")
    return os.path.isfile(index) and os.path.getsize(index) > _LARGE_INDEX


def last_moved(root: str) -> float:
    """When the index or HEAD last changed, or a time after that."""
    git = git_folder(root) or root
    common = common_folder(git)
    ref = first_line(os.path.join(git, "HEAD")).partition("ref: ")[2]
    files = [f"{git}/{x}" for x in ("HEAD", "index", "reftable")]
    files += [f"{common}/{x}" for x in (ref or "HEAD", "packed-refs", "reftable")]
    return max(os.path.getmtime(file) for file in files if os.path.exists(file))


def branch(git: str) -> str | None:
    name = first_line(os.path.join(git, "HEAD")).partition("ref: refs/heads/")[2]
    return None if name in ("", ".invalid") else name  # detached, or kept in a reftable


def head(root: str) -> str:
    """The commit that is checked out. Empty before the first, and in a reftable."""
    git = git_folder(root) or ""
    line = first_line(os.path.join(git, "HEAD"))
    name = line.partition("ref: ")[2]
    return commit_of(root, name) if name else line


def commit_of(root: str, name: str) -> str:
    common = common_folder(git_folder(root) or "")
    return first_line(os.path.join(common, name)) or _packed(common, name)


def _packed(common: str, name: str) -> str:
    try:
        with open(os.path.join(common, "packed-refs"), "rb") as stream:
            before, found, _ = stream.read().partition(os.fsencode(f" {name}\n"))
    except OSError:
        return ""
    return before.rpartition(b"\n")[2].decode() if found else ""


def read_config_file(file: str) -> dict[str, str]:
    """The first value of each key, named as `git config --list` names it. Includes are not read."""
    try:
        with open(file, "rb", buffering=0) as stream:
            lines = stream.read().decode(errors="replace").removeprefix("\ufeff").splitlines()
    except OSError:
        return {}
    values: dict[str, str] = {}
    section = ""
    for line in map(str.strip, lines):
        if line.startswith("["):
            header, _, line = line[1:].partition("]")
            name, _, subsection = header.strip().partition(" ")
            section = ".".join(filter(None, (name.lower(), subsection.strip(' "'))))
        key, equals, value = line.partition("=")
        if equals and line[0] not in _COMMENT:
            values.setdefault(f"{section}.{key.strip().lower()}", _unquote(value))
    return values


def _unquote(value: str) -> str:
    kept = ""
    in_quotes = False
    for character in value:
        if character == '"':
            in_quotes = not in_quotes
        elif character in _COMMENT and not in_quotes:
            break
        else:
            kept += character
    return kept.strip().replace("\\\\", "\\")
