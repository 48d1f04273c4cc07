"""Turns a path, however it was spelt, into what a lease is taken on."""

import os
from dataclasses import dataclass

from apiary_hooks.errors import InputError
from apiary_hooks.redaction import redact
from apiary_hooks.text import storable
from apiary_hooks.workspace import checkout as checkouts
from apiary_hooks.workspace import windows_paths
from apiary_hooks.workspace.checkout import Checkout

MAX_PATH = 4096
MAX_TARGETS = 2000


@dataclass
class Target:
    """What a tool call or a claim is aimed at."""

    checkout: Checkout
    kind: str  # file, folder or glob
    path: str  # from the checkout's root, with forward slashes; a folder's ends in one


def literal(path: str, cwd: str, here: Checkout) -> Target | None:
    """A path as a tool names it. None if it lies in no checkout, as a scratch file does."""
    return of_real(resolve(path, cwd), here)


def of_real(real: str, here: Checkout) -> Target | None:
    return _target(real, "folder" if os.path.isdir(real) else "file", here)


def typed(path: str, cwd: str, here: Checkout) -> Target:
    """A file, folder or glob as a person or an agent types it."""
    if not path.strip():
        raise InputError("A path is empty. Name a file, a folder or a glob; `.` is this folder.")
    if path.startswith(":/"):  # from the root, as in git
        path, cwd = path[2:] or ".", here.root
    real = resolve(path, cwd)
    if os.path.isfile(real):
        kind = "file"
    elif os.path.isdir(real):
        kind = "folder"
    elif "*" in path or "?" in path:
        kind = "glob"
        if "{" in path:
            raise InputError(f"Braces are not expanded in {path}. Give one glob for each choice.")
        real = os.path.join(real, "**") if path.endswith(("/", os.sep)) else real
    else:
        kind = "folder" if path.endswith(("/", os.sep)) else "file"
    if target := _target(real, kind, here):
        return target
    raise InputError(f"{path} is outside every repository, so it cannot be leased. Check the path.")


def policy_roots(here: Checkout, found: list[Target]) -> list[str]:
    """Work that touches several checkouts answers to the settings of them all."""
    return [*here.policy_roots, *(root for x in found for root in x.checkout.policy_roots)]


def check_count(paths: int) -> None:
    if paths > MAX_TARGETS:
        raise InputError(
            f"{paths:,} paths at once is over the limit of {MAX_TARGETS:,}. Claim their folder or "
            "a quoted glob instead."
        )


def spelt(path: str, absent: Checkout) -> Target:
    """A path in a checkout that cannot be looked at. Only its spelling says what it is."""
    path = recorded(path.removeprefix(":/").removeprefix("./"))
    kind = "glob" if "*" in path or "?" in path else "folder" if path[-1:] == "/" else "file"
    if not is_relative(path) or {"", "."} & set(path.removesuffix("/").split("/")):
        raise InputError(f"{path!r:.80} is not a plain path from the checkout's root. Give one.")
    return Target(
        checkout=absent, kind=kind, path=path + ("**" if kind == "glob" and path[-1] == "/" else "")
    )


def recorded(path: str) -> str:
    """A path as leases and the log have it, which may travel to a hub."""
    return redact(storable(path))[0]


def is_relative(path: str) -> bool:
    """Whether it stays under a root, as far as its spelling shows."""
    is_rooted = path.startswith(("/", "\\")) or path[1:3] in (":/", ":\\")
    return 0 < len(path) <= MAX_PATH and not is_rooted and ".." not in path.split("/")


def check_inside(path: str, here: Checkout) -> None:
    real = resolve(path.removeprefix(":/"), here.root)
    if not contains(here.root, real) or (checkouts.holding(real) or here).root != here.root:
        raise InputError(f"{path!r:.80} is outside the checkout. Give a path from its root.")


def resolve(path: str, cwd: str) -> str:
    if len(path) > MAX_PATH or "\0" in path:
        raise InputError(f"A path holds a NUL or is over {MAX_PATH:,} characters. Check the path.")
    return os.path.realpath(os.path.join(cwd, os.path.expanduser(windows_paths.native(path))))


def _target(real: str, kind: str, here: Checkout) -> Target | None:
    checkout = checkouts.holding(real if kind == "folder" else os.path.dirname(real), here) or here
    if not contains(checkout.root, real):
        return None
    path = recorded(os.path.relpath(real, checkout.root).replace(os.sep, "/"))
    return Target(checkout=checkout, kind=kind, path=f"{path}/" if kind == "folder" else path)


def contains(folder: str, real_path: str) -> bool:
    return os.path.join(real_path, "").startswith(os.path.join(folder, ""))
