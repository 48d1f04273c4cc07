import pytest


def test_claim_check_release(world):
    claimed = world.cli("claim", "a.py", "../docs/", "--json", agent="ada", cwd=world.repo / "src")
    assert [lease["path"] for lease in claimed.json["leases"]] == ["docs/", "src/a.py"]

    assert world.cli("check", "src/a.py", agent="ada").out == "Free to edit: src/a.py\n"
    (conflict,) = world.cli("check", "docs/x.md", "free.py", "--json", agent="bob", code=1).json
    assert (conflict["path"], conflict["leased_path"], conflict["holder"]) == (
        "docs/x.md",
        "docs/",
        "ADA",
    )

    world.cli("release", "src", agent="ada")
    assert world.holders() == {"docs/": "ADA"}
    assert "Release that instead" in world.cli("release", "docs/x.md", agent="ada", code=1).err
    world.cli("release", "--all", agent="ada")
    assert world.holders() == {}


@pytest.mark.parametrize("wanted", ["src/a.py", "src", ".", "**/*.py", "src/a.*"])
def test_a_refused_claim_takes_nothing(world, wanted):
    world.cli("claim", "src/*.py", agent="ada")
    refusal = world.cli("claim", "free.md", wanted, agent="bob", code=1).out
    assert "held by ADA (cli)" in refusal
    assert world.cli("claim", wanted, "--json", agent="bob", code=1).json["granted"] is False
    assert world.holders() == {"src/*.py": "ADA"}


def test_a_timed_claim_lasts_its_time_and_can_be_shortened(world):
    world.person("claim", "long.py", "short.py", "--ttl", "2h")
    world.person("claim", "short.py", "--ttl", "60")
    world.wait(3600)
    assert world.holders() == {"long.py": "HUMAN"}
    world.wait(3600)
    assert world.holders() == {}


def test_only_the_person_forces_a_release_and_the_holder_is_told(world):
    agent = world.agent()
    agent.write("one.py")
    agent.write("two.py")

    assert "--force" in world.cli("release", "one.py", agent="bob", code=1).err
    assert (
        "Only the person" in world.person("release", "one.py", "--force", agent="bob", code=1).err
    )
    world.person("release", "one.py", "--force")
    assert world.holders() == {"two.py": agent.name}
    assert "HUMAN released your lease on one.py" in agent.send("PostToolUse-Read").context

    world.person("release", "--force", "--agent", agent.name)
    assert world.holders() == {}


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["claim"], 2, "Missing argument"),
        (["claim", ""], 1, "path is empty"),
        (["claim", "../outside.txt"], 1, "outside every repository"),
        (["claim", "*.{ts,js}"], 1, "Braces"),
        (["claim", "x" * 5000], 1, "4,096"),
        (["claim", *map(str, range(2001))], 1, "limit of 2,000"),
        (["claim", "a", "--ttl", "0"], 2, "1 s to 7 d"),
        (["release"], 2, "Give paths"),
    ],
)
def test_bad_input(world, arguments, code, cause):
    assert cause in world.cli(*arguments, agent="ada", code=code).err


def test_a_nameless_script_may_check_and_not_claim(world):
    world.cli("check", "a.py")
    assert "APIARY_AGENT" in world.cli("claim", "a.py", code=1).err
