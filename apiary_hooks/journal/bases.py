"""Reads files from git in the form that they would have on disk, so that the two compare."""

import io
import os
from collections.abc import Collection, Mapping
from hashlib import sha1
from typing import NamedTuple

from apiary_hooks.journal import snapshots
from apiary_hooks.journal.snapshots import ABSENT, SYMLINK
from apiary_hooks.text import real_path
from apiary_hooks.workspace import git, status

_FILTERS = ("filter", "ident", "working-tree-encoding")
_OFF = ("unspecified", "unset")
_TRUE = ("true", "yes", "on", "1")
_SUBMODULE = "160000"


class Base(NamedTuple):
    state: str
    content: bytes | None
    converts_line_ends: bool | None = False  # None: it does not matter yet


def read(
    root: str,
    blobs: Mapping[str, str],
    on_disk: Mapping[str, tuple[str, bytes | None]],
    timeout: float | None,
) -> dict[str, Base]:
    """By path. Where git would accept either, a base takes the line ends and mode `on_disk`."""
    found = dict.fromkeys(blobs, Base(ABSENT, b""))
    wanted = {
        x: blob for x, blob in blobs.items() if blob != ABSENT and not blob.startswith(_SUBMODULE)
    }
    if not wanted:
        return found
    oids = list({blob.partition("@")[2] for blob in wanted.values()})
    raw = dict(zip(oids, objects(root, oids, timeout), strict=True))
    attributes, config = _attributes(root, wanted, timeout), _config(root, timeout)
    for path, blob in wanted.items():
        mode, _, oid = blob.partition(":@")
        state, present = on_disk.get(path, (ABSENT, None))
        trusts_modes = config.get("core.filemode", "true") in _TRUE
        if state != ABSENT and (mode == snapshots.git_mode_of(state) or not trusts_modes):
            mode = snapshots.mode_of(state)
        if (content := raw[oid]) is None:
            found[path] = Base(f"{mode}:~{oid}", None)
            continue
        given = attributes[path]
        converts = mode != SYMLINK and _converts(given, config, content)
        if mode != SYMLINK and any(given[name] not in _OFF for name in _FILTERS):
            how = ("--filters", f"--path={real_path(path)}")
            content = git.run(root, "cat-file", *how, oid, timeout=timeout)
        if converts:
            content = content.replace(b"\r\n", b"\n")
            uses_crlf = b"\r\n" in present if present else _checks_out_crlf(given, config)
            content = content.replace(b"\n", b"\r\n") if uses_crlf else content
        found[path] = Base(*snapshots.describe(path, mode, content), converts)
    return found


def among(blob: str, seen: Collection[tuple[str, bytes | None]]) -> Base | None:
    """Before its first edit a file mostly held its committed text, and git need not be asked.

    Only git knows what a CRLF or another mode stands for.
    """
    mode, _, oid = blob.partition(":@")
    held = {state: content for state, content in seen if state != ABSENT}
    if any(map(has_crlf, held.values())) or set(map(snapshots.git_mode_of, held)) != {mode}:
        return None
    same = (x for x, content in held.items() if content is not None and _oid_of(content) == oid)
    return next((Base(state, held[state], None) for state in same), None)


def has_crlf(content: bytes | None) -> bool:
    return b"\r\n" in (content or b"")


def objects(root: str, names: list[str], timeout: float | None) -> list[bytes | None]:
    """The content of each blob; None for one that is missing or too large."""

    def ask(option: str, asked: list[str]) -> bytes:
        lines = os.fsencode(real_path("".join(f"{name}\n" for name in asked)))
        return git.run(root, "cat-file", option, stdin=lines, timeout=timeout)

    headers = [line.split() for line in ask("--batch-check", names).splitlines()]
    sizes = [int(x[2]) if x[1:2] == [b"blob"] else snapshots.MAX_FILE + 1 for x in headers]
    small = [name for name, size in zip(names, sizes, strict=True) if size <= snapshots.MAX_FILE]
    stream, found = io.BytesIO(ask("--batch", small) if small else b""), {}
    for name in small:
        found[name] = stream.read(int(stream.readline().split()[2]) + 1)[:-1]
    return [found.get(name) for name in names]


def _oid_of(content: bytes) -> str:
    return sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def _attributes(
    root: str, paths: Collection[str], timeout: float | None
) -> dict[str, dict[str, str]]:
    arguments = ("check-attr", "-z", "--stdin", "text", "eol", *_FILTERS)
    fields = status.split(git.run(root, *arguments, stdin=status.joined(paths), timeout=timeout))
    found: dict[str, dict[str, str]] = {path: {} for path in paths}
    for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        found[path][name] = value
    return found


def _config(root: str, timeout: float | None) -> dict[str, str]:
    arguments = ("config", "-z", "--get-regexp", r"^core\.(autocrlf|eol|filemode)$")
    entries = status.split(git.run(root, *arguments, also_fine=1, timeout=timeout).lower())
    return {key: value or "true" for key, _, value in (x.partition("\n") for x in entries)}


def _converts(attributes: dict[str, str], config: dict[str, str], content: bytes) -> bool:
    """Unless `text` forces it, git leaves alone a file that was committed with CRLF."""
    if attributes["text"] in ("set", "unset"):
        return attributes["text"] == "set"
    is_automatic = config.get("core.autocrlf") in (*_TRUE, "input")
    is_asked = attributes["text"] == "auto" or attributes["eol"] not in _OFF or is_automatic
    return is_asked and b"\r" not in content and b"\0" not in content


def _checks_out_crlf(attributes: dict[str, str], config: dict[str, str]) -> bool:
    if attributes["eol"] not in _OFF:
        return attributes["eol"] == "crlf"
    if (automatic := config.get("core.autocrlf")) in (*_TRUE, "input"):
        return automatic != "input"
    return config.get("core.eol", "native") in (
        ("crlf", "native") if os.name == "nt" else ("crlf",)
    )
