"""Works out how a host's config files must change. Nothing here writes."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from apiary_hooks import jsonc
from apiary_hooks.errors import ConfigError
from apiary_hooks.install import entries, plugin_file
from apiary_hooks.install.hooks_file import HooksFile, Scaffolding
from apiary_hooks.install.hosts import Host
from apiary_hooks.install.receipts import Receipts
from apiary_hooks.redaction import redact

MAX_BYTES = 1024 * 1024


@dataclass
class Change:
    """To one file. None stands for a file that does not exist."""

    file: Path
    before: str | None
    after: str | None
    added: Scaffolding = field(default_factory=Scaffolding)
    uninstalls: bool = False

    def diff(self) -> str:
        old, new = ((text or "").splitlines() for text in (self.before, self.after))
        lines = difflib.unified_diff(old, new, str(self.file), str(self.file), n=2, lineterm="")
        return redact("\n".join(lines))[0]


def changes(host: Host, file: Path, *, installing: bool) -> list[Change]:
    if host.install.layout == "plugin":
        with naming(file):
            if (before := read(file)) is not None:
                plugin_file.hook_of(before)
        after = plugin_file.render(host) if installing else None
        planned = [Change(file, before, after, uninstalls=not installing)]
    else:
        planned = _json_changes(host, file, installing)
    return [change for change in planned if change.before != change.after]


def open_hooks_files(host: Host, file: Path) -> dict[Path, HooksFile]:
    """The host's hooks file, then any beside it whose hooks it hides, event by event."""
    opened = {}
    for path in (file, *(file.with_name(name) for name in host.install.hides)):
        with naming(path):
            under = host.install.under if path == file else "hooks"
            opened[path] = HooksFile(read(path) or "", host.install, under)
    return opened


def read(file: Path) -> str | None:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ConfigError(f"it is larger than {MAX_BYTES >> 20} MB.")
        return jsonc.decode(file.read_bytes())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ConfigError(f"{error.strerror}.") from error


@contextmanager
def naming(file: Path) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise ConfigError(
            f"{file} cannot be used and was left alone: {error} Correct it."
        ) from error


def _json_changes(host: Host, file: Path, installing: bool) -> list[Change]:
    opened = open_hooks_files(host, file)
    wanted = entries.for_host(host) if installing else {}
    # Ours go where the person's own hooks for that event are, so that neither hides the other.
    homes = {
        event: next((path for path, hooks in opened.items() if hooks.is_used_for(event)), file)
        for event in wanted
    }
    receipts = Receipts()
    planned = []
    for path, hooks in opened.items():
        here = {event: item for event, item in wanted.items() if homes[event] == path}
        receipt = receipts.get(path)
        with naming(path):
            before = read(path)
            text = hooks.with_entries(here, receipt.scaffolding if receipt else None)
        is_gone = not text and (before is None or (receipt is not None and receipt.is_new))
        planned.append(Change(path, before, None if is_gone else text, hooks.added, not here))
    return planned
