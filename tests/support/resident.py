"""Plays a host that sends the hooks around tools to its MCP server, as its config says."""

import json
import os
import re

from tests.support.sessions import Answer, Session, event_of

_CONFIGS = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}
_handshakes = {}  # by the copy of the package that answered: its files in the cache


class ResidentSession(Session):
    def __init__(self, world, host, server, **options):
        super().__init__(world, host, **{"env": {"CLAUDE_PID": os.getpid()}} | options)
        self.server = server

    def send(self, sample_name, **fields):
        hooks = json.loads((self.world.home / _CONFIGS[self.host]).read_text())["hooks"]
        (handler,) = hooks[event_of(sample_name)][0]["hooks"]
        payload = self.payload(sample_name, **fields)
        if "command" in handler:
            command, raw = ["sh", "-c", handler["command"]], json.dumps(payload).encode()
            said = self.world.run(command, stdin=raw, env=self.env).out
        else:
            self.last = self._filled(handler["input"], payload)
            meta = {"threadId": payload.get("agent_id", self.id)} if self.host == "codex" else {}
            said = self.server.call(handler["tool"], meta=meta, **self.last).text
        return Answer(json.loads(said or "{}"), self.host)

    def _filled(self, template, payload):
        if isinstance(template, dict):
            return {key: self._filled(value, payload) for key, value in template.items()}
        if not (field := re.fullmatch(r"\$\{(.*)\}", template)):
            return template
        if self.host == "codex":
            return payload[field[1]]  # it would skip the hook
        value = payload
        for key in field[1].split("."):
            value = (value or {}).get(key, "")
        return value if isinstance(value, str) else json.dumps(value)


def resident(world, host="claude"):
    world.cli("install", "--yes", "--resident", "--host", host)
    _as_if_served_before(world)
    session = ResidentSession(world, host, world.mcp())
    session.start()
    return session


def _as_if_served_before(world):
    """Only the first handshake in a home starts the SDK, which takes seconds."""
    cache, package = world.store.with_name("cache"), world.env.get("PYTHONPATH")
    if package not in _handshakes:
        world.mcp().close()
        _handshakes[package] = {file.name: file.read_bytes() for file in cache.glob("mcp-*")}
    cache.mkdir(exist_ok=True)
    for name, answer in _handshakes[package].items():
        (cache / name).write_bytes(answer)
