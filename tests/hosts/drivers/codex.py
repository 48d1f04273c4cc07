"""Drive the real Codex CLI against a scripted OpenAI Responses API.

The default model works in "code mode": it reaches the shell, apply_patch and MCP tools from a
JavaScript snippet given to a tool named `exec`. The script does the same whenever the host offers
that tool, and calls tools directly otherwise (add `-m gpt-5.5` to `flags`).

Native calls: `args` is a string for a free-form tool, and "namespace.tool" is a direct call.

    {"call": "apply_patch", "args": "*** Begin Patch\\n..."}
    {"call": "collaboration.spawn_agent", "args": {...}, "steps": [...]}   # scripts the subagent
"""

from __future__ import annotations

import json
import shlex
import subprocess
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from .common import HOSTS_DIR, Reply, Run, Script, Step, clean_env, model_server
from .terminal import Terminal, running

BINARY = HOSTS_DIR / "codex" / "node_modules" / ".bin" / "codex"
YOLO = ("--dangerously-bypass-approvals-and-sandbox",)

Item = dict[str, Any]


def patch(header: str, *lines: str) -> str:
    return "\n".join(["*** Begin Patch", f"*** {header}", *lines, "*** End Patch"])


def marked(sign: str, text: str) -> list[str]:
    return [sign + line for line in text.splitlines()]


def tool_call(step: Step) -> tuple[str, Any]:
    """The native tool name and input for a step. An edit must name whole lines."""
    if "read" in step:
        return "exec_command", {"cmd": f"cat {shlex.quote(str(step['read']))}"}
    if "write" in step:
        return "apply_patch", patch(f"Add File: {step['write']}", *marked("+", step["content"]))
    if "edit" in step:
        hunk = ["@@", *marked("-", step["old"]), *marked("+", step["new"])]
        return "apply_patch", patch(f"Update File: {step['edit']}", *hunk)
    if "shell" in step:
        return "exec_command", {"cmd": step["shell"]}
    if "mcp" in step:
        return "mcp__{}.{}".format(*step["mcp"]).replace("-", "_"), step.get("args", {})
    return step["call"], step.get("args", {})


def output_item(step: Step | None, code_mode: bool) -> Item:
    """What the model says for a step: a tool call, or "done"."""
    if step is None:
        content = [{"type": "output_text", "text": "done"}]
        return {"type": "message", "role": "assistant", "content": content}
    name, args = tool_call(step)
    if code_mode and name != "exec" and ("." not in name or "mcp" in step):
        name, args = "exec", f"text(await tools.{name.replace('.', '__')}({json.dumps(args)}));"
    namespace, _, name = name.rpartition(".")
    call = {"call_id": f"call_{uuid.uuid4().hex}", "name": name}
    if namespace:
        call["namespace"] = namespace
    if isinstance(args, str):
        return {"type": "custom_tool_call", **call, "input": args}
    return {"type": "function_call", **call, "arguments": json.dumps(args)}


def response(item: Item) -> Reply:
    head = {"id": f"resp_{uuid.uuid4().hex}"}
    usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
    events: list[dict[str, Any]] = [
        {"type": "response.created", "response": head},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {**head, "usage": usage}},
    ]
    body = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
    return 200, "text/event-stream", body.encode()


def offered_tools(body: dict[str, Any]) -> set[str]:
    """Newer models get their tools as an input item, grouped in namespaces."""
    tools = [t for holder in [body, *body["input"]] for t in holder.get("tools") or []]
    return {t.get("name", "") for group in tools for t in group.get("tools", [group])}


class Model:
    """Answers each thread, the main one or a subagent's, from its own script."""

    def __init__(self, steps: list[Step]) -> None:
        self.requests: list[dict[str, Any]] = []
        self._main = Script(steps)
        self._subagents = {
            s["args"]["task_name"]: Script(s["steps"]) for s in steps if "steps" in s
        }

    def __call__(self, path: str, body: dict[str, Any]) -> Reply:
        if not path.endswith("/responses"):
            return 404, "application/json", b"{}"
        self.requests.append(body)
        turn = json.loads(body.get("client_metadata", {}).get("x-codex-turn-metadata", "{}"))
        script = self._subagents.get(turn.get("agent_name", "").rpartition("/")[2], self._main)
        # Side requests, such as compaction, must not use up a step.
        step = script.next_tool_step() if turn.get("request_kind", "turn") == "turn" else None
        return response(output_item(step, "exec" in offered_tools(body)))


def model_flags(url: str) -> list[str]:
    """Flags that point the host at the scripted model and nowhere else."""
    settings = [
        'model_provider="mock"',
        f'model_providers.mock={{name="mock",base_url="{url}/v1",env_key="MOCK_API_KEY"}}',
        "analytics.enabled=false",
        "check_for_update_on_startup=false",
    ]
    return [word for setting in settings for word in ("-c", setting)]


def trust_flags(cwd: Path) -> list[str]:
    """Stands in, for one run, for a user who trusts the project and approves every hook."""
    here = Path(cwd).resolve()
    folders = [here, *(p for p in here.parents if (p / ".git").exists())]
    projects = ",".join(f'{json.dumps(str(p))}={{trust_level="trusted"}}' for p in folders)
    return ["--dangerously-bypass-hook-trust", "-c", f"projects={{{projects}}}"]


def host_env(home: Path, extra: dict[str, str] | None = None) -> dict[str, str]:
    # Codex only creates its helper commands when its home is outside TMPDIR.
    scratch = Path(home) / "tmp"
    scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
    return clean_env(home, {"MOCK_API_KEY": "dummy", "TMPDIR": str(scratch), **(extra or {})})


@contextmanager
def tui(steps: list[Step], *, cwd: Path, home: Path, env: dict[str, str]) -> Iterator[Terminal]:
    """At its first prompt, with the hooks approved as a person would. One model serves a home."""
    model, config = Model(steps), home / ".codex/config.toml"

    def answer(path: str, body: dict[str, Any]) -> Reply:
        """The request for a title runs no hooks, and must not use up a step."""
        return model(path, body) if "<apiary>" in json.dumps(body) else Model([])(path, body)

    with model_server(answer) as url:
        settings = tomlkit.parse(config.read_text() if config.exists() else "")
        settings.update(
            model_provider="mock",
            check_for_update_on_startup=False,
            approval_policy="never",
            sandbox_mode="danger-full-access",
            analytics={"enabled": False},
            model_providers={
                "mock": {"name": "mock", "base_url": f"{url}/v1", "env_key": "MOCK_API_KEY"}
            },
            projects={str(cwd): {"trust_level": "trusted"}},
        )
        config.write_text(tomlkit.dumps(settings))
        places = {"cwd": cwd, "home": home, "env": host_env(home, env)}
        try:
            with running([BINARY], **places, requests=model.requests) as terminal:
                terminal.wait_for("Trust all and continue")
                terminal.press("Down")
                terminal.wait_for("2. Trust all")
                terminal.press("Enter")
                terminal.until(lambda: not terminal.shows("Trust all"))
                terminal.wait_for("for shortcuts")
                yield terminal
        finally:
            stop = [BINARY, "app-server", "daemon", "stop"]
            subprocess.run(stop, env=places["env"], capture_output=True, timeout=60)


def run(
    steps: list[Step],
    *,
    cwd: Path,
    home: Path,
    prompt: str = "go",
    env: dict[str, str] | None = None,
    resume: str | None = None,
    timeout: float = 120,
    flags: Sequence[str] = YOLO,
    trust: bool = True,
) -> Run:
    """Run one headless turn. `flags` replaces the default permission flags.

    With `trust=False`, only hooks whose trust is recorded in the config files run.
    """
    model = Model(steps)
    with model_server(model) as url:
        command = [str(BINARY), "exec", "--json", "--skip-git-repo-check"]
        command += [*model_flags(url), *flags]
        if trust:
            command += trust_flags(cwd)
        if resume:
            command += ["resume", resume]
        done = subprocess.run(
            [*command, "-"],
            input=prompt,
            cwd=cwd,
            env=host_env(home, env),
            capture_output=True,
            text=True,
            timeout=timeout,
        )
    events = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    session_id = next((e["thread_id"] for e in events if e["type"] == "thread.started"), None)
    return Run(done.returncode, done.stdout, done.stderr, session_id, model.requests)
