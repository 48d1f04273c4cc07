"""`apiary review` and `apiary catchup`."""

import random
import shutil

import pytest

from tests.support.sessions import PAYLOADS
from tests.support.team import LINES, authors, changed, losses, owners, person_saves
from tests.support.world import posix_only

pytestmark = posix_only


def review(world, *answers, name=None):
    return world.person("review", *filter(None, [name]), typing="\n".join(answers) + "\n")


def test_hunks_are_accepted_rejected_and_commented_on(team):
    for number in (3, 13, 23):
        team.a.edit("long.txt", f"line {number}\n", f"a{number}\n")
    team.a.stop()
    team.b.edit("long.txt", "line 14\n", "b14\n")
    person_saves(team, "line 33\n", "mine\n")

    done = review(team, "a", "x", "r", "c", "Why this name?", "Only the first", name=team.a.name)

    assert "+a13" in done.out
    assert "+b14" not in done.out
    assert team.git("show", "HEAD:long.txt") == changed(at_3="a3")
    assert team.long.read_text() == changed(at_3="a3", at_14="b14", at_23="a23", at_33="mine")
    assert authors(team) == {"b14": team.b.name, "a23": team.a.name, "mine": "HUMAN"}
    told = team.a.prompt().context
    assert "On long.txt:23: Why this name?" in told
    assert "HUMAN" in told.partition("Notices")[2].partition("Cards")[0]
    assert losses(team) == []


def test_a_rejection_gives_back_the_line_that_it_replaced_and_can_be_undone(team):
    person_saves(team, "line 3\n", "mine\n")
    team.a.edit("long.txt", "mine\n", "theirs\n")
    team.a.edit("long.txt", "line 30\n", "thirty\n")

    assert "-mine\n+theirs" in review(team, "r", "q").out

    assert authors(team) == {"mine": "HUMAN", "thirty": team.a.name}
    assert team.long.read_text() == changed(at_3="mine", at_30="thirty")
    team.person("undo", "HUMAN", "--yes")
    assert team.long.read_text() == changed(at_3="theirs", at_30="thirty")


def test_new_deleted_and_binary_files_are_one_hunk_each(team):
    team.a.create("new.txt", LINES)
    team.a.create("data.bin", b"\0\1")
    team.a.shell("rm src/a.py")
    assert len(team.cli("review", "--json").json) == 3
    review(team, "r", "a", "r", "Add it")
    assert team.git("status", "--porcelain") == ""
    assert team.git("show", "HEAD:new.txt") == LINES
    assert (team.repo / "src/a.py").exists()


def test_a_hunk_that_has_changed_since_it_was_shown_is_left_alone(team):
    team.a.edit("long.txt", "line 3\n", "three\n")
    server = team.serve()
    (hunk,) = server.person.get("hunks")["items"]
    chosen = {"agent": team.a.name, "hunks": [hunk["id"]]}
    server.agent.post("hunks/reject", 403, **chosen)
    team.a.edit("long.txt", "three\n", "better\n")
    server.person.post("hunks/reject", 409, **chosen)
    server.person.post("hunks/commit", 409, message="Old", **chosen)
    assert team.long.read_text() == changed(at_3="better")
    team.cli("review", agent=team.b.name, code=1)


@pytest.mark.parametrize("seed", range(3))
def test_any_choice_of_hunks_parts_the_file_exactly(team, seed):
    chance, forms = random.Random(seed), ["", "new {0}\n", "line {0}\nmore {0}\n}}\n", "}}\n"]
    edits = {number: chance.choice(forms).format(number) for number in range(2, 40, 6)}
    for number, text in edits.items():
        team.a.edit("long.txt", f"\nline {number}\n", f"\n{text}")
    choices = dict(zip(edits, ["a", *chance.choices("ars", k=6)], strict=True))

    review(team, *choices.values(), "Some")

    def having(kinds):
        kept = {n: text for n, text in edits.items() if choices[n] in kinds}
        return "".join(kept.get(number, f"line {number}\n") for number in range(1, 41))

    assert (team.git("show", "HEAD:long.txt"), team.long.read_text()) == (having("a"), having("as"))
    assert set(owners(team).get("long.txt", [])) <= {team.a.name}


def test_catchup_tells_each_agents_day(team):
    a, b = team.a, team.b
    team.person("task", "add", "Port billing", "--assign", a.name)
    a.edit("src/a.py", "1", "2")
    a.shell("git commit -qm 'Plain commit' src/a.py")
    a.edit("long.txt", "line 3\n", "three\n")
    b.edit("long.txt", "line 9\n", "nine\n")
    (folder := team.home / ".claude/projects/repo").mkdir(parents=True)
    shutil.copy(PAYLOADS / "claude/transcript.jsonl", folder / f"{a.id}.jsonl")
    said = '{"type": "assistant", "message": {"content": [{"type": "text", "text": "All ported"}]}}'
    with (folder / f"{a.id}.jsonl").open("a") as transcript:
        transcript.write(f"{said}\n{{cut off")

    first, second = team.cli("catchup", "--json").json

    assert [task["title"] for task in first["tasks"]] == ["Port billing"]
    assert first["changed"] == ["long.txt", "src/a.py"]
    assert [commit["subject"] for commit in first["commits"]] == ["Plain commit"]
    assert first["last_said"] == "All ported"
    assert second["waits_for"] == "file"
    assert second["problems"][-1] == f"{b.name} was denied long.txt, held by {a.name}"
    assert "Last said   All ported" in team.cli("catchup", "--since", "yesterday").out
    assert not [x for x in team.store.parent.glob("apiary.db*") if b"All ported" in x.read_bytes()]


def test_since_cuts_the_log_and_catchup(team):
    team.a.write("old.txt")
    team.a.end()
    team.sql("UPDATE events SET created_at = created_at - 7200")
    team.b.write("new.txt")
    assert [x["changed"] for x in team.cli("catchup", "--since=1h", "--json").json] == [["new.txt"]]
    assert "old.txt" not in team.cli("log", "--since", "1h ago").out
    assert "old.txt" in team.cli("log", "--since", "2020-01-01").out
    assert "is no time" in team.cli("log", "--since", "soon", code=2).err
