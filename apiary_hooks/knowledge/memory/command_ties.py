"""Finds the memories that are tied to a command which is about to run."""

import json
import os
from collections.abc import Sequence

from apiary_hooks.db.store import Transaction

# What follows one of these is a program too, as in `uv run pytest`.
_RUNNERS = {"-m", "run", "exec", "npx", "uvx", "bunx"}


def memories_for(tx: Transaction, programs: Sequence[Sequence[str]]) -> list[str]:
    """Of any project. `programs` has the words of each that the command runs."""
    return [
        row["id"]
        for row in tx.all("memories.on_commands")
        if any(runs(x, tied) for tied in json.loads(row["commands"]) for x in programs)
    ]


def runs(words: Sequence[str], tied: str) -> bool:
    """Its program is that of `tied`, and has those arguments in that order, among any others."""
    program, *arguments = tied.split()
    for at, word in enumerate(words):
        if (not at or words[at - 1] in _RUNNERS) and _name(word) == _name(program):
            rest = iter(words[at + 1 :])
            if all(argument in rest for argument in arguments):
                return True
    return False


def _name(program: str) -> str:
    return os.path.basename(program).removesuffix(".exe")
