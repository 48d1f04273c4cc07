"""What a door saw of uncommitted work around one tool call, as plain values."""

from __future__ import annotations

from apiary_hooks.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from apiary_hooks.workspace.checkout import Checkout


class Threat(Record):
    # discard, remove, stash or sweep `paths`; move the branch; rewrite commits or take stashes
    kind: str
    checkout: Checkout
    paths: list[str]  # a folder ends in a slash
    objects: list[str]
    stashes: Sequence[str] = ()


class FileState(Record):
    checkout: Checkout
    path: str
    state: str


class Work:
    def __init__(self) -> None:
        self.threats: list[Threat] = []
        self.overwrites: list[FileState] = []  # about to be replaced whole
        self.seen: list[FileState] = []  # read by the agent, or written whole
        self.problems: list[str] = []
