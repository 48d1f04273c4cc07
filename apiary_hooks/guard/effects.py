"""What a tool call or a shell command is about to do, as far as can be told."""

from typing import NamedTuple


class GitCall(NamedTuple):
    cwd: str  # if it holds UNKNOWN, the call is judged as if it covered the whole checkout
    words: list[str]  # the subcommand and its arguments, with any alias expanded
    stdin: str | None
    config: dict[str, str]  # given with -c
    earlier: list[str]  # the subcommands that come before it in the same command


class Effects:
    """Paths are absolute, or relative to the event's working directory."""

    def __init__(self) -> None:
        self.edits: list[str] = []  # changed in part
        self.overwrites: list[str] = []  # replaced whole
        self.removes: list[str] = []
        self.copies: set[str] = set()  # those of `overwrites` that get another file's content
        self.renames: dict[str, str] = {}  # those of `removes` that live on, with their new paths
        # Removed paths that hold UNKNOWN. One that may be a folder ends in a slash.
        self.guesses: list[str] = []
        self.reads: list[str] = []
        self.intents: dict[str, object] = {}  # by path: see `journal/intents.py`
        self.git: list[GitCall] = []  # those that do more than look
        self.programs: list[list[str]] = []  # the words of each, without wrappers
        self.git_verbs: list[str] = []  # of all
        self.folders: list[str] = []  # where programs run that may write anything

    @property
    def writes(self) -> list[str]:
        return self.edits + self.overwrites + self.removes
