"""Each uncommitted line has its true author."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

from tests.support.sessions import HOSTS
from tests.support.team import LINES, authors, changed, losses, owners, person_saves
from tests.support.world import posix_only

pytestmark = posix_only


def test_blame_shows_who_wrote_each_line_and_in_which_turn(team):
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.a.stop()
    team.a.prompt()
    team.a.edit("long.txt", "line 20\n", "")
    person_saves(team, "line 30\n", "line 30\n\x1b[31m[b]more\n")

    rows = team.cli("blame", "long.txt", "--json").json

    assert [(x["line"], x["change"], x["text"], x["agent"], x["turn"]) for x in rows] == [
        (None, "removed", "line 3", team.a.name, 1),
        (3, "added", "three", team.a.name, 1),
        (None, "removed", "line 20", team.a.name, 2),
        (30, "added", "\x1b[31m[b]more", "HUMAN", None),
    ]
    shown = team.cli("blame", "long.txt").out
    assert ("[b]more" in shown, "\x1b" in shown) == (True, False)
    assert "no uncommitted lines" in team.cli("blame", "src/a.py").out
    assert "is no file" in team.cli("blame", "nothing.txt", code=1).err


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("other", ["HUMAN", "peer"])
def test_j7_what_changes_between_the_hooks_of_an_edit_is_not_its_agents(lenient, when, other):
    team = lenient

    def company():
        if other == "HUMAN":
            person_saves(team, "line 4\n", "four\n")
        else:
            team.b.edit("long.txt", "line 4\n", "four\n")

    team.a.edit("long.txt", "line 3\n", "three\n", **{when: company})

    assert authors(team) == {
        "three": team.a.name,
        "four": team.b.name if other == "peer" else other,
    }
    assert losses(team) == []


# How each host says "replace line 3", written down apart from the dialects.
_PATCH = (
    "*** Begin Patch\n*** Update File: long.txt\n@@ line 1\n line 2\n-line 3\n+three\n*** End Patch"
)
_LONG = {"file_path": "long.txt", "old_string": "line 3\n", "new_string": "three\n"}
_SHORT = {"old_str": "line 3\n", "new_str": "three\n"}
_OPENCODE = {"filePath": "long.txt", "oldString": "line 3\n", "newString": "three\n"}
_EDITS = {
    "claude": {"tool_name": "MultiEdit", "tool_input": {"file_path": "long.txt", "edits": [_LONG]}},
    "codex": {"tool_name": "apply_patch", "tool_input": {"command": _PATCH}},
    "gemini": {"tool_name": "replace", "tool_input": _LONG, "tool_response": {}},
    "cursor": {"tool_name": "StrReplace", "tool_input": _LONG},
    "droid": {"tool_name": "Edit", "tool_input": {"file_path": "long.txt", **_SHORT}},
    "copilot": {"toolName": "edit", "toolArgs": json.dumps({"path": "long.txt", **_SHORT})},
    "opencode": {"tool": "edit", "output": {"args": _OPENCODE}},
}


@pytest.mark.parametrize("host", HOSTS)
def test_j7_each_hosts_edit_is_read_from_its_arguments(world, host):
    (world.repo / "long.txt").write_bytes(LINES.replace("\n", "\r\n").encode())
    agent = world.agent(host)
    agent.before_write("long.txt", **_EDITS[host])
    person_saves(world, "line 3\r\nline 4\r\n", "three\r\nfour\r\n")
    agent.after_write("long.txt", **_EDITS[host])
    assert {text for text, name in authors(world).items() if name != "HUMAN"} == {"three"}


@pytest.mark.parametrize("meanwhile", ["", "line 1\n"])
def test_an_edit_of_unknown_result_is_all_the_agents_though_it_was_seen_half_done(team, meanwhile):
    call = {
        "tool_name": "NotebookEdit",
        "tool_input": {"notebook_path": str(team.repo / "n.ipynb")},
    }
    team.a.send("PreToolUse-Edit", **call)
    (team.repo / "n.ipynb").write_text(meanwhile)
    team.cli("changes")
    (team.repo / "n.ipynb").write_text("line 1\nline 2\n")
    team.a.send("PostToolUse-Edit", **call)
    assert owners(team) == {"n.ipynb": [team.a.name]}


def test_an_edit_of_unknown_result_does_not_go_to_an_earlier_one_that_has_not_run(lenient):
    file = lenient.repo / "n.ipynb"
    call = {"tool_name": "NotebookEdit", "tool_input": {"notebook_path": str(file)}}
    lenient.a.send("PreToolUse-Edit", **call)
    lenient.b.send("PreToolUse-Edit", **call)
    file.write_text("line 1\n")
    lenient.b.send("PostToolUse-Edit", **call)
    assert owners(lenient) == {"n.ipynb": [lenient.b.name]}


def test_of_two_unreported_edits_of_unknown_result_the_one_let_through_has_run(lenient):
    file = lenient.repo / "n.ipynb"
    call = {"tool_name": "NotebookEdit", "tool_input": {"notebook_path": str(file)}}
    with closing(sqlite3.connect(lenient.store, isolation_level=None)) as busy:
        busy.execute("BEGIN IMMEDIATE")
        lenient.a.send("PreToolUse-Edit", **call)  # and so it is never decided
    lenient.b.send("PreToolUse-Edit", **call)
    file.write_text("line 1\n")
    assert owners(lenient) == {"n.ipynb": [lenient.b.name]}


def test_a_peers_hook_that_sees_a_file_half_written_takes_nobodys_lines(lenient):
    team, file = lenient, lenient.repo / "long.txt"
    team.b.edit("long.txt", "line 30\n", "thirty\n")

    def hook_between_emptying_and_writing():
        text = file.read_bytes()
        file.write_bytes(b"")
        team.b.before_write("long.txt")
        file.write_bytes(text)

    team.a.edit("long.txt", "line 3\n", "three\n", before=hook_between_emptying_and_writing)
    assert owners(team) == {"long.txt": sorted([team.a.name, team.b.name])}
    assert team.status()["losses"] == []


def test_of_two_edits_of_unknown_result_that_were_let_through_the_later_has_run(lenient):
    file = lenient.repo / "n.ipynb"
    call = {"tool_name": "NotebookEdit", "tool_input": {"notebook_path": str(file)}}
    lenient.b.send("PreToolUse-Edit", **call)  # whose host never runs it
    lenient.a.send("PreToolUse-Edit", **call)
    file.write_text("line 1\n")
    assert owners(lenient) == {"n.ipynb": [lenient.a.name]}


def test_a_look_while_a_file_is_being_written_takes_nobodys_lines(lenient):
    team = lenient
    team.b.edit("long.txt", "line 30\n", "thirty\n")

    def look_at_it_empty():
        text = team.long.read_text()
        team.long.write_text("")
        team.cli("changes")
        team.long.write_text(text)

    team.a.edit("long.txt", "line 3\n", "three\n", before=look_at_it_empty)
    assert authors(team) == {"three": team.a.name, "thirty": team.b.name}
    assert "vanished" not in team.b.prompt().context


@pytest.mark.parametrize(
    "formatted",
    ["call(a, 'b')\n", 'call(\n    a,\n    "b",\n)\n', "\n\ncall(a,'b');\n"],
)
def test_reformatting_does_not_change_whose_a_line_is(team, formatted):
    team.a.edit("long.txt", "line 3\n", "call(a,'b')\n")
    person_saves(team, "call(a,'b')\n", formatted)
    assert (owners(team), losses(team)) == ({"long.txt": [team.a.name]}, [])


def test_moving_a_line_does_not_change_whose_it_is(team):
    team.a.edit("long.txt", "line 3\n", "line 3\nimport sorted\n")
    team.long.write_text(f"import sorted\n{LINES}")
    assert (authors(team), losses(team)) == ({"import sorted": team.a.name}, [])


def test_functions_that_begin_and_end_alike_keep_their_own_lines(team):
    def function(name):
        return f"@Test\nvoid {name}() {{\n}}\n\n"

    team.a.edit("long.txt", "line 3\n", "line 3\n" + function("a"))
    team.a.stop()
    team.b.edit("long.txt", "line 3\n", "line 3\n" + function("b"))
    team.b.edit("long.txt", "line 4\n", function("c") + "line 4\n")

    team.cli("commit", "-m", "B", agent=team.b.name)

    assert team.git("show", "HEAD:long.txt") == changed(
        at_4=function("b") + function("c") + "line 4"
    )
    team.b.stop()
    team.cli("restore", "--discard", agent=team.a.name)
    assert team.git("status", "--porcelain") == ""


def test_j15_an_edit_whose_last_hook_is_killed_is_still_its_agents(team):
    arguments = {"file_path": str(team.long), "old_string": "line 3\n", "new_string": "three\n"}
    team.a.send("PreToolUse-Edit", tool_input=arguments)
    team.long.write_text(changed(at_3="three"))
    team.a.edit("long.txt", "three\n", "three\nand more\n")
    team.a.shell("apiary commit -m Mine")
    assert team.git("status", "--porcelain") == ""


def test_what_the_person_does_after_refusing_a_command_is_theirs(team):
    team.a.edit("src/a.py", "1", "2")
    team.a.send("PreToolUse-Bash", tool_input={"command": "./generate"})  # and Esc fires nothing
    person_saves(team, "line 3\n", "three\n")

    assert "has not ended" in team.person("undo", "--diff").out
    team.a.prompt()
    assert authors(team) == {"three": "HUMAN"}
    assert os.listdir(team.store.with_name("watches")) == []


def test_a_binary_file_that_two_have_changed_is_committed_only_once_adopted(team):
    (team.repo / "logo.bin").write_bytes(b"\0the person's")
    team.a.shell("echo more >> logo.bin")
    assert "adopt" in team.cli("commit", "-m", "Logo", agent=team.a.name, code=1).err
    team.cli("adopt", "logo.bin", agent=team.a.name)
    team.cli("commit", "-m", "Logo", agent=team.a.name)
    assert owners(team) == {}


def test_each_files_steps_form_a_chain(lenient):
    team = lenient
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.git("commit", "-qam", "One")
    team.a.prompt()
    person_saves(team, "line 4\n", "four\n")
    team.git("commit", "-qam", "Two")
    person_saves(team, "line 5\n", "five\n")
    team.a.edit("long.txt", "line 6\n", "six\n")
    team.b.shell("git reset --hard")
    team.cli("restore", ".")

    steps = team.sql("SELECT before_state, after_state FROM steps ORDER BY seq")
    assert [before for before, _ in steps[1:]] == [after for _, after in steps[:-1]]
    assert len(steps) == 6
