"""Plays a host's side of the hook, with payloads captured from that host."""

import json
import re
import uuid
from dataclasses import dataclass
from pathlib import Path

PAYLOADS = Path(__file__).parents[1] / "payloads"

_PATCH = "*** Begin Patch\n*** Add File: {}\n+x\n*** End Patch"

# For each host: the samples for start, prompt, before and after a write, turn end and session end.
_SAMPLES = {
    "claude": "SessionStart-startup UserPromptSubmit PreToolUse-Write PostToolUse-Write Stop "
    "SessionEnd-other",
    "codex": "SessionStart-startup UserPromptSubmit PreToolUse-apply_patch-add "
    "PostToolUse-apply_patch-add Stop SessionEnd-other",
    "gemini": "SessionStart-startup BeforeAgent BeforeTool-write_file AfterTool-write_file "
    "AfterAgent SessionEnd-exit",
    "cursor": "sessionStart beforeSubmitPrompt preToolUse-Write postToolUse-Write stop sessionEnd",
    "droid": "SessionStart-startup - PreToolUse-Create PostToolUse-Create Stop SessionEnd-other",
    "copilot": "sessionStart-new userPromptSubmitted preToolUse-create postToolUse-create "
    "agentStop sessionEnd",
    "opencode": "event-session.created chat.message tool.execute.before-write "
    "tool.execute.after-write event-session.idle -",
}
_NOT_CAPTURED = {"droid": "UserPromptSubmit", "opencode": "dispose"}
_FOLDERS = {"cursor": "cursor-from-docs"}
_SESSION_KEYS = ("session_id", "sessionId", "sessionID", "conversation_id")
_PATH_KEYS = ("file_path", "path", "filePath")

HOSTS = list(_SAMPLES)
ATTENDED = {"CLAUDE_CODE_SESSION_ATTENDED": "1"}

# Where each host looks for a denial and for context, written down apart from the dialects.
_NESTED = ("hookSpecificOutput.permissionDecisionReason", "hookSpecificOutput.additionalContext")
_FORMS = {
    "claude": _NESTED,
    "codex": _NESTED,
    "droid": _NESTED,
    "gemini": ("reason", "hookSpecificOutput.additionalContext"),
    "cursor": ("agent_message", "additional_context"),
    "copilot": ("permissionDecisionReason", "additionalContext"),
    "opencode": ("deny", "context"),
}


@dataclass
class Answer:
    raw: dict | None
    host: str = "claude"

    @property
    def denial(self):
        return "" if self.question else self._at(_FORMS[self.host][0])

    @property
    def question(self):
        is_asked = self._at("hookSpecificOutput.permissionDecision") == "ask"
        return self._at(_NESTED[0]) if is_asked else ""

    @property
    def for_person(self):
        return self._at("systemMessage")

    @property
    def context(self):
        return self._at(_FORMS[self.host][1])

    @property
    def is_silent(self):
        return not self.raw

    def _at(self, path):
        value = self.raw
        for key in path.split("."):
            value = (value or {}).get(key)
        return value or ""


@dataclass
class Outcome:
    denial: str
    context: str
    question: str = ""  # which the person refused
    for_person: str = ""


def sample(folder, name, cwd):
    """A captured payload, moved to the project at `cwd`."""
    text = (PAYLOADS / _FOLDERS.get(folder, folder) / f"{name}.json").read_text(encoding="utf-8")
    return json.loads(text.replace("/home/dev/project", json.dumps(str(cwd))[1:-1]))


def event_of(sample_name):
    return re.sub(r"^(event|claude-format)-", "", sample_name).partition("-")[0]


class Session:
    def __init__(self, world, host, *, cwd=None, env=None, session=None, extra=None):
        self.world = world
        self.host = host
        self.cwd = cwd or world.repo
        self.env = env or {}
        self.id = session or str(uuid.uuid4())
        self.extra = extra or {}
        self._samples = _SAMPLES[host].split()

    @property
    def name(self):
        key = "/".join(filter(None, [self.id, self.extra.get("agent_id")]))
        return self.world.sql("SELECT name FROM agents WHERE session = ?", key)[0][0]

    def subagent(self):
        extra = {"agent_id": uuid.uuid4().hex[:17]}
        child = Session(self.world, self.host, env=self.env, session=self.id, extra=extra)
        child.briefing = child.send("SubagentStart").context
        return child

    def start(self, **fields):
        return self.send(self._samples[0], **fields)

    def prompt(self, **fields):
        return self.send(self._samples[1], **fields)

    def before_write(self, path, **fields):
        return self.send(self._samples[2], path=path, **fields)

    def after_write(self, path, **fields):
        return self.send(self._samples[3], path=path, **fields)

    def write(self, path):
        """A whole edit, which must not be denied."""
        assert not self.before_write(path).denial
        (file := self.cwd / path).parent.mkdir(parents=True, exist_ok=True)
        with file.open("a") as stream:
            stream.write(f"# by {self.id}\n")
        return self.after_write(path)

    def edit(self, path, old, new, before=lambda: None, after=lambda: None):
        """Really edit a file, between the two hooks. Returns what was said, or the denial."""
        file = self.cwd / path

        def deed():
            before()
            file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))
            after()

        arguments = {"file_path": str(file), "old_string": old, "new_string": new}
        return self._around("Edit", deed, tool_input=arguments)

    def create(self, path, content):
        file = self.cwd / path
        file.parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else content.encode()
        arguments = {"file_path": str(file), "content": data.decode(errors="replace")}
        return self._around("Write", lambda: file.write_bytes(data), tool_input=arguments)

    def read(self, path):
        return self._around("Read", lambda: None, path=self.cwd / path)

    def shell(self, command, meanwhile=lambda: None, before=lambda: None):
        def run():
            before()
            self.result = self.world.run(["bash", "-c", command], env=self.shell_env, cwd=self.cwd)
            meanwhile()

        return self._around("Bash", run, tool_input={"command": command})

    @property
    def shell_env(self):
        """What Claude Code gives its shell, whose tool `shell` plays. A subagent's is the same."""
        return {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": self.id}

    def _around(self, tool, deed, **fields):
        before = self.send(f"PreToolUse-{tool}", **fields)
        if before.denial or before.question:
            return Outcome(before.denial, "", before.question)
        deed()
        after = self.send(f"PostToolUse-{tool}", **fields)
        return Outcome("", before.context + after.context, "", before.for_person + after.for_person)

    def stop(self):
        return self.send(self._samples[4])

    def end(self):
        return self.send(self._samples[5])

    def send(self, sample_name, *, entry=None, **fields):
        event = _NOT_CAPTURED[self.host] if sample_name == "-" else event_of(sample_name)
        payload = self.payload(sample_name, **fields)
        answer = self.world.hook(entry or self.host, event, payload=payload, env=self.env)
        return Answer(answer.raw, self.host)

    def payload(self, sample_name, path=None, **fields):
        if sample_name == "-":
            captured = {"session_id": "", "sessionID": "", "cwd": str(self.cwd)}
        else:
            captured = sample(self.host, sample_name, self.cwd)
        added = {"cwd": str(self.cwd)} if self.host != "cursor" else {}
        return self._adapted(captured, path) | added | self.extra | fields

    def _adapted(self, value, path):
        if not isinstance(value, dict):
            return value
        own = dict.fromkeys(_SESSION_KEYS, self.id)
        if path is not None:
            own |= dict.fromkeys(_PATH_KEYS, str(path)) | {"command": _PATCH.format(path)}
        return {key: own.get(key) or self._adapted(item, path) for key, item in value.items()}
