"""What must hold for any bytes given to our own parsers. `python -m tests.fuzz.run` searches."""

import json
import os
from contextlib import suppress

from apiary_hooks.errors import ApiaryError, ConfigError
from apiary_hooks.formats import jsonc
from apiary_hooks.guard import commands, patches
from apiary_hooks.hook import events, observe
from apiary_hooks.hosts import catalog
from apiary_hooks.install import entries, hosts, toml_file
from apiary_hooks.install.hooks_file import HooksFile
from apiary_hooks.install.json_file import JsonFile

_SERVER = {"command": "apiary", "args": ["mcp"], "tools": {"say": {"approval_mode": "approve"}}}
_loaded = {}


def payloads(data):
    """A line that names the dialect and the event, then the payload. It is refused, or observed."""
    heading, _, raw = data.partition(b"\n")
    name, _, event_name = heading.decode(errors="replace").partition(" ")
    with suppress(ApiaryError):
        dialect = _loaded[name] = _loaded.get(name) or catalog.load(name)
        event = events.classify(dialect, event_name, events.parse(raw))
        report, *_ = observe.observe(dialect, name, event, None)
        (report.session + report.source + (event.parent_session or "")).encode()  # for the store


def patch(data):
    text = data.decode(errors="replace")
    effects = patches.effects_of(text)
    for path in (*effects.edits, *effects.overwrites, *effects.removes):
        assert path == path.strip() != ""
        assert path in text
    assert vars(patches.effects_of(text.replace("\n", "\r\n"))) == vars(effects)


def shell(data):
    with suppress(ApiaryError):
        effects = commands.effects_of(data.decode(errors="replace"), os.getcwd())
        for path in (*effects.writes, *effects.reads, *effects.folders):
            assert os.path.isabs(path)
            os.path.realpath(path)


def config(data):
    """Installing keeps what was there, and uninstalling gives it back."""
    with suppress(ConfigError):
        text = jsonc.decode(data)
        (_json if text.lstrip("\ufeff \r\n")[:1] in "{/" else _toml)(text)


def _json(text):
    host = _loaded["host"] = _loaded.get("host") or hosts.named(["claude"])[0]
    items = dict(list(entries.items(host, "apiary-hook", [], "posix").items())[:3])
    file = JsonFile(text)
    hooks = HooksFile(file, host.install, "hooks")
    was_there = hooks.own_commands()
    hooks.set_entries(items)
    assert [event for event, _ in hooks.own_commands() if event in items]
    json.dumps(jsonc.JsonDocument(file.text).data)
    file = JsonFile(file.text, file.added)
    HooksFile(file, host.install, "hooks").set_entries({})
    assert was_there or file.text == text


def _toml(text):
    added = toml_file.with_table(text, "mcp_servers", "apiary", _SERVER)
    assert toml_file.table_in(added, "mcp_servers", "apiary") == _SERVER
    removed = toml_file.with_table(added, "mcp_servers", "apiary", None)
    assert "mcp_servers" in toml_file.parse(text) or toml_file.parse(removed) == toml_file.parse(
        text
    )
