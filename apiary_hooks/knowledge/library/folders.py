"""Lists a folder's files as git would."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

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
