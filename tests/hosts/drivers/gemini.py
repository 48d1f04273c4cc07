"""Drive the real Gemini CLI, headless, against a scripted Gemini API."""

from __future__ import annotations

import json
import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .common import HOSTS_DIR, Reply, Run, Script, Step, clean_env, model_server
from .terminal import Terminal, running

BINARY = HOSTS_DIR / "gemini" / "node_modules" / ".bin" / "gemini"

# These have no flag or variable, and a system settings file is read only if root owns its path.
QUIET = {
    "security": {"auth": {"selectedType": "vertex-ai"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False},
}


def prepare(home: Path) -> None:
    """Create quiet user settings unless some exist. Call it before installing hooks there."""
    settings = home / ".gemini" / "settings.json"
    settings.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError), settings.open("x") as file:
        json.dump(QUIET, file)


def tool_call(step: Step) -> dict[str, Any]:
    """Translate a step into a Gemini function call."""
    if "read" in step:
        return {"name": "read_file", "args": {"file_path": step["read"]}}
    if "write" in step:
        args = {"file_path": step["write"], "content": step["content"]}
        return {"name": "write_file", "args": args}
    if "edit" in step:
        args = {"file_path": step["edit"], "old_string": step["old"], "new_string": step["new"]}
        return {"name": "replace", "args": {**args, "instruction": "Make the edit."}}
    if "shell" in step:
        return {"name": "run_shell_command", "args": {"command": step["shell"]}}
    if "mcp" in step:
        return {"name": "_".join(["mcp", *step["mcp"]]), "args": step.get("args", {})}
    return {"name": step["call"], "args": step.get("args", {})}


def reply(path: str, part: dict[str, Any]) -> Reply:
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    body = json.dumps(
        {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": usage,
        }
    )
    if ":streamGenerateContent" in path:
        return 200, "text/event-stream", f"data: {body}\n\n".encode()
    return 200, "application/json", body.encode()


def session_id(stdout: str) -> str | None:
    for line in stdout.splitlines():
        if line.startswith("{") and (found := json.loads(line).get("session_id")):
            return str(found)
    return None


@contextmanager
def scripted(steps: list[Step], requests: list[dict[str, Any]]) -> Iterator[dict[str, str]]:
    """Serve the model, and yield the variables that lead to it."""
    script = Script(steps)

    def answer(path: str, body: dict[str, Any]) -> Reply:
        if ":countTokens" in path:
            return 200, "application/json", b'{"totalTokens": 1}'
        requests.append(body)
        if ":streamGenerateContent" not in path:  # a side request, such as a summary
            return reply(path, {"text": "{}"})
        step = script.next_tool_step()
        return reply(path, {"functionCall": tool_call(step)} if step else {"text": "done"})

    with model_server(answer) as url:
        yield {
            # Vertex mode, since GOOGLE_GEMINI_BASE_URL needs an auth type in the settings file.
            "GOOGLE_GENAI_USE_VERTEXAI": "true",
            "GOOGLE_API_KEY": "dummy",
            "GOOGLE_VERTEX_BASE_URL": url,
            "GEMINI_TELEMETRY_ENABLED": "false",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }


@contextmanager
def tui(steps: list[Step], *, cwd: Path, home: Path, env: dict[str, str]) -> Iterator[Terminal]:
    """At its first prompt, in the mode that asks least."""
    command = [BINARY, "-m", "gemini-2.5-pro", "--approval-mode", "yolo"]
    with (
        scripted(steps, []) as settings,
        running(command, cwd=cwd, home=home, env=clean_env(home, settings | env)) as terminal,
    ):
        terminal.wait_for("Type your message")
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
    flags: Sequence[str] = ("--approval-mode", "yolo"),
) -> Run:
    """Run one headless turn. The folder is trusted: no hook in settings fires otherwise."""
    requests: list[dict[str, Any]] = []
    # A named model keeps the CLI from asking a router model first.
    command = [str(BINARY), "-m", "gemini-2.5-pro", "-o", "stream-json", *flags, "-p", prompt]
    if resume:
        command += ["--resume", resume]
    prepare(home)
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
