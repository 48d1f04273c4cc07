"""Drive the real GitHub Copilot CLI, headless and offline, against a scripted chat API."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .common import HOSTS_DIR, Reply, Run, Script, Step, clean_env, model_server
from .terminal import Terminal, running

BINARY = HOSTS_DIR / "copilot" / "node_modules" / ".bin" / "copilot"


def tool_call(step: Step) -> tuple[str, Any]:
    """Translate a step into a Copilot tool name and its arguments."""
    if "read" in step:
        return "view", {"path": step["read"]}
    if "write" in step:  # refuses a file that exists
        return "create", {"path": step["write"], "file_text": step["content"]}
    if "edit" in step:
        return "edit", {"path": step["edit"], "old_str": step["old"], "new_str": step["new"]}
    if "shell" in step:
        return "bash", {"command": step["shell"], "description": "Run a command"}
    if "mcp" in step:
        return "-".join(step["mcp"]), step.get("args", {})
    return step["call"], step.get("args", {})


def reply(step: Step | None) -> Reply:
    message: dict[str, Any] = {"role": "assistant", "content": "done"}
    if step:
        name, args = tool_call(step)
        function = {"name": name, "arguments": json.dumps(args)}
        call = {"id": f"call_{uuid.uuid4().hex[:12]}", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if step else "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    body = {"id": "reply", "object": "chat.completion", "created": 0, "model": "scripted"}
    text = json.dumps({**body, "choices": [choice], "usage": usage})
    return 200, "application/json", text.encode()


def session_id(stdout: str) -> str | None:
    for line in stdout.splitlines():
        if line.startswith("{") and (found := json.loads(line).get("sessionId")):
            return str(found)
    return None


@contextmanager
def scripted(steps: list[Step], requests: list[dict[str, Any]]) -> Iterator[dict[str, str]]:
    """Serve the model, and yield the variables that lead to it."""
    script = Script(steps)

    def answer(path: str, body: dict[str, Any]) -> Reply:
        if not path.endswith("/chat/completions"):
            return 404, "application/json", b"{}"
        requests.append(body)
        # A request without tools is a side request, such as a title or a summary.
        return reply(script.next_tool_step() if body.get("tools") else None)

    with model_server(answer) as url:
        yield {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "scripted",
            # Opts in to project hooks and MCP servers; --trust-folder cannot go with --resume.
            "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS": "true",
            "GITHUB_COPILOT_PROMPT_MODE_WORKSPACE_MCP": "true",
        }


@contextmanager
def tui(steps: list[Step], *, cwd: Path, home: Path, env: dict[str, str]) -> Iterator[Terminal]:
    """At its first prompt, in the mode that asks least."""
    command = [BINARY, "--stream", "off", "--allow-all"]
    with (
        scripted(steps, []) as settings,
        running(command, cwd=cwd, home=home, env=clean_env(home, settings | env)) as terminal,
    ):
        terminal.wait_for("trust")
        terminal.press("Enter")
        terminal.wait_for("MCP Servers reloaded")
        yield terminal


def run(
    steps: list[Step],
    *,
    cwd: Path,
    home: Path,
    prompt: str = "go",
    env: dict[str, str] | None = None,
    resume: str | None = None,
    timeout: float = 120,
    flags: Sequence[str] = ("--allow-all",),
) -> Run:
    """Run one headless turn. A shared XDG_CACHE_HOME in `env` saves unpacking 235 MB per home."""
    requests: list[dict[str, Any]] = []
    command = [str(BINARY), "--stream", "off", "--output-format", "json", *flags, "-p", prompt]
    if resume:
        command.append(f"--resume={resume}")
    with (
        scripted(steps, requests) as settings,
        subprocess.Popen(
            command,
            cwd=cwd,
            env=clean_env(home, settings | (env or {})),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as host,
    ):
        try:
            stdout, stderr = host.communicate(timeout=timeout)
        except BaseException:
            os.killpg(host.pid, signal.SIGKILL)  # the launcher and the real process under it
            raise
    return Run(host.returncode, stdout, stderr, session_id(stdout), requests)
