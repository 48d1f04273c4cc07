"""What a tool call or a shell command is about to do, as far as can be told."""

from apiary_hooks.record import Record


class GitCall(Record):
    cwd: str
    words: list[str]  # the subcommand and its arguments


class Effects:
    """Paths are absolute, or relative to the event's working directory."""

    def __init__(self) -> None:
        self.edits: list[str] = []  # changed in part
        self.overwrites: list[str] = []  # replaced whole
        self.removes: list[str] = []
        self.reads: list[str] = []
        self.intents: dict[str, object] = {}  # by path: see `journal/intents.py`
        self.git: list[GitCall] = []
        self.folders: list[str] = []  # where programs run that may write anything

    @property
    def writes(self) -> list[str]:
        return self.edits + self.overwrites + self.removes
