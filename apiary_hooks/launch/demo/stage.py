"""The scratch store and repositories, and one host's side of the hook."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from apiary_hooks.db.store import new_id
from apiary_hooks.errors import ApiaryError
from apiary_hooks.hosts import session_files
from apiary_hooks.install.entries import program
from apiary_hooks.verbs.context import Caller, Context, open_context
from apiary_hooks.workspace import checkout, daemons, git

_GEMINI = {
    "UserPromptSubmit": "BeforeAgent",
    "PreToolUse": "BeforeTool",
    "PostToolUse": "AfterTool",
    "Stop": "AfterAgent",
}
_EDITORS = {"claude": "Edit", "droid": "Edit", "gemini": "replace"}

Answer = dict[str, Any]


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder, with this process and its children pointed at a store inside it."""
    saved = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        for name in [name for name in os.environ if name.startswith(("GIT_", "APIARY_"))]:
            del os.environ[name]
        os.environ.update(APIARY_HOME=str(Path(folder, "home")), APIARY_ENFORCEMENT="block")
        os.environ.update(GIT_CONFIG_GLOBAL=os.devnull)  # no hooks or signing of the person's
        for role in ("AUTHOR", "COMMITTER"):
            os.environ.update({f"GIT_{role}_NAME": "demo", f"GIT_{role}_EMAIL": "demo@example.com"})
        try:
            yield Path(folder).resolve()
        finally:
            daemons.stop()
            os.environ.clear()
            os.environ.update(saved)


def new_repository(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    for step in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
        run_git(folder, *step)
    return folder


def run_git(repository: Path, *arguments: str) -> None:
    git.run(str(repository), *arguments, timeout=None)


def context_as(name: str, repository: Path) -> AbstractContextManager[Context]:
    here = checkout.around(str(repository))
    return open_context(Caller(lambda: name, here.root, here, False, lambda warning: None))


class Session:
    """Events are given in Claude Code's words."""

    def __init__(self, host: str, repository: Path) -> None:
        self.host, self.repository, self._id = host, repository, new_id()

    @property
    def name(self) -> str:
        if not (session_file := session_files.read(self.host, self._id)):
            raise ApiaryError("The hook registered no agent. Run `apiary doctor`.")
        return session_file.name

    def send(self, event: str, **fields: Any) -> Answer:
        payload = {"session_id": self._id, "cwd": str(self.repository), **fields}
        command = [
            program(),
            self.host,
            _GEMINI.get(event, event) if self.host == "gemini" else event,
        ]
        done = subprocess.run(command, input=json.dumps(payload).encode(), stdout=subprocess.PIPE)
        return dict(json.loads(done.stdout or "{}"))

    def editing(self, path: str) -> dict[str, Any]:
        """The fields of this host's call that edits a file."""
        if tool := _EDITORS.get(self.host):
            return {"tool_name": tool, "tool_input": {"file_path": str(self.repository / path)}}
        patch = f"*** Begin Patch\n*** Update File: {path}\n*** End Patch"
        return {"tool_name": "apply_patch", "tool_input": {"command": patch}}

    def context(self) -> AbstractContextManager[Context]:
        return context_as(self.name, self.repository)
