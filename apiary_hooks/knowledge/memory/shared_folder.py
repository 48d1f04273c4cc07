"""The folder through which memories travel in git, and how it stands to the last sync."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError
from apiary_hooks.formats import text_files
from apiary_hooks.knowledge.memory import memory_file
from apiary_hooks.knowledge.memory.entries import Memory
from apiary_hooks.knowledge.memory.memory_file import MemoryFile
from apiary_hooks.workspace import git

FOLDER = ".apiary/memory"
MAX_FILES, MAX_BYTES = 20_000, 1024 * 1024

Version = tuple[str, str | None]  # a file's name, and git's id of its content; None: deleted


@dataclass
class SyncedFile:
    """A file and its memory, as they were when they last agreed."""

    name: str
    memory_id: str
    blob: str | None
    digest: str
    root: str


def last_synced(tx: Transaction, project_id: str) -> dict[str, SyncedFile]:
    rows = tx.all("synced_files.all", project_id=project_id)
    return {row["name"]: SyncedFile(**row) for row in rows}


def name_for(memory: Memory) -> str:
    words = re.findall(r"[a-z0-9]+", memory.text.lower())
    return f"{'-'.join(words[:6])[:50] or 'memory'}{ending_for(memory)}"


def ending_for(memory: Memory) -> str:
    return f"-{memory.id[-8:]}.md"


class SharedFolder:
    def __init__(self, root: str, timeout: float | None = None) -> None:
        self.root, self._timeout = root, timeout
        self.path = Path(root, FOLDER)
        if self.path.resolve() != self.path:
            raise InputError(f"{FOLDER} is behind a link, which could lead anywhere. Remove that.")

    @cached_property
    def blobs(self) -> dict[str, str]:
        """Git's id of each file there, which is the same whatever line ends were checked out."""
        files = (x for x in self.path.rglob("*") if x.suffix.lower() == ".md" and not x.is_dir())
        names = sorted(x.relative_to(self.path).as_posix() for x in files)
        names = [x for x in names if x.lower() != "readme.md" and x.isprintable()]
        if len(names) > MAX_FILES:
            raise InputError(f"{FOLDER} has over {MAX_FILES:,} files. Move some out.")
        links = {name: "a link" for name in names if (self.path / name).is_symlink()}
        return links | self.blobs_of([name for name in names if name not in links])

    def blobs_of(self, names: list[str]) -> dict[str, str]:
        if not names:
            return {}
        paths = os.fsencode("".join(f"{FOLDER}/{name}\n" for name in names))
        ids = git.run(self.root, "hash-object", "--stdin-paths", stdin=paths, timeout=self._timeout)
        return dict(zip(names, ids.decode().split(), strict=True))

    def read(self, name: str) -> MemoryFile:
        return memory_file.parse(self._text_of(name))

    def write(self, name: str, content: MemoryFile | None) -> None:
        file = self.path / name
        if not content:
            file.unlink(missing_ok=True)
            return
        former = self._text_of(name) if file.exists() else ""
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}.tmp")
        draft.write_bytes(content.text(replacing=former).encode())
        draft.replace(file)

    def _text_of(self, name: str) -> str:
        if (file := self.path / name).is_symlink():
            raise InputError("it is a link, which could lead anywhere. Put the text in its place.")
        return text_files.read(file, MAX_BYTES)[0]

    def has_moved_on(self, last: SyncedFile) -> bool:
        """Whether a file that differs was changed since then.

        If not, this is an older or another branch, or what was synced has been stashed, reset or
        cleaned away.
        """
        then, now = (last.name, last.blob), (last.name, self.blobs.get(last.name))
        if then in self._behind_head:
            return True
        is_by_hand = last.root == self.root and bool(now[1]) and now not in self._behind_head
        return is_by_hand and then not in self._anywhere

    def is_kept_elsewhere(self, last: SyncedFile) -> bool:
        """Whether a missing file was never here, and another branch or checkout has it."""
        if any(name == last.name for name, _ in self._behind_head):
            return False
        is_there = last.root != self.root and Path(last.root, FOLDER, last.name).exists()
        return is_there or (last.name, last.blob) in self._anywhere

    def count_incoming(self, known: dict[str, SyncedFile]) -> int:
        changed = (x for x in known.values() if self.blobs.get(x.name) != x.blob)
        return len(self.blobs.keys() - known) + sum(map(self.has_moved_on, changed))

    @cached_property
    def _behind_head(self) -> set[Version]:
        return self._versions("--ignore-missing", "HEAD")

    @cached_property
    def _anywhere(self) -> set[Version]:
        return self._versions("--all")

    def _versions(self, *commits: str) -> set[Version]:
        listing = ("--full-history", "-m", "--root", "--raw", "--no-abbrev", "--no-renames", "-z")
        command = ("log", *listing, "--format=", *commits, "--", FOLDER)
        printed = os.fsdecode(git.run(self.root, *command, timeout=self._timeout))
        found = re.findall(rf" (\w+) (\w)\0{re.escape(FOLDER)}/([^\0]+)", printed)
        return {(name, None if how == "D" else blob) for blob, how, name in found}
