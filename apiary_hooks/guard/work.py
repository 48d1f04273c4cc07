"""What a door saw of uncommitted work around one tool call, as plain values."""

from __future__ import annotations

from apiary_hooks.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from apiary_hooks.workspace.checkout import Checkout
    from apiary_hooks.workspace.targets import Target


class Threat(Record):
    # discard, remove, stash or sweep `paths`; move the branch; rewrite commits or take stashes
    kind: str
    checkout: Checkout
    paths: list[str]  # a folder ends in a slash
    objects: list[str]
    stashes: Sequence[str] = ()


class Sighting(Record):
    target: Target
    state: str
    before: str = ""
    grade: str = "found"
    head: str = ""
    moved_from: str = ""  # an uncommitted file that held this before the command


class Work:
    def __init__(self) -> None:
        self.threats: list[Threat] = []
        self.overwrites: list[Sighting] = []  # files about to be replaced whole, as they are now
        self.seen: list[Sighting] = []  # files that the agent has read, or written whole
        self.versions: list[Sighting] = []
        self.objects: list[str] = []  # commits and stash entries that the agent has made
        self.problems: list[str] = []
