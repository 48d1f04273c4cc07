"""What the search for threats may ask of this machine, and by when."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from apiary_hooks.workspace import git
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.status import Status


@dataclass
class Scene:
    """The surroundings in which a command is judged."""

    here: Checkout
    status_of: Callable[[Checkout], Status]
    known_roots: Sequence[str]  # of the checkouts in which apiary has seen anyone
    deadline: float  # on the monotonic clock
    ignores_may_change: bool = False  # so a later `git clean` may reach what is ignored now
    given_to_git: Sequence[str] = ()  # ignored files of worth that the command stages or stashes

    def note_changing(self, paths: Iterable[str]) -> None:
        self.ignores_may_change |= any(path.endswith(".gitignore") for path in paths)

    @property
    def timeout(self) -> float:
        """Raises once time is up."""
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError("There was too much to check in a hook's time.")
        return round(min(left + 0.1, git.TIMEOUT), 1)

    def git(self, folder: str, *arguments: str, stdin: bytes = b"", also_fine: int = 0) -> bytes:
        untranslated = {"LC_ALL": "C"}
        return git.run(
            folder,
            *arguments,
            stdin=stdin,
            env=untranslated,
            timeout=self.timeout,
            also_fine=also_fine,
        )
