"""Real terminal interfaces in tmux, side by side, with nobody typing."""

import json

import pytest

pytestmark = pytest.mark.hosts

END = {"end_turn": True}
DRAFT = "half typed"


def row(stage, name):
    return next((x for x in stage.world.status()["agents"] if x["name"] == name), {})


def opened(stage, host, name, steps):
    """After its first turn, with a draft in its prompt box."""
    pane = stage.tui(host, steps, env={"APIARY_NAME": name})
    pane.prompt("go")
    pane.until(lambda: pane.requests and row(stage, name).get("status") == "idle")
    pane.until(lambda: row(stage, name)["can_be_woken"])
    pane.tmux("send-keys", "-l", DRAFT)
    pane.wait_for(DRAFT)
    return pane


def test_one_asks_a_second_answers_and_a_third_gets_a_file(stage):
    stage.install("claude", "codex", "opencode", mcp=True)
    home, file = stage.world.home, stage.repo / "held.txt"
    stage.world.cli("claim", "held.txt", "--ttl=1h", agent="ada")
    write = {"write": str(file), "content": "mine\n"}
    card = "$(grep -o 'card_[0-9a-f]*' " + f"{home}/asked)"
    third = opened(stage, "opencode", "THIRD", [write, END, write])
    answer = stage.apiary(f"say 'Port 6380' --reply-to {card} --resolve", home / "answered")
    second = opened(stage, "codex", "SECOND", [END, answer])
    ask = stage.apiary("say 'Which port?' --kind question --to second", home / "asked")
    first = opened(stage, "claude", "FIRST", [ask, END])
    first.wait_for("This is FIRST")
    assert row(stage, "THIRD")["waits_for"] == "file"

    second.until(lambda: second.model_saw("Which port?"))
    first.until(lambda: first.model_saw("Port 6380"))
    stage.world.cli("release", "held.txt", agent="ada")
    third.until(file.exists)

    for pane in (first, second, third):
        pane.wait_for(DRAFT)
        assert not pane.model_saw(DRAFT)
    said = {x["name"]: x["last_said"] for x in stage.world.cli("catchup", "--json").json}
    assert said["FIRST"] == said["SECOND"] == "done"
    assert stage.world.cli("jump", "second", "--json").json["pane"]
    assert stage.world.faults() == []


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_t1_clear_keeps_the_agent_and_quitting_ends_it(stage, host):
    stage.install(host)
    pane = stage.tui(host, [{"write": str(stage.repo / "a.txt"), "content": "a\n"}])
    pane.prompt("go")
    pane.until(lambda: (stage.repo / "a.txt").exists() and not stage.world.holders())
    (name,) = stage.world.live_names()
    stage.world.person("task", "add", "Port billing", "--assign", name)
    pane.until(lambda: host == "claude" or pane.model_saw("handed you a task"))
    pane.until(lambda: row(stage, name)["status"] == "idle")

    pane.prompt("/clear")
    pane.until(lambda: not pane.shows("done"))
    pane.prompt("again")
    pane.until(lambda: pane.model_saw("you (a.txt)"))

    assert row(stage, name)["task_title"] == "Port billing"
    assert stage.world.live_names() == {name}
    pane.tmux("kill-pane")
    stage.world.until(lambda: not stage.world.live_names())


@pytest.mark.parametrize("key", ["Escape", "Enter"])
def test_t2_a_permission_prompt_and_its_end(stage, key):
    stage.install("claude")
    steps = [{"shell": f"echo a > a.txt; until [ -e {stage.world.home}/go ]; do sleep 1; done"}]
    flags = ("--permission-mode", "manual")
    pane = stage.tui("claude", steps, env={"APIARY_NAME": "one"}, flags=flags)
    pane.prompt("go")
    pane.wait_for("Do you want to")
    pane.until(lambda: row(stage, "ONE")["waits_for"] == "permission")
    assert stage.world.holders() == {"a.txt": "ONE"}

    pane.press(key)

    pane.until(lambda: not row(stage, "ONE")["waits_for"])
    expected = ("idle", {}) if key == "Escape" else ("active", {"a.txt": "ONE"})
    assert (row(stage, "ONE")["status"], stage.world.holders()) == expected
    assert stage.world.faults() == []


def test_a_post_an_answer_and_a_comment_from_the_dashboard_each_wake_it_once(stage, dashboard):
    stage.install("claude", mcp=True)
    write = {"write": str(stage.repo / "a.txt"), "content": "a\n"}
    ask = stage.apiary("say 'Which port?' --kind question --to human", stage.world.home / "asked")
    pane = opened(stage, "claude", "FIRST", [write, ask, END])

    def is_heard_once(words):
        pane.until(lambda: pane.model_saw(words) and row(stage, "FIRST")["status"] == "idle")
        return max(json.dumps(request).count(words) for request in pane.requests) == 1

    page = dashboard.open("board")
    page.get_by_label("A new card").fill("Mind the gap")
    page.locator("select").select_option("FIRST")
    dashboard.press("Post")
    assert is_heard_once("Mind the gap")
    page.get_by_label("Answer FIRST").fill("Port 6380")
    dashboard.press("Answer and close")
    assert is_heard_once("Port 6380")
    dashboard.open("agents/FIRST").get_by_label("A comment on a.txt").fill("Use capitals")
    dashboard.press("Comment")
    assert is_heard_once("Use capitals")
    assert all(map(is_heard_once, ("Mind the gap", "Port 6380")))
