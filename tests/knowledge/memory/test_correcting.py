"""Correcting a memory in place, and what then is in force."""

import sys

from tests.knowledge.memory.test_recall import add, crowd_out
from tests.support.world import posix_only


def show(world, memory_id):
    return world.cli("memory", "show", memory_id, "--json").json


def editor(world, old, new):
    (script := world.home / "editor.py").write_text(
        "import sys, pathlib\nfile = pathlib.Path(sys.argv[1])\n"
        f"file.write_text(file.read_text().replace({old!r}, {new!r}))"
    )
    return {"EDITOR": f"{sys.executable} {script}"}


@posix_only
def test_m1_the_person_edits_all_that_agents_will_be_told(world):
    world.cli("memory", "propose", "Redis is on 6379", "--title", "Port 6379", "--tag", "6379")
    world.person("memory", "review", typing="e\na\n", env=editor(world, "6379", "6380"))
    told = world.session().start().context
    assert ("Port 6380: Redis is on 6380" in told, "6379" in told) == (True, False)


def test_m2_a_correction_is_tied_anew_announced_journalled_and_exact(world):
    (world.repo / "src/b.py").write_text("y = 1\n")
    memory_id = add(world, "The cron job reads src/a.py", "--title", "Cron")
    agent = world.agent()
    text = "The cron job reads src/b.py:\n\n\tmake\tnightly  x"
    world.person("memory", "edit", memory_id, "--text", text, "--tag", "jobs")
    now = show(world, memory_id)
    assert (now["content"], now["title"]) == (text, "Cron")
    assert (now["paths"], now["tags"]) == (["src/b.py"], ["jobs"])
    heard = agent.shell("true").context
    assert ("corrected" in heard, "src/b.py" in heard) == (True, True)
    assert "src/b.py" not in agent.prompt().context
    assert world.cli("memory", "journal", "--json").json[0]["what"] == "corrected"
    assert world.cli("memory", "search", "jobs", "--json").json

    world.person("memory", "edit", memory_id, "--title", "", "--path", "", "--tag", "")
    assert [show(world, memory_id)[x] for x in ("title", "paths", "tags")] == [None, [], []]
    world.cli("memory", "edit", memory_id, "--text", "Mine", agent=agent.name, code=1)


@posix_only
def test_what_is_typed_in_the_editor_is_not_lost_to_a_slip(world):
    memory_id = add(world, "Keep this")
    slip = editor(world, "tags: []", "tags: [hours of work")
    done = world.person("memory", "edit", memory_id, typing="n\n", env=slip, code=1)
    assert "hours of work" in done.err.partition("You wrote")[2]
    assert show(world, memory_id)["content"] == "Keep this"


def test_m3_a_colleagues_export_confirms_no_private_note_and_leaves_no_old_fact(world):
    theirs = {"APIARY_HOME": world.home / "colleague"}

    def hand_over():
        world.person("memory", "export", "--out", file := str(world.home / "m.json"))
        world.person("memory", "import", file, env=theirs)
        return {
            x["content"]: x["state"] for x in world.cli("memory", "list", "--json", env=theirs).json
        }

    old = add(world, "Batches hold 8")
    add(world, "I dislike Fridays", "--scope", "user")
    assert hand_over() == {"Batches hold 8": "confirmed", "I dislike Fridays": "pending"}
    add(world, "Batches hold 32", "--supersedes", old)
    assert hand_over() == {"Batches hold 32": "confirmed", "I dislike Fridays": "pending"}


def test_m4_only_one_of_a_memory_and_its_replacement_is_in_force(world):
    def in_force():
        return [
            x["content"] for x in world.cli("memory", "list", "--state=confirmed", "--json").json
        ]

    first = add(world, "Batches hold 8")
    last = add(world, "Batches hold 32", "--supersedes", add(world, "16", "--supersedes", first))
    assert "hold 32" in world.person("memory", "restore", first, typing="n\n", code=1).out
    assert "Only one" in world.person("memory", "approve", first, code=1).err
    assert in_force() == ["Batches hold 32"]
    world.person("memory", "restore", first, typing="y\n")
    assert in_force() == ["Batches hold 8"]

    world.cli("memory", "restore", last, agent="MAPLE")
    assert "It would replace" in world.person("memory", "review", typing="a\n").out
    assert in_force() == ["Batches hold 32"]


@posix_only
def test_a_memory_tied_to_a_command_arrives_before_it_runs_and_once(world):
    add(world, "Subjects are imperative", "--on", "git commit")
    add(world, "Pass -x", "--on", "pytest")
    crowd_out(world)
    agent, commit = world.agent(), "cd src && env A=1 git -C . commit -q --allow-empty -m Added"
    assert not agent.shell("git log; echo git commit; grep -r pytest src").denial
    assert "Subjects are imperative" in agent.shell(commit).denial
    assert "Added" not in world.git("log")
    assert not agent.shell(commit).denial
    assert "Added" in world.git("log")
    assert "Pass -x" in agent.shell("python -m pytest --version").denial
    agent.send("SessionStart-compact")
    assert agent.shell(commit).denial


def test_m5_a_short_prompt_that_names_the_subject_brings_it_and_why_says_so(world):
    wanted = add(world, "Shell completion must work in zsh and fish")
    add(world, "A tab is four columns wide")
    world.cli("memory", "propose", "zsh is the default shell")
    crowd_out(world)
    prompt = "tab completion is broken in zsh"
    assert "zsh and fish" in world.agent().prompt(prompt=prompt).context
    brought, weak, pending = world.cli("memory", "why", prompt, "--json").json
    assert (brought["id"], brought["shared_words"]) == (wanted, ["completion", "zsh"])
    assert (brought["recalled"], weak["recalled"], pending["recalled"]) == (True, False, False)
    assert ("of what is needed" in weak["reason"], "proposal" in pending["reason"]) == (True, True)
