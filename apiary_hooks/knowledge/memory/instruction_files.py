"""Finds and reads the instruction files that hosts load by themselves."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from apiary_hooks.errors import InputError
from apiary_hooks.formats import text_files
from apiary_hooks.hosts import catalog, config_files
from apiary_hooks.hosts.model import Instructions
from apiary_hooks.knowledge.memory import rules
from apiary_hooks.workspace import git
from apiary_hooks.workspace.checkout import Checkout

MAX_BYTES = 1024 * 1024
SUFFIXES = (".md", ".mdc", ".markdown")

_SURELY_LOADED = 32 * 1024  # characters; Codex reads no further


def of_all_hosts() -> list[Instructions]:
    return [dialect.instructions for dialect in catalog.usable() if dialect.instructions]


def detect(checkout: Checkout) -> list[Path]:
    """Every host's files for this project, with those in its folders and the host's own notes."""
    root, found = Path(checkout.root), []
    for host in of_all_hosts():
        found += _loaded_by(host, checkout)
        found += in_folder(notes.parent) if (notes := notes_of(host, checkout)) else []
    if checkout.is_git:
        names = (f":(glob)*/**/{name}" for name in names_for_folders())
        listed = git.text(checkout.root, "ls-files", "-z", "--", *names).split("\0")[:-1]
        found += _inside(root, (root / name for name in listed))
    return with_includes(found)


def names_for_folders() -> set[str]:
    """A file of such a name is about the folder that it is in."""
    return {x for host in of_all_hosts() for x in host.project if re.fullmatch(r"\w+\.md", x)}


def in_folder(folder: Path) -> list[Path]:
    return _inside(folder, (x for x in sorted(folder.rglob("*")) if x.suffix.lower() in SUFFIXES))


def user_file(host: Instructions) -> Path | None:
    place = config_files.first_of(host.user)
    return Path(place) if place else None


def notes_of(host: Instructions, checkout: Checkout) -> Path | None:
    project = re.sub(r"[^A-Za-z0-9]", "-", checkout.main_root)
    place = config_files.first_of(host.notes)
    return Path(place.replace("$project", project)) if place else None


def known_to(host: Instructions, checkout: Checkout) -> Iterator[str]:
    """The text of each rule that this host gives its agents itself."""
    for file in with_includes(_loaded_by(host, checkout)):
        with suppress(InputError, OSError):
            parsed = rules.parse(read(file)[:_SURELY_LOADED])
            yield from () if parsed.is_on_request else (rule.content for rule in parsed.rules)


def with_includes(files: Iterable[Path]) -> list[Path]:
    """Each once, with the files that it names on a line such as `@docs/style.md`."""
    pending, found = list(files), dict[Path, Path]()
    for file in pending:
        if found.setdefault(file.resolve(), file) is file:
            with suppress(InputError, OSError):
                named = (file.parent / name for name in rules.INCLUDE.findall(read(file)))
                pending += _inside(file.parent, named)
    return list(found.values())


def read(file: Path) -> str:
    return text_files.read(file, MAX_BYTES)[0]


def _loaded_by(host: Instructions, checkout: Checkout) -> list[Path]:
    root = Path(checkout.root)
    in_project = (
        file for glob in (*host.project, *host.private) for file in sorted(root.glob(glob))
    )
    own = (user_file(host), notes_of(host, checkout))
    return _inside(root, in_project) + [file for file in own if file and file.is_file()]


def _inside(folder: Path, files: Iterable[Path]) -> list[Path]:
    """A link that came with a clone could lead to any file of the person's."""
    real = os.path.realpath(folder)
    return [x for x in files if x.is_file() and x.resolve().is_relative_to(real)]
