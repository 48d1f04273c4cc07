"""Drive the real Claude Code binary against a scripted Anthropic Messages API.

Beyond the common steps, a native call may carry a script for the subagent it starts:

    {"call": "Agent", "args": {"description": "d", "prompt": "unique text"}, "steps": [...]}
"""

from __future__ import annotations

import json
import subprocess
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any

from .common import HOSTS_DIR, Reply, Run, Script, Step, clean_env, model_server
from .terminal import Terminal, running

BINARY = HOSTS_DIR / "claude" / "node_modules" / ".bin" / "claude"
BYPASS = ("--permission-mode", "bypassPermissions")

Call = tuple[str, dict[str, Any]]


def tool_call(step: Step) -> Call:
    """The native tool name and input for a step."""
    if "read" in step:
        return "Read", {"file_path": str(step["read"])}
    if "write" in step:
        return "Write", {"file_path": str(step["write"]), "content": step["content"]}
    if "edit" in step:
        change = {"old_string": step["old"], "new_string": step["new"]}
        return "Edit", {"file_path": str(step["edit"]), **change}
    if "shell" in step:
        return "Bash", {"command": step["shell"]}
    if "mcp" in step:
        return "mcp__{}__{}".format(*step["mcp"]), step.get("args", {})
    return step["call"], step.get("args", {})


def message(call: Call | None, model: str) -> Reply:
    """One streamed assistant message: a tool call, or "done"."""
    block: dict[str, Any] = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "done"}
    if call is not None:
        name, args = call
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(args)}
    usage = {"input_tokens": 10, "output_tokens": 1}
    head = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
    head["model"] = model
    stop = {"stop_reason": "end_turn" if call is None else "tool_use"}
    events: list[dict[str, Any]] = [
        {"type": "message_start", "message": {**head, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]
    body = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
    return 200, "text/event-stream", body.encode()


class Model:
    """Answers each conversation, the main one or a subagent's, from its own script."""

    def __init__(self, steps: list[Step], translate: Callable[[Step], Call] = tool_call) -> None:
        self.requests: list[dict[str, Any]] = []
        self._translate = translate
        self._main = Script(steps)
        self._subagents = {s["args"]["prompt"]: Script(s["steps"]) for s in steps if "steps" in s}

    def __call__(self, path: str, body: dict[str, Any]) -> Reply:
        if path.split("?")[0] != "/v1/messages":
            return 404, "application/json", b"{}"
        self.requests.append(body)
        # Side requests, such as the one for a title, offer no tools and must not use up a step.
        step = self._script(body).next_tool_step() if body.get("tools") else None
        return message(self._translate(step) if step else None, body["model"])

    def _script(self, body: dict[str, Any]) -> Script:
        opening = json.dumps(list(takewhile(lambda m: m["role"] != "assistant", body["messages"])))
        own = (s for text, s in self._subagents.items() if json.dumps(text)[1:-1] in opening)
        return next(own, self._main)


def host_env(url: str, home: Path, extra: dict[str, str] | None = None) -> dict[str, str]:
    """The environment that points the host at the scripted model and nowhere else."""
    scratch = Path(home) / "tmp"
    scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
    settings = {
        # Keeps scratch files and the session's inbox socket away from the user's real sessions.
        "CLAUDE_CODE_TMPDIR": str(scratch),
        "XDG_RUNTIME_DIR": str(scratch),
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "IS_SANDBOX": "1",  # bypass mode is refused to root without it
    }
    return clean_env(home, {**settings, **(extra or {})})


def converse(steps: list[Step], prompts: list[str], *, cwd: Path, home: Path) -> Run:
    """Give one process several prompts, each after the turn before it."""
    model = Model(steps)
    streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    command = [str(BINARY), "--print", *streams, *BYPASS]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        model_server(model) as url,
        subprocess.Popen(command, cwd=cwd, env=host_env(url, home), **pipes) as host,
    ):
        for prompt in prompts:
            line = {"type": "user", "message": {"role": "user", "content": prompt}}
            print(json.dumps(line), file=host.stdin, flush=True)
            next(line for line in host.stdout if json.loads(line)["type"] == "result")
        host.communicate()
    return Run(host.returncode, "", "", None, model.requests)


@contextmanager
def tui(
    steps: list[Step], *, cwd: Path, home: Path, env: dict[str, str], flags: Sequence[str] = BYPASS
) -> Iterator[Terminal]:
    """At its first prompt, and without `flags` in the mode that asks least."""
    state = {
        "hasCompletedOnboarding": True,
        "bypassPermissionsModeAccepted": True,
        "customApiKeyResponses": {"approved": ["dummy"], "rejected": []},
        "projects": {str(cwd): {"hasTrustDialogAccepted": True}},
    }
    file = home / ".claude.json"
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | state))
    with (
        model_server(model := Model(steps)) as url,
        running(
            [BINARY, *flags],
            cwd=cwd,
            home=home,
            env=host_env(url, home, env),
            requests=model.requests,
        ) as terminal,
    ):
        terminal.wait_for("bypass permissions on" if flags == BYPASS else "for shortcuts")
        yield terminal


def session_id(stdout: str) -> str | None:
    try:
        return str(json.loads(stdout)["session_id"])
    except (ValueError, KeyError, TypeError):
        return None


def run(
    steps: list[Step],
    *,
    cwd: Path,
    home: Path,
    prompt: str = "go",
    env: dict[str, str] | None = None,
    resume: str | None = None,
    timeout: float = 120,
    flags: Sequence[str] = BYPASS,
) -> Run:
    """Run one headless turn. `flags` replaces the default permission flags."""
    model = Model(steps)
    command = [str(BINARY), "--print", "--output-format", "json", *flags]
    if resume:
        command += ["--resume", resume]
    with model_server(model) as url:
        done = subprocess.run(
            command,
            input=prompt,
            cwd=cwd,
            env=host_env(url, home, env),
            capture_output=True,
            text=True,
            timeout=timeout,
        )
    return Run(done.returncode, done.stdout, done.stderr, session_id(done.stdout), model.requests)
