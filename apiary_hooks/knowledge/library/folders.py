"""Lists a folder's files as git would, and reads them as text."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import chardet

from apiary_hooks.errors import InputError
from apiary_hooks.knowledge.library import documents
from apiary_hooks.workspace import git, git_files

MAX_FILES = 20_000


def walk(folder: Path, *, follow_links: bool, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Files and links that no .gitignore leaves out, in a repository or not."""
    real = folder.resolve()
    if real in above or ".git" in real.parts:
        return
    if not real.is_dir():
        yield from ([folder] if real.name in _listed(real.parent, f":(literal){real.name}") else [])
        return
    for name in _listed(real):
        path = folder / name
        if path.is_dir() and (follow_links or not path.is_symlink()):  # a link, or a repository
            yield from walk(path, follow_links=follow_links, above=(*above, real))
        elif os.path.lexists(path):
            yield path


def read(file: Path) -> tuple[str, str]:
    """The text, with plain line ends, and the encoding that it was read in."""
    if file.stat().st_size > documents.MAX_TEXT_BYTES:
        raise InputError(f"it is over {documents.MAX_TEXT_BYTES >> 20} MB")
    return decode(file.read_bytes())


def decode(raw: bytes) -> tuple[str, str]:
    era = chardet.EncodingEra.MODERN_WEB
    sample = raw.replace(b"\x1b[", b"")  # a log's colours would make it look binary
    if not (
        encoding := chardet.detect(sample, encoding_era=era, max_bytes=len(raw) or 1)["encoding"]
    ):
        raise InputError("it is binary, and not text")
    return raw.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n"), encoding


def _listed(folder: Path, *only: str) -> list[str]:
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *only)
    if any(git_files.git_folder(str(each)) for each in (folder, *folder.parents)):
        names = git.run(str(folder), *listing, timeout=None)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            git.run(scratch, "init", "--quiet", "--bare", timeout=None)
            names = git.run(
                str(folder), f"--git-dir={scratch}", "--work-tree=.", *listing, timeout=None
            )
    return sorted(set(os.fsdecode(names).split("\0")) - {"", "./"})
