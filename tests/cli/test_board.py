import subprocess

import pytest

from apiary_hooks.team.posting import mentions


def read(world, *options, agent="bob"):
    page = world.cli("board", "--json", *options, agent=agent).json
    return page | {"texts": [card["summary"] for card in page["items"]]}


def test_a_card_keeps_what_it_was_given(world):
    options = [
        "--to",
        "@bob",
        "--kind",
        "handoff",
        "--stage",
        "Done",
        "--ref",
        "a.py",
        "--ref",
        "b",
    ]
    posted = world.cli("say", "Over to you", *options, "--json", agent="ada")
    assert "No live agent is called BOB" in posted.err

    (card,) = read(world, agent="carol")["items"]
    assert card.items() >= {"from": "ADA", "to": "BOB", "kind": "handoff", "stage": "done"}.items()
    assert (card["id"], card["refs"], card["ttl"]) == (posted.json["id"], ["a.py", "b"], 86400)


@pytest.mark.parametrize(("asked", "given"), [("1", 60), ("2h", 7200), ("99d", 30 * 86400)])
def test_a_lifetime_is_held_within_bounds(world, asked, given):
    assert world.cli("say", "x", "--ttl", asked, "--json").json["ttl"] == given
    world.wait(given)
    assert read(world)["count"] == 0


def test_each_reader_has_a_cursor_and_pages_skip_nothing(world):
    ids = [world.cli("say", str(number), "--json").json["id"] for number in range(3)]

    first, second, third = (read(world, "--limit", 2) for _ in range(3))

    assert (first["texts"], first["unread"], first["count"]) == (["0", "1"], 3, 2)
    assert (second["texts"], second["unread"], second["cursor"]) == (["2"], 1, ids[2])
    assert (third["texts"], third["unread"], third["cursor"]) == ([], 0, ids[2])
    assert read(world, agent="carol")["count"] == read(world, "--all")["count"] == 3
    assert read(world, "--since", first["cursor"])["texts"] == ["2"]


def test_a_cursor_that_has_expired_is_said_to_be_unknown(world):
    expired = world.cli("say", "old", "--ttl", "60", "--json").json["id"]
    world.cli("say", "new")
    world.wait(60)
    page = read(world, "--since", expired)
    assert (page["since_unknown"], page["texts"]) == (True, ["new"])
    assert "not on this board" in page["note"]


def test_a_card_cut_short_in_a_briefing_can_be_read_in_full(world):
    text = "word " * 400 + "end"
    card_id = world.cli("say", "-", "--json", stdin=text.encode("utf-8-sig")).json["id"]
    assert f"`apiary board {card_id}`" in world.session().start().context
    assert world.cli("board", card_id, "--json").json["summary"] == text


def test_the_person_and_a_script_sign_as_what_they_are(world):
    world.person("say", "one")
    world.cli("say", "two")
    assert [card["from"] for card in read(world)["items"]] == ["HUMAN", "SCRIPT"]
    assert world.live_names() == {"BOB"}


def test_a_reader_that_stalls_holds_up_no_hook_and_loses_no_card(world):
    for _ in range(10):
        world.cli("say", "x" * 8000)
    env = world.env | {"APIARY_AGENT": "bob"}
    with subprocess.Popen(
        ["apiary", "board"], stdout=subprocess.PIPE, env=env, cwd=world.repo
    ) as pager:
        pager.stdout.read(1)
        world.agent().write("src/a.py")
        pager.kill()
    assert world.faults() == []
    assert read(world)["count"] == 10


def test_a_card_that_may_miss_its_reader_says_so(world):
    assert "No live agent is called PROCYN" in world.cli("say", "@procyn and @ALL").err
    assert "one --to" in world.cli("say", "x", "--to", "a", "--to", "b", code=2).err


def test_mentions():
    text = "@orion, (@Vega-2) and @ALL. Not me@example.com, nor a/@b"
    assert mentions(text) == {"ORION", "VEGA-2", "ALL"}


def test_bad_input_is_refused_by_name(world):
    assert "is empty" in world.cli("say", " ", code=1).err
    assert "not a duration" in world.cli("say", "x", "--ttl", "soon", code=2).err
    assert "UTF-8" in world.cli("say", "-", stdin=b"caf\xe9", code=1).err
    assert "is not a name" in world.cli("say", "x", "--to", "a b", "--json", code=1).json["error"]
    assert world.sql("SELECT * FROM cards") == []
