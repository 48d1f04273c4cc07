"""Messages that arrive right, and files that everybody edits."""

import pytest

from tests.support.hub import Hub


def ask_person(world, agent, words):
    asking = ("say", words, "--kind=question", "--to=human", "--json")
    return world.cli(*asking, agent=agent.name).json["id"]


def test_t4_each_answer_quotes_its_question_and_arrives_whole(world):
    agent = world.agent()
    first, second = (ask_person(world, agent, x) for x in ("Drop the table?", "Keep the index?"))
    reasons = "No, " + "and here is why; " * 200 + "the end."
    world.person("say", "Yes", "--reply-to", first, "--resolve")
    world.person("say", reasons, "--reply-to", second)

    told = agent.prompt().context

    assert 'reply to "Drop the table?"): "Yes"' in told
    assert f'reply to "Keep the index?"): "{reasons}"' in told
    assert world.status()["needs"] == []


def test_t5_only_the_person_closes_a_question_that_was_put_to_them(world):
    asker, other = world.agent(), world.agent()
    card = ask_person(world, asker, "May I deploy?")
    answered = world.cli("say", "Sure", "--reply-to", card, "--resolve", agent=other.name)
    assert "stays open" in answered.err
    assert "only they can" in world.cli("resolve", card, agent=other.name, code=1).err
    assert [need["agent"] for need in world.status()["needs"] if need["kind"] == "answer"]
    world.person("resolve", card)
    assert world.status()["open_questions"] == 0


def test_t6_a_card_for_one_agent_briefs_no_other(world):
    a, b = world.agent(), world.agent()
    card = world.person("say", "Use port 6380", "--to", a.name, "--json").json["id"]
    world.person("say", "Which port?", "--kind=question", "--to", a.name)
    assert "6380" in a.prompt().context
    world.person("say", "And restart it", "--reply-to", card)

    assert "restart it" in a.write("a.py").context
    for told in (b.prompt().context, world.session().start().context):
        assert "port" not in told
        assert "restart" not in told
    assert "6380" in world.cli("board", agent=b.name).out


def test_t6_a_reply_reaches_all_who_took_part(world):
    agent = world.agent()
    card = world.person("say", "Any objections?", "--json").json["id"]
    world.cli("say", "One", "--reply-to", card, agent=agent.name)
    world.person("say", "Overruled", "--reply-to", card)
    assert "Overruled" in agent.write("a.py").context


def test_t7_an_owner_hears_what_the_person_did_to_its_task(world):
    a, b = world.agent(), world.agent()
    task = world.person("task", "add", "Port", "--assign", a.name, "--json").json["id"]
    a.prompt()
    world.person("task", "update", task, "--note", "Mind the rounding")
    world.person("task", "update", task, "--title", "Port billing")
    told = a.create("a.py", "").context
    assert f'HUMAN added a note to your task {task}: "Mind the rounding"' in told
    assert f'HUMAN renamed your task {task} to "Port billing"' in told

    world.person("task", "update", task, "--assign", b.name)
    assert f"HUMAN gave your task {task} to {b.name}" in a.create("a.py", "").context
    world.cli("task", "update", task, "--note", "Mine", agent=b.name)
    assert "added a note" not in b.prompt().context


def two_tasks_that_list(world, path):
    for title in ("One", "Two"):
        world.person("task", "add", title, "--path", f"{title}/", "--path", path)
    a, b = world.agent(), world.agent()
    a.shell("apiary task claim")
    return a, b


@pytest.mark.parametrize("has_hub", [False, True])
def test_t8_a_shared_file_is_held_only_during_an_edit(world, has_hub):
    world = Hub(world).member("ada") if has_hub else world
    (world.repo / "CHANGES.md").write_text("one\n\ntwo\n")
    world.commit_all()
    a, b = two_tasks_that_list(world, "CHANGES.md")
    b.shell("apiary task claim")
    assert b.result.code == 0

    meanwhile = []
    a.edit("CHANGES.md", "one", "A", after=lambda: meanwhile.append(b.edit("CHANGES.md", "", "")))

    assert a.name in meanwhile[0].denial
    assert not b.edit("CHANGES.md", "two", "B").denial
    assert set(world.holders()) == {"One/", "Two/"}
    assert not b.create("One/CHANGELOG.md", "In another's folder\n").denial


def test_t8_a_task_that_cannot_be_claimed_is_not_ready(world):
    a, b = two_tasks_that_list(world, "NOTES.md")
    assert world.cli("task", "ready", "--json", agent=b.name).json == []
    assert f"waits for {a.name}'s files" in world.cli("task", "list").out
    assert '(waiting) "Two"' in world.session().start().context
    assert len(world.cli("task", "ready", "--json", agent=a.name).json) == 1


@pytest.mark.parametrize(
    ("written", "shared"),
    [
        ("shared_files: NOTES.md", True),
        ("Shared-Files:\r\n  - docs/x.md  # too\r\n  - NOTES.md\r\n", True),
        ("shared_files: [NOTES.*]", True),
        ("shared_files: ['*.md']", False),  # a clone cannot share everything
    ],
)
def test_a_project_names_its_shared_files(world, written, shared):
    (world.repo / ".apiary").mkdir()
    (world.repo / ".apiary/config.yaml").write_text(written, newline="")
    world.agent().write("NOTES.md")
    assert bool(world.holders()) != shared
    world.person("config", "set", "shared_files", "a.md, b #1.md", "--scope=project")
    assert world.cli("config", "get", "shared_files").out == "a.md, b #1.md\n"
