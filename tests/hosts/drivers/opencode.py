"""Drive the real OpenCode, headless, against a scripted OpenAI-style chat API."""

from __future__ import annotations

import json
import subprocess
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from .common import HOSTS_DIR, Reply, Run, Script, Step, clean_env, model_server
from .terminal import Terminal, running

BINARY = HOSTS_DIR / "opencode" / "node_modules" / ".bin" / "opencode"  # npm opencode-ai
BINARY_2 = HOSTS_DIR / "opencode2" / "node_modules" / ".bin" / "opencode"  # npm @opencode/cli

QUIET = {
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    # Plugins load only after an npm install into each config folder has ended. Make it fail fast.
    "npm_config_offline": "true",
}

# Two first starts in one home race to create the database, so runs start up one at a time.
STARTING = threading.Lock()


def tool_call(step: Step, major: int = 1) -> tuple[str, dict[str, Any]]:
    """Translate a step into an OpenCode tool name and its arguments."""
    path = "filePath" if major == 1 else "path"
    if "read" in step:
        return "read", {path: step["read"]}
    if "write" in step:
        return "write", {path: step["write"], "content": step["content"]}
    if "edit" in step:
        return "edit", {path: step["edit"], "oldString": step["old"], "newString": step["new"]}
    if "shell" in step:
        return "bash" if major == 1 else "shell", {"command": step["shell"]}
    if "mcp" in step and major > 1:  # MCP tools are called from a script
        call = f"tools.{'.'.join(step['mcp'])}({json.dumps(step.get('args', {}))})"
        return "execute", {"code": f"return await {call}"}
    if "mcp" in step:
        return "_".join(step["mcp"]), step.get("args", {})
    return step["call"], step.get("args", {})


def reply(step: Step | None, major: int = 1) -> Reply:
    delta: dict[str, Any] = {"role": "assistant", "content": "done"}
    if step:
        name, args = tool_call(step, major)
        function = {"name": name, "arguments": json.dumps(args)}
        call = {"index": 0, "id": f"call_{uuid.uuid4().hex[:12]}", "type": "function"}
        delta = {"role": "assistant", "tool_calls": [{**call, "function": function}]}
    finish = "tool_calls" if step else "stop"
    chunk = {
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }
    return 200, "text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()


def config(url: str, model: str) -> str:
    """Inline settings, which OpenCode merges over the user's and the project's files."""
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
        "models": {model: {"tool_call": True, "limit": {"context": 200_000, "output": 8_000}}},
    }
    return json.dumps(
        {
            "provider": {"mock": provider},
            "enabled_providers": ["mock"],
            "model": f"mock/{model}",
            "share": "disabled",
            "snapshot": False,
        }
    )


def session_id(stdout: str) -> str | None:
    for line in stdout.splitlines():
        if line.startswith("{") and (found := json.loads(line).get("sessionID")):
            return str(found)
    return None


@contextmanager
def serving(
    steps: list[Step], *flags: str, cwd: Path, home: Path
) -> Iterator[list[dict[str, Any]]]:
    """Prompt a version 1 server, which outlasts a turn as the terminal interface does."""
    script, requests = Script(steps), []

    def answer(path: str, body: dict[str, Any]) -> Reply:
        requests.append(body)
        return reply(script.next_tool_step() if body.get("tools") else None)

    with model_server(answer) as url:
        env = clean_env(home, QUIET | {"OPENCODE_CONFIG_CONTENT": config(url, "scripted")})
        options = {"cwd": cwd, "env": env, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([BINARY, "serve", "--port=0"], **options) as server:
            try:
                address = next(x for line in server.stdout for x in line.split() if "://" in x)
                client = [BINARY, "run", "--attach", address, "--title", "test", *flags]
                subprocess.run(client, input="go", timeout=120, check=True, **options)
                yield requests
            finally:
                server.terminate()


@contextmanager
def tui(steps: list[Step], *, cwd: Path, home: Path, env: dict[str, str]) -> Iterator[Terminal]:
    script, requests = Script(steps), []

    def answer(path: str, body: dict[str, Any]) -> Reply:
        requests.append(body)
        return reply(script.next_tool_step() if body.get("tools") else None)

    with model_server(answer) as url:
        env = clean_env(home, QUIET | {"OPENCODE_CONFIG_CONTENT": config(url, "scripted")} | env)
        with running([BINARY], cwd=cwd, home=home, env=env, requests=requests) as terminal:
            terminal.wait_for("Ask anything")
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
    flags: Sequence[str] = ("--auto",),
    model: str = "scripted",
    major: int = 1,
) -> Run:
    """Run one headless turn. With model="gpt-5", a patch tool replaces write and edit."""
    script = Script(steps)
    requests: list[dict[str, Any]] = []
    starting = ExitStack()

    def answer(path: str, body: dict[str, Any]) -> Reply:
        starting.close()
        requests.append(body)
        # A request without tools is a side request, such as a title or a summary.
        return reply(script.next_tool_step() if body.get("tools") else None, major)

    # Without --standalone, OpenCode 2 would leave a shared background service running.
    start = [str(BINARY), "run"] if major == 1 else [str(BINARY_2), "run", "--standalone"]
    command = [*start, "--format", "json", "--title", "test", *flags]
    if resume:
        command += ["--session", resume]
    with model_server(answer) as url, starting:
        starting.enter_context(STARTING)
        settings = QUIET | {"OPENCODE_CONFIG_CONTENT": config(url, model)}
        done = subprocess.run(
            command,
            cwd=cwd,
            env=clean_env(home, settings | (env or {})),
            input=prompt,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
    return Run(done.returncode, done.stdout, done.stderr, session_id(done.stdout), requests)
