"""Every captured payload, through the one classifier."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apiary_hooks.errors import InputError
from apiary_hooks.guard import patches
from apiary_hooks.hook.events import classify, real_host
from apiary_hooks.hook.tool_effects import of_file_tool
from apiary_hooks.hosts import catalog
from tests.support.sessions import PAYLOADS, event_of, sample

DIALECTS = {"cursor-from-docs": "cursor", "opencode2": "opencode"}
CAPTURED = sorted((file.parent.name, file.stem) for file in PAYLOADS.glob("*/*.json"))

# The action that an event's name must lead to, by how the name begins.
EXPECTED = {
    "register": "sessionstart subagentstart session.created permission notification",
    "inject": "userprompt beforeagent beforesubmit chat.message session.prompt precomp "
    "session.compacted",
    "block": "pretool beforetool tool.execute.before",
    "nag": "posttool aftertool tool.execute.after message.part",
    "release": "stop agentstop afteragent interrupt sessionend subagentstop session.idle "
    "session.experimental",
}
EXCEPTIONS = {
    ("claude", "SessionStart-compact"): "inject",
    ("codex", "SessionStart-compact"): "inject",
    ("gemini", "PreCompress-auto"): "register",
    ("cursor-from-docs", "subagentStop"): "register",
}


def written_by(event, cwd):
    writes = event.tool and event.tool.does == "write"
    return of_file_tool(event, event.tool, cwd).writes if writes else []


def classified(folder, name):
    payload = sample(folder, name, "/p")
    entry = "claude" if name.startswith("claude-format") else DIALECTS.get(folder, folder)
    dialect = real_host(catalog.load(entry), payload)
    assert dialect.name == DIALECTS.get(folder, folder)
    return classify(dialect, event_of(name), payload)


def test_every_captured_event_gets_its_action_and_a_session():
    assert len(CAPTURED) > 200
    for folder, name in CAPTURED:
        event = classified(folder, name)
        start = event_of(name).lower()
        usual = next(a for a, starts in EXPECTED.items() if start.startswith(tuple(starts.split())))
        assert event.actions[0] == EXCEPTIONS.get((folder, name), usual), (folder, name)
        is_subagent = name.endswith(("-subagent", "-child")) and "after-" not in name
        if is_subagent and folder not in ("cursor-from-docs", "opencode2"):
            assert event.parent_session not in (None, event.session), (folder, name)


PATCHED = ["notes.txt", "src/app.py", "src/main.py", "old.txt"]


@pytest.mark.parametrize(
    ("folder", "name", "paths"),
    [
        ("claude", "PreToolUse-Write", ["/p/a.txt"]),
        ("claude", "PreToolUse-NotebookEdit", ["/p/n.ipynb"]),
        ("claude", "PreToolUse-Read", []),
        ("claude", "PreToolUse-mcp__probe__ping", []),
        (
            "codex",
            "PreToolUse-apply_patch-multi",
            ["new/b.txt", "mv.txt", "sub/moved.txt", "del.txt"],
        ),
        ("codex", "PreToolUse-apply_patch-via-shell", ["viash.txt"]),
        ("codex", "PreToolUse-Bash-apply_patch", []),
        ("gemini", "AfterTool-replace-relative", ["/p/src/app.py"]),
        ("cursor-from-docs", "preToolUse-Write-windows", ["C:\\Users\\dev\\project\\src\\app.py"]),
        ("droid", "PreToolUse-ApplyPatch", ["/p/u.txt"]),
        ("copilot", "preToolUse-apply_patch", ["p.txt"]),
        ("copilot", "preToolUse-edit", ["/p/src/app.py"]),
        ("copilot", "claude-format-PreToolUse-Edit", ["/p/src/app.py"]),
        ("opencode", "tool.execute.before-apply_patch", PATCHED),
        ("opencode", "tool.execute.after-write", ["/p/notes.txt"]),
        ("opencode2", "tool.execute.before-patch", PATCHED),
        ("opencode2", "tool.execute.before-write", ["/p/notes.txt"]),
    ],
)
def test_written_paths(folder, name, paths):
    assert sorted(written_by(classified(folder, name), "/p")) == sorted(paths)


def test_arguments_sent_as_json_text_are_read():
    payload = {"sessionId": "s", "toolName": "edit", "toolArgs": '{"path": "a.py"}'}
    assert written_by(classify(catalog.load("copilot"), "preToolUse", payload), "/p") == ["a.py"]


names = st.text("abc/ .[]*é:", min_size=1).map(str.strip).filter(bool)
lines = st.one_of(st.text(st.characters(exclude_characters="\n")), st.just("*** Add File: decoy"))


@given(
    st.dictionaries(names, st.tuples(st.sampled_from(["Add", "Update"]), st.lists(lines))),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_patch_names_its_headers_and_nothing_in_its_bodies(files, newline):
    patch = ["*** Begin Patch"]
    for name, (verb, body) in files.items():
        patch += [f"*** {verb} File: {name}", *(("+" if verb == "Add" else " ") + x for x in body)]
    assert sorted(patches.effects_of(newline.join([*patch, "*** End Patch"])).writes) == sorted(
        files
    )


keys = st.sampled_from(["session_id", "cwd", "tool_name", "tool_input", "file_path", "agent_id"])
values = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "Write", "{", "x"]),
    lambda inner: st.lists(inner) | st.dictionaries(keys, inner),
    max_leaves=6,
)


@given(st.dictionaries(keys, values))
def test_any_payload_is_understood_or_refused_by_name(payload):
    try:
        event = classify(catalog.load("claude"), "PreToolUse", payload)
        paths = written_by(event, "/p")
    except InputError:
        return
    assert all(isinstance(text, str) for text in (event.session, *paths))
