"""What an interface saw of uncommitted work around one tool call, as plain values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from apiary_hooks.workspace.checkout import Checkout

EVERYTHING = "./"  # in place of a path


@dataclass
class Threat:
    """One way in which a command could take work away."""

    # Of `paths`: discard, remove, stash, autostash, rename or sweep. Else move the branch, rewrite
    # or drop commits, or take stashes.
    kind: str
    checkout: Checkout
    paths: Sequence[str]  # a folder ends in a slash
    objects: Sequence[str] = ()
    stashes: Sequence[str] = ()
    unkept: Sequence[str] = ()  # what goes too, and is of worth, though the journal lacks it
    # Ignored files that may be a build's or the person's, each with the time it was written.
    unexplained: Sequence[tuple[str, float]] = ()
    moved_secrets: Sequence[str] = ()  # which the journal gives to whoever moved them
    is_guess: bool = False  # the command does not say which paths it means
    doubt: str = ""  # why what it reaches could not be checked or kept

    @property
    def destroys(self) -> bool:
        return self.kind in ("discard", "remove", "stash")

    def reached(self, paths: Iterable[str]) -> set[str]:
        named = set(self.paths)
        folders = tuple(x.removeprefix(EVERYTHING) for x in self.paths if x.endswith("/"))
        return {path for path in paths if path in named or path.startswith(folders)}


@dataclass
class FileState:
    """What a file held when a hook read it."""

    checkout: Checkout
    path: str
    state: str
    is_ignored_secret: bool = False
    is_blind: bool = False  # what replaces it was not written with its content in mind
    was_looked_at: bool = False  # so the journal has this state


@dataclass
class Work:
    """What a tool call would do to uncommitted work."""

    threats: list[Threat] = field(default_factory=list)
    overwrites: list[FileState] = field(default_factory=list)  # about to be replaced whole
    seen: list[FileState] = field(default_factory=list)  # read by the agent, or written whole
    problems: list[str] = field(default_factory=list)


@dataclass
class Policy:
    """What a verdict depends on, beside the work that is at risk."""

    host: str
    level: str
    kin_unknown: bool  # any agent of this host may be this one's parent or child
    may_ask: bool = False  # the host has a permission dialog, and someone is there to answer

    def denies(self, peers_host: str) -> bool:
        """Whether harm to a peer is denied. It is not where that may be the caller's own kin."""
        return self.level == "block" and not (self.kin_unknown and peers_host == self.host)


@dataclass
class Verdict:
    """The guard's answer to a tool call. An empty one lets it run."""

    denial: str = ""
    question: str = ""  # for the host's permission dialog
    for_person: str = ""
    warnings: Sequence[str] = ()  # not yet put into a context
