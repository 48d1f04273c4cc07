"""A scratch repository with the hooks installed, run exactly as their entries are written."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil


class Scratch(ExitStack):
    """A repository in which five agents hold twenty files."""

    def __init__(self, files: int = 0) -> None:
        super().__init__()
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.repo = folder / "repo"
        self.env = {"HOME": str(folder), "PATH": os.defpath}
        self.apiary = str(Path(sys.executable).with_name("apiary"))
        subprocess.run(["git", "init", "-q", self.repo], env=self.env, check=True)
        for number in range(files):
            file = self.repo / f"pkg{number // 1000}" / f"mod{number // 50}" / f"f{number}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"x = {number}\n")
        self.callback(self.run, [self.apiary, "daemon", "stop"])
        self.run(["git", "add", "."])
        self.run(["git", "config", "user.name", "b"])
        self.run(["git", "config", "user.email", "b@example.com"])
        self.run(["git", "commit", "--allow-empty", "-m", "b"])
        self.run([self.apiary, "install", "--yes", "--host", "claude"])
        hooks = json.loads((folder / ".claude" / "settings.json").read_text())["hooks"]
        self.entries = {event: groups[0]["hooks"][0]["command"] for event, groups in hooks.items()}
        for agent in range(5):
            self.run(*self.hook("SessionStart", agent))
            for file in range(4):
                self.edit(agent, f"src/held_{agent}_{file}.py")

    def edit(self, agent: int, file: str) -> tuple[float, float]:
        """The time of the hook before, and of the hook after."""
        content = f"written = {time.time()}\n" * 100
        before = self.milliseconds(*self.hook("PreToolUse", agent, file, content=content))
        (self.repo / file).parent.mkdir(exist_ok=True)
        (self.repo / file).write_text(content)
        return before, self.milliseconds(*self.hook("PostToolUse", agent, file, content=content))

    def shell(self, command: str) -> float:
        """The time of both hooks."""
        before = self.milliseconds(*self.hook("PreToolUse", command=command))
        self.run(["/bin/sh", "-c", command])
        return before + self.milliseconds(*self.hook("PostToolUse", command=command))

    def hook(
        self,
        event: str,
        agent: int = 0,
        file: str = "",
        command: str = "",
        prompt: str = "go on",
        tool: str = "Write",
        **arguments: str,
    ) -> tuple[list[str], bytes]:
        payload = {"session_id": f"s{agent}", "cwd": str(self.repo), "hook_event_name": event}
        if event == "UserPromptSubmit":
            payload["prompt"] = prompt
        if file:
            tool = "Edit" if "old_string" in arguments else tool
            arguments["file_path"] = str(self.repo / file)
            payload |= {"tool_name": tool, "tool_input": arguments}
        if command:
            payload |= {"tool_name": "Bash", "tool_input": {"command": command}}
        return ["/bin/sh", "-c", self.entries[event]], json.dumps(payload).encode()

    def run(self, command: list[str], stdin: bytes = b"") -> subprocess.CompletedProcess:
        options = {"env": self.env, "cwd": self.repo, "capture_output": True, "check": True}
        return subprocess.run(command, input=stdin, **options)

    def milliseconds(self, command: list[str], stdin: bytes = b"") -> float:
        start = time.perf_counter()
        self.run(command, stdin)
        return (time.perf_counter() - start) * 1000

    @contextmanager
    def without_daemon(self) -> Iterator[None]:
        self.env["APIARY_DAEMON"] = "off"
        yield
        del self.env["APIARY_DAEMON"]

    def daemon_processes(self) -> list[psutil.Process]:
        (pid,) = json.loads(self.run([self.apiary, "daemon", "status", "--json"]).stdout)["pids"]
        return [daemon := psutil.Process(pid), *daemon.children()]


def events(scratch: Scratch, kind: str) -> int:
    log = json.loads(scratch.run([scratch.apiary, "log", "--json", "-n", "100000"]).stdout)
    return sum(event["kind"] == kind for event in log)


def medians_of(rounds: list[dict[str, float]]) -> dict[str, float]:
    return {case: statistics.median(times[case] for times in rounds) for case in rounds[0]}
