"""Opens a host in a worktree: at a terminal, or as a headless worker that can be resumed."""

import json
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from apiary_hooks import home
from apiary_hooks.errors import ConfigError
from apiary_hooks.formats.records import build
from apiary_hooks.hosts import catalog
from apiary_hooks.hosts.model import Dialect, Launch
from apiary_hooks.hosts.shapes import fill
from apiary_hooks.workspace import children
from apiary_hooks.worktrees.repository import Repository

# A host shows these as the person's words, so they hold nobody else's.
BEGIN = (
    "Do the task that apiary has given you; your briefing has it. This worktree and its branch "
    "are yours alone. Commit your work if you may, and do not push."
)
GO_ON = "Your branch could not be landed. apiary's briefing says why. Put that right."
MERGING = (
    " The main branch is being merged into yours. Edit each file in conflict, so that it has the "
    "work of both and no conflict markers. apiary then finishes the merge."
)


@dataclass
class Worker:
    host: str
    agent: str
    seconds: int = 30 * 60
    turns: int = 100
    dollars: float = 5
    skips_permissions: bool = False

    def run(self, root: str, log: Path, prompt: str, session: str | None = None) -> str:
        """Returns how it failed, if it did."""
        dialect = catalog.load(self.host)
        how = launch_of(dialect)
        words = [*how.headless, *(how.unchecked if self.skips_permissions else how.checked)]
        words += [*(how.resume if session else ()), *how.headless_prompt]
        limits = {"$turns": str(self.turns), "$dollars": str(self.dollars)}
        words = fill(words, limits | {"$session": session, "$prompt": prompt})
        code = children.run([program_of(dialect), *words], root, log, self.seconds, appends=True)
        return "reached its time limit" if code is None else f"exited with {code}" if code else ""

    def save(self, repository: Repository, branch: str) -> None:
        home.publish(str(_file(repository, branch)), json.dumps(vars(self)).encode())


def of_branch(repository: Repository, branch: str) -> Worker | None:
    with suppress(OSError, TypeError, ValueError):
        return build(Worker, json.loads(_file(repository, branch).read_bytes()))
    return None


def forget(repository: Repository, branch: str) -> None:
    _file(repository, branch).unlink(missing_ok=True)


def log_of(repository: Repository, branch: str) -> Path:
    return repository.folder / "logs" / f"{home.file_name(branch)}.log"


def at_a_terminal(dialect: Dialect) -> list[str]:
    return [program_of(dialect), *fill(list(launch_of(dialect).interactive), {"$prompt": BEGIN})]


def launch_of(dialect: Dialect) -> Launch:
    if not dialect.launch:
        raise ConfigError(
            f"apiary cannot start {dialect.title}. Use --no-launch, and open it in the worktree."
        )
    return dialect.launch


def program_of(dialect: Dialect) -> str:
    if not (found := shutil.which(name := launch_of(dialect).program)):
        raise ConfigError(f"{dialect.title}'s program `{name}` is not on PATH. Install it first.")
    return found


def _file(repository: Repository, branch: str) -> Path:
    return repository.folder / "workers" / f"{home.file_name(branch)}.json"
