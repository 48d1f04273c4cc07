from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def pool():
    with ThreadPoolExecutor() as pool:
        yield pool


def test_the_first_to_be_denied_is_the_first_to_get_the_file(world):
    holder, first, second = (world.agent(host) for host in ("claude", "gemini", "codex"))
    holder.write("a.py")
    assert "in the queue" in first.before_write("a.py").denial
    second.before_write("a.py")
    first.before_write("a.py")
    assert f"{first.name} (gemini) is waiting for a.py" in holder.write("b.py").context
    assert holder.write("b.py").is_silent

    world.commit_all()
    holder.stop()
    for late in (second, holder):
        assert f"kept for {first.name}" in late.before_write("a.py").denial
    assert "is free" not in second.write("c.py").context
    assert "is free, and is kept for you for 2 min: a.py" in first.write("d.py").context
    first.write("a.py")
    world.commit_all()
    first.stop()
    assert "is free" in second.prompt().context
    second.write("a.py")


@pytest.mark.parametrize("absence", ["idle", "slow", "ended"])
def test_a_waiter_that_cannot_use_the_file_holds_nobody_up(world, absence):
    holder, waiter, other = (world.agent() for _ in range(3))
    holder.write("a.py")
    waiter.before_write("a.py")
    world.commit_all()
    holder.stop()
    if absence == "slow":
        assert other.before_write("a.py").denial
        world.wait(121)
    else:
        waiter.stop() if absence == "idle" else waiter.end()
    other.write("a.py")
    assert "is free" not in waiter.prompt().context


def test_a_refused_script_leaves_no_place_in_the_queue(world):
    world.cli("claim", "a.py", agent="ada")
    world.cli("claim", "a.py", agent="bob", code=1)
    world.cli("claim", "a.py", "--wait", "1", agent="bob", code=1)
    world.cli("release", "--all", agent="ada")
    world.cli("claim", "a.py", agent="eve")


def test_claim_wait_blocks_until_granted_in_the_order_of_asking(world, pool):
    host = world.host_process()
    world.agent(env={"CLAUDE_PID": host.pid}).write("src/a.py")
    waits = []
    for name in ("ada", "bob"):
        waits.append(pool.submit(world.cli, "claim", "src/", "--wait", "120", agent=name))
        world.until(lambda: len(world.status()["waiting"]) == len(waits))

    host.kill()
    host.wait()
    assert "ADA holds src/" in waits[0].result().out
    assert not waits[1].done()
    world.cli("release", "--all", agent="ada")
    assert "BOB holds src/" in waits[1].result().out


def test_two_agents_that_wait_for_each_other_are_both_told(world):
    one, two = world.agent(), world.agent("codex")
    one.write("a.py")
    two.write("b.py")
    assert "each other" not in one.before_write("b.py").denial
    told = f"{two.name} waits for a.py, which {one.name} holds; {one.name} waits for b.py"
    assert told in two.before_write("a.py").denial
    assert told in one.prompt().context


def test_of_two_commands_that_wait_for_each_other_the_later_gives_way(world, pool):
    world.cli("claim", "a.py", agent="ada")
    world.cli("claim", "b.py", agent="bob")
    earlier = pool.submit(world.cli, "claim", "b.py", "--wait", "120", agent="ada")
    world.until(lambda: world.status()["waiting"])

    later = world.cli("claim", "a.py", "--wait", "3600", "--json", agent="bob", code=1)
    assert later.json["deadlock"] == ["BOB", "ADA"]
    world.until(
        lambda: world.sql("SELECT 1 FROM notices WHERE delivered_at AND topic GLOB 'dead*'")
    )
    world.cli("release", "b.py", agent="bob")
    assert "waiting for each other" in earlier.result().err


def test_a_deadlock_that_was_broken_before_a_command_heard_of_it_is_never_told(world):
    one, two = world.agent(), world.agent("codex")
    one.write("a.py")
    two.write("b.py")
    one.before_write("b.py")
    assert "each other" in two.before_write("a.py").denial
    two.end()
    world.cli("claim", "b.py", "--wait", "120", agent=one.name)
    assert "each other" not in one.prompt().context


def test_a_file_is_kept_from_when_it_came_free_even_if_nobody_looks(world):
    holder, waiter, other = (world.agent() for _ in range(3))
    holder.write("a.py")
    waiter.before_write("a.py")
    world.commit_all()
    holder.stop()
    world.wait(121)
    assert not other.before_write("a.py").denial
