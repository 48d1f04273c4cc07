"""A raw client of protocol 2024-11-05, on a real `apiary mcp` process."""

import itertools
import json
import shutil
import subprocess
from dataclasses import dataclass


@dataclass
class ToolResult:
    text: str
    failed: bool

    @property
    def json(self):
        return json.loads(self.text)


class McpClient:
    def __init__(self, world, *options, env=None, cwd=None, under=()):
        command = [*under, shutil.which("apiary", path=world.env["PATH"]), "mcp", *options]
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        server = subprocess.Popen(
            command, cwd=cwd or world.repo, env=world.env | (env or {}), **pipes
        )
        self.process = world.enter_context(server)
        self._ids = itertools.count(1)
        client = {"name": "test", "version": "1"}
        self.hello = self.ask(
            "initialize", protocolVersion="2024-11-05", capabilities={}, clientInfo=client
        )
        self.send(method="notifications/initialized")

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method, part="result", /, **params):
        """Every line that the server writes must be the frame that was asked for."""
        self.send(id=(asked := next(self._ids)), method=method, params=params)
        frame = json.loads(self.process.stdout.readline())
        assert (frame["jsonrpc"], frame["id"]) == ("2.0", asked)
        assert part in frame, frame
        return frame[part]

    def call(self, tool, /, *, meta=None, fails=False, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments, _meta=meta or {})
        (block,) = result["content"] or [{"text": ""}]  # a hook with no opinion
        assert result.get("isError", False) == fails, block["text"]
        return ToolResult(block["text"], fails)

    def refusal(self, tool, /, *, meta=None, **arguments):
        """The message of a protocol error."""
        asked = {"name": tool, "arguments": arguments, "_meta": meta or {}}
        return self.ask("tools/call", "error", **asked)["message"]

    def name(self, **options):
        return self.call("whoami", **options).text.removeprefix("You are ").rstrip(".")

    def close(self):
        self.process.stdin.close()
        return self.process.wait(timeout=30)
