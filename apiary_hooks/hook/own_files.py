"""Keeps an agent from switching apiary off by writing to its files, or to a host's config."""

import os
import re

from apiary_hooks import home, settings
from apiary_hooks.guard import wording
from apiary_hooks.hosts import catalog, config_files
from apiary_hooks.hosts.model import Install
from apiary_hooks.journal import intents, snapshots
from apiary_hooks.text import inline
from apiary_hooks.workspace import targets
from apiary_hooks.workspace.checkout import Checkout

_CONFIG_ENDINGS = (".json", "apiary.ts")
_MARKS = ("apiary-hook", "apiary_hook", "APIARY_", "SUCCUBUS_")


def refusal(written: dict[str, object], command: str, here: Checkout) -> str:
    """`written` has the real path of each file or folder, with its intent if that is known."""
    folder = os.path.realpath(home.path())
    ours = [folder, *map(settings.project_file, here.policy_roots)]
    for path, intent in written.items():
        if targets.contains(folder, path) or any(_reaches(path, file, here) for file in ours):
            step = "`apiary config set` can make a setting stricter."
            return _refusal(path, "apiary's own settings or store", step)
        may_be_config = path.endswith(_CONFIG_ENDINGS) or os.path.isdir(path)
        for file, install in _hook_files(here).items() if may_be_config else ():
            if _reaches(path, file, here) and _changes_hooks(file, install, intent, command):
                step = "Your edit tool can change other parts of it."
                return _refusal(file, "how the host runs apiary", step)
    return ""


def _reaches(path: str, file: str, here: Checkout) -> bool:
    """To remove the whole checkout is for the guard to judge."""
    is_inside = targets.contains(path, file) and os.path.exists(file)
    return path == file or (is_inside and not targets.contains(path, here.root))


def _hook_files(here: Checkout) -> dict[str, Install]:
    return {
        file: dialect.install
        for dialect in catalog.usable()
        if dialect.install
        for file in config_files.hook_files(dialect, here)
    }


def _changes_hooks(file: str, install: Install, intent: object, command: str) -> bool:
    """Of a command, it is known only that it may take anything out, and put its own words in."""
    switches = (key.partition(".")[0] for key in install.off_switch or ())
    pattern = re.compile(f"(?:{'|'.join((*_MARKS, *switches))})[^,}}]*".encode())

    def marked(text: bytes) -> list[bytes]:
        return sorted(pattern.findall(b"".join(text.split())))

    before = snapshots.read(file)[1] or b""
    if not intent:
        return bool(marked(before + command.encode(errors="replace")))
    after = intents.applied(intent, before, before)
    return after is not None and marked(before) != marked(after)


def _refusal(file: str, what: str, step: str) -> str:
    return f"{wording.BLOCKED} Only the person may change {what}, in {inline(file, 200)}. {step}"
