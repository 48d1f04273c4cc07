"""A hub that is killed, frozen or cut off."""

import os
import signal
import time

from tests.support.line import Line
from tests.support.world import posix_only


def lets_hooks_try_again(world):
    for stamp in (world.store.parent / "outages").iterdir():
        stamp.unlink()


def keeps_the_failure_recent(world):
    for stamp in (world.store.parent / "outages").iterdir():
        os.utime(stamp, (time.time() + 8,) * 2)


def test_an_outage_and_the_return(hub):
    world, other = hub.member("ada"), hub.member("bob")
    a, b = world.agent(), world.agent()
    a.write("held.txt")
    b.write("freed.txt")
    cursor = world.cli("say", "Before", "--json").json["id"]
    hub.kill()

    denied = b.before_write("held.txt")
    assert a.name in denied.denial
    assert "this machine only" in denied.raw["systemMessage"]
    assert "this machine only" in a.before_write("new.txt").context
    a.after_write("new.txt")
    b.stop()
    newcomer = world.agent()
    name, token = newcomer.name, "ghp_" + "A1b2" * 9
    said = world.cli("say", f"During {token}", "--json", agent=a.name).json
    assert (said["queued"], said["mode"]) == (True, "local")
    assert "queued" in world.cli("memory", "propose", "A fact", agent=a.name).out
    world.cli("say", "Lost thread", "--reply-to", "card_ffffffff")
    assert "Nothing was changed" in world.cli("task", "add", "Port", code=1).err
    assert world.cli("board", "--since", cursor, "--json").json["since_unknown"]
    assert token not in str(world.sql("SELECT errand FROM outbox"))
    assert "cannot be reached" in world.cli("status", env={"APIARY_MODE": "remote"}, code=1).err
    a.read("freed.txt")
    a.env = {"APIARY_MODE": "remote"}
    assert not a.before_write("freed.txt").denial
    a.env = {}

    hub.start()
    keeps_the_failure_recent(world)
    assert "this machine only" not in a.prompt().context
    assert len(world.sql("SELECT 1 FROM outbox")) == 3  # hooks still skip the hub
    lets_hooks_try_again(world)
    unsettled = world.sql("SELECT * FROM outbox")
    assert 'refused "Lost thread"' in newcomer.prompt().raw["systemMessage"]
    for row in unsettled:  # as if that answer had been lost
        world.sql("INSERT OR IGNORE INTO outbox VALUES (?, ?, ?, ?, ?, ?)", *row)
    a.prompt()
    cards = other.cli("board", "--all", "--json").json["items"]
    assert [(x["id"], x["from"]) for x in cards[1:]] == [(said["id"], a.name)]
    assert len(other.cli("memory", "list", "--json").json) == 1
    assert other.holders() == {"held.txt": a.name, "new.txt": a.name}
    assert name in other.live_names()
    assert "Lost thread" in world.cli("connect").err


def test_an_event_is_one_request_and_a_lost_answer_forks_nothing(hub):
    world, line = hub.member("ada"), Line(hub)
    world.cli("connect", line.url, "--token", world.token)
    line.requests = 0
    agent = world.agent()
    agent.edit("src/a.py", "1", "2")
    agent.stop()
    agent.end()
    assert line.requests == 6

    line.to_lose = 1
    world.cli("task", "add", "Once")
    line.to_lose = 2
    assert "may or may not" in world.cli("say", "Twice lost", code=1).err
    assert hub.sql("SELECT title FROM tasks UNION ALL SELECT summary FROM cards") == [
        ("Once",),
        ("Twice lost",),
    ]
    assert world.sql("SELECT id FROM cards UNION SELECT id FROM outbox") == []
    line.requests = 0
    assert world.status(env={"APIARY_MODE": "local"})["mode"] == "local"
    assert line.requests == 0


@posix_only
def test_a_frozen_hub_stalls_one_hook_and_swallows_no_card(hub):
    world = hub.member("ada")
    agent = world.agent()
    world.cli("say", "Do not miss me", "--to", agent.name)
    holder = world.agent()
    holder.write("held.txt")
    hub.process.send_signal(signal.SIGSTOP)
    denied = agent.before_write("held.txt")
    assert holder.name in denied.denial
    assert "did not answer" in denied.raw["systemMessage"]
    lets_hooks_try_again(world)
    assert agent.prompt().is_silent
    assert "this machine only" in agent.before_write("a.txt").context
    keeps_the_failure_recent(world)
    assert world.cli("say", "Meanwhile", "--json").json["queued"]

    hub.process.send_signal(signal.SIGCONT)
    lets_hooks_try_again(world)
    assert "Do not miss me" in agent.prompt().context
    assert len(hub.sql("SELECT 1 FROM cards WHERE summary = 'Meanwhile'")) == 1


def test_a_proxy_that_loses_an_answer_doubles_nothing_and_one_with_no_hub_is_an_outage(hub):
    world, line = hub.member("ada"), Line(hub)
    world.cli("connect", line.url, "--token", world.token)
    holder = world.agent()
    holder.write("held.txt")
    line.in_place_of_lost, line.to_lose = b"HTTP/1.1 502 Bad Gateway\r\n\r\n", 1
    world.cli("task", "add", "Once")
    assert hub.sql("SELECT title FROM tasks") == [("Once",)]

    line.to_lose = 100
    assert holder.name in world.session().before_write("held.txt").denial
    keeps_the_failure_recent(world)
    assert "this machine only" in holder.before_write("new.txt").context


def test_the_backlog_outlasts_a_restored_store_a_new_address_and_others_errands(hub):
    world, other = hub.member("ada"), hub.member("bob")
    other.cli("say", "Mine", agent="bo")
    agent = world.agent()
    world.cli("backup", world.home / "backup")
    for number in range(3):
        agent.create(f"{number}.txt", "x")
    for file in world.store.parent.glob("apiary.db*"):
        file.unlink()
    (world.home / "backup").rename(world.store)
    hub.kill()
    agent.before_write("restored.txt")
    world.cli("say", "Not mine to say", agent="bo")
    (row,) = world.sql("SELECT * FROM outbox")
    for number in range(20):
        world.sql(
            "INSERT INTO outbox VALUES (?, ?, ?, ?, ?, ?)",
            number,
            *row[1:3],
            row[3].replace(row[0], str(number)),
            *row[4:],
        )
    world.cli("say", "Valid", agent=agent.name)

    hub.start()
    world.cli("connect", hub.url.replace("127.0.0.1", "localhost"), "--token", world.token)
    world.status()
    assert "restored.txt" in world.holders()
    assert hub.sql("SELECT summary FROM cards ORDER BY seq") == [("Mine",), ("Valid",)]
