"""Works out how a host's config files must change. Nothing here writes."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from apiary_hooks.errors import ConfigError
from apiary_hooks.formats import jsonc
from apiary_hooks.hosts.model import ServerEntry
from apiary_hooks.install import entries, plugin_file, server_entry, toml_file
from apiary_hooks.install.hooks_file import HooksFile
from apiary_hooks.install.hosts import Host
from apiary_hooks.install.json_file import JsonFile, Scaffolding
from apiary_hooks.install.receipts import Receipts
from apiary_hooks.redaction import redact
from apiary_hooks.workspace.checkout import Checkout

MAX_BYTES = 16 * 1024 * 1024  # Claude Code keeps its history beside its servers


@dataclass
class FileEdit:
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


class PendingEdits:
    """Edits that are not written yet. One file may hold hooks, a server and approvals."""

    def __init__(self) -> None:
        self._receipts = Receipts()
        self._json: dict[Path, tuple[str | None, JsonFile]] = {}
        self._whole: list[FileEdit] = []

    def set_hooks(self, host: Host, file: Path, *, wanted: bool) -> None:
        if host.install.layout == "plugin":
            with naming(file):
                if (before := read(file)) is not None:
                    plugin_file.hook_of(before)
            after = plugin_file.render(host) if wanted else None
            self._whole.append(FileEdit(file, before, after, uninstalls=not wanted))
            return
        opened = self.hooks_files(host, file)
        items = entries.for_host(host) if wanted else {}
        # Ours go where the person's own hooks for that event are, so that neither hides the other.
        homes = {
            event: next((path for path, hooks in opened.items() if hooks.is_used_for(event)), file)
            for event in items
        }
        for path, hooks in opened.items():
            with naming(path):
                hooks.set_entries({event: x for event, x in items.items() if homes[event] == path})

    def set_server(self, server: ServerEntry, file: Path, hooks: Path, *, wanted: bool) -> None:
        with naming(file):
            old = self.server_in(server, file)
            if file.suffix == ".toml":
                entry = server_entry.updated(server, old, wanted=wanted)
                before = read(file)
                after = toml_file.with_table(before or "", server.under, server_entry.NAME, entry)
                self._whole.append(self._change(file, before, after, Scaffolding(), wanted))
            else:
                server_entry.put_in_json(self._open(file), server, wanted=wanted)
        if server.approve_in:
            with naming(hooks):
                server_entry.approve_in_json(
                    self._open(hooks), server.approve_in, old, wanted=wanted
                )

    def set_status_line(self, host: Host, file: Path, *, adds: bool, keeps: bool) -> None:
        for key, template in (host.install.status_line or {}).items():
            with naming(file):
                opened, ours = self._open(file), entries.status_line(template)
                if adds:
                    opened.ensure((key,), ours)
                elif entries.is_own_status_line(old := opened.document.data.get(key)) and not keeps:
                    opened.document.remove((key,))
                elif entries.is_own_status_line(old) and old | ours != old:  # apiary has moved
                    opened.document.replace((key,), old | ours)

    def has_setting(self, file: Path, key: str) -> bool:
        return key in self._open(file).document.data

    def server_in(self, server: ServerEntry, file: Path) -> Any:
        if file.suffix == ".toml":
            return toml_file.table_in(read(file) or "", server.under, server_entry.NAME)
        return server_entry.in_json(self._open(file), server)

    def hooks_files(self, host: Host, file: Path) -> dict[Path, HooksFile]:
        """The host's hooks file, then any beside it whose hooks it hides, event by event."""
        opened = {}
        for path in (file, *(file.with_name(name) for name in host.install.hides)):
            with naming(path):
                under = host.install.under if path == file else "hooks"
                opened[path] = HooksFile(self._open(path), host.install, under)
        return opened

    def changes(self) -> list[FileEdit]:
        edited = (
            self._change(path, before, file.text, file.added, file.holds_ours)
            for path, (before, file) in self._json.items()
        )
        return [change for change in (*edited, *self._whole) if change.before != change.after]

    def _open(self, path: Path) -> JsonFile:
        if path not in self._json:
            before, receipt = read(path), self._receipts.get(path)
            self._json[path] = (
                before,
                JsonFile(before or "", receipt.scaffolding if receipt else None),
            )
        return self._json[path][1]

    def _change(
        self, path: Path, before: str | None, text: str, added: Scaffolding, holds_ours: bool
    ) -> FileEdit:
        receipt = self._receipts.get(path)
        is_gone = not text and (before is None or (receipt is not None and receipt.is_new))
        return FileEdit(path, before, None if is_gone else text, added, not holds_ours)


def changes(
    host: Host,
    scope: str,
    checkout: Checkout,
    *,
    hooks: bool,
    mcp: bool,
    statusline: bool = False,
) -> list[FileEdit]:
    draft, file = PendingEdits(), host.config_file(scope, checkout)
    draft.set_hooks(host, file, wanted=hooks)
    draft.set_status_line(host, file, adds=statusline, keeps=hooks)
    if (server := host.dialect.server) and (server_file := host.server_file(scope, checkout)):
        draft.set_server(server, server_file, file, wanted=mcp)
    # The first file to be written made the folder, and so is the last to go.
    return draft.changes()[:: 1 if hooks else -1]


def lacks_status_line(host: Host, checkout: Checkout) -> bool:
    """In all of its files, since one would hide another's."""
    files = [host.config_file(scope, checkout) for scope in ("user", "project")]
    files += [Path(checkout.root, other) for other in host.install.also_reads]
    keys, draft = host.install.status_line or {}, PendingEdits()
    with suppress(ConfigError):
        return bool(keys) and not any(draft.has_setting(x, key) for x in files for key in keys)
    return False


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
