"""Drive the real Factory Droid binary, with a scripted Anthropic API as its custom model.

A custom model needs no Factory account for a fresh session. Offline and without an account,
0.225.2 fails to resume a session (exit 1, no output) and to start a subagent.
"""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .claude import Call, Model, session_id
from .common import HOSTS_DIR, Run, Step, clean_env, model_server

BINARY = HOSTS_DIR / "droid" / "node_modules" / ".bin" / "droid"
YOLO = ("--skip-permissions-unsafe",)
MODEL_ID = "custom:mock"
QUIET = {"FACTORY_DROID_AUTO_UPDATE_ENABLED": "false", "OTEL_SDK_DISABLED": "true"}


def tool_call(step: Step) -> Call:
    """The native tool name and input for a step."""
    if "read" in step:
        return "Read", {"file_path": str(step["read"])}
    if "write" in step:
        return "Create", {"file_path": str(step["write"]), "content": step["content"]}
    if "edit" in step:
        change = {"old_str": step["old"], "new_str": step["new"]}
        return "Edit", {"file_path": str(step["edit"]), **change}
    if "shell" in step:
        risk = {"riskLevelReason": "scripted", "riskLevel": step.get("risk", "low")}
        return "Execute", {"summary": "run", "command": step["shell"], **risk}
    if "mcp" in step:
        return "{}___{}".format(*step["mcp"]), step.get("args", {})
    return step["call"], step.get("args", {})


def model_settings(url: str) -> str:
    """Settings for this process only, so the files in HOME and the project stay as they are."""
    model = {"id": MODEL_ID, "model": "mock", "provider": "anthropic"}
    models = [{**model, "baseUrl": url, "apiKey": "dummy"}]
    return json.dumps({"customModels": models, "cloudSessionSync": False})


def host_env(home: Path, extra: dict[str, str] | None = None) -> dict[str, str]:
    return clean_env(home, {**QUIET, **(extra or {})})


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
) -> Run:
    """Run one headless turn. `flags` replaces the default permission flags."""
    model = Model(steps, tool_call)
    command = [str(BINARY), "exec", "--output-format", "json", "--model", MODEL_ID, *flags]
    if resume:
        command += ["--session-id", resume]
    with model_server(model) as url, tempfile.TemporaryDirectory() as scratch:
        settings = Path(scratch) / "settings.json"
        settings.write_text(model_settings(url))
        done = subprocess.run(
            [*command, "--settings", str(settings)],
            input=prompt,
            cwd=cwd,
            env=host_env(home, env),
            capture_output=True,
            text=True,
            timeout=timeout,
        )
    return Run(done.returncode, done.stdout, done.stderr, session_id(done.stdout), model.requests)
