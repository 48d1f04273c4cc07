"""Rules that people already keep in CLAUDE.md, AGENTS.md and Cursor's files."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apiary_hooks.errors import InputError
from apiary_hooks.knowledge.memory import rules

CLAUDE_MD = """\
# CLAUDE.md

<!-- for editors only -->

## Style

- Amounts are integer cents
- Names are in English,
  even in tests

Never:

* commit a lock file

## Releasing

Run this first:

```sh
# not a heading
make check
```

Then, in this order:

1. Tag
2. Push
"""
RULES = [
    ("Style", "Amounts are integer cents"),
    ("Style", "Names are in English,\neven in tests"),
    ("Style / Never", "commit a lock file"),
    ("Releasing", "Run this first:\n\n```sh\n# not a heading\nmake check\n```"),
    ("Releasing", "Then, in this order:\n\n1. Tag\n2. Push"),
]


def write(folder, name, text):
    (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text if isinstance(text, bytes) else text.encode())


def listed(world, state="pending"):
    return {x["content"]: x for x in world.cli("memory", "list", "--state", state, "--json").json}


@pytest.mark.parametrize(
    "saved",
    [
        CLAUDE_MD,
        "\ufeff" + CLAUDE_MD.replace("\n", "\r\n"),
        CLAUDE_MD.encode("utf-16"),
        CLAUDE_MD.replace(" ", "\xa0"),
    ],
)
def test_m6_each_rule_is_one_proposal_with_its_heading_and_source(world, saved):
    write(world.repo, "CLAUDE.md", saved)
    assert "5 new proposals" in world.person("memory", "import", "CLAUDE.md").out
    found = listed(world).values()
    assert sorted((x["title"], x["content"]) for x in found) == sorted(RULES)
    assert {x["source"] for x in found} == {"CLAUDE.md"}


def test_a_second_import_brings_only_what_has_changed_in_the_file(world):
    write(world.repo, "CLAUDE.md", CLAUDE_MD)
    world.person("memory", "import", "CLAUDE.md")
    first = listed(world)
    world.person("memory", "reject", first["commit a lock file"]["id"])
    world.person("memory", "edit", first[RULES[1][1]]["id"], "--text", "Write English")
    world.person("memory", "approve", "--all")
    assert world.person("memory", "import", "--detect", "--json").json["memories"] == 0

    write(world.repo, "CLAUDE.md", CLAUDE_MD.replace("integer cents", "integer pence"))
    world.person("memory", "import", "CLAUDE.md")
    world.person("memory", "approve", "--all")
    amounts = [text for text in listed(world, "confirmed") if "Amounts" in text]
    assert amounts == ["Amounts are integer pence"]


def test_detect_finds_every_hosts_files_and_keeps_private_ones_at_home(world):
    cursor = "---\ndescription: UI: rules\nglobs: *.{ts,tsx}, web/**\nalwaysApply: false\n---\n"
    notes = f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(world.repo))}/memory"
    write(world.repo, ".cursor/rules/ui.mdc", cursor + "- Use hooks\n")
    write(world.repo, "CLAUDE.md", "@docs/style.md\n@../outside.md\n")
    write(world.repo, "docs/style.md", "Indent by four\n")
    write(world.repo, "src/AGENTS.md", "No prints here\n")
    write(world.repo.parent, "outside.md", "Not ours\n")
    world.commit_all()
    write(world.repo, "CLAUDE.local.md", "My sandbox is on port 9\n")
    write(world.home, ".claude/CLAUDE.md", "Answer briefly\n")
    write(world.home, f"{notes}/MEMORY.md", "- [Flaky](flaky.md) — the queue test\n")
    write(world.home, f"{notes}/flaky.md", "---\nname: Flaky\ntype: project\n---\nRetry\n\nWhy: CI")
    world.person("memory", "import", "--detect")

    assert {text: (x["scope"], x["vault"], x["paths"]) for text, x in listed(world).items()} == {
        "Use hooks": ("project", "current", ["**/*.ts", "**/*.tsx", "web/**"]),
        "Indent by four": ("project", "current", []),
        "No prints here": ("project", "current", ["src/"]),
        "My sandbox is on port 9": ("project", "local", []),
        "Retry\n\nWhy: CI": ("project", "local", []),
        "Answer briefly": ("user", "current", []),
    }
    world.person("memory", "approve", "--all")
    assert len(world.person("memory", "sync", "--json").json["written"]) == 3


def test_a_host_is_not_told_what_it_loads_itself_until_that_differs(world):
    write(world.repo, "CLAUDE.md", "- Invoice totals are rounded half to even\n- Dates are UTC\n")
    world.person("memory", "import", "--detect")
    world.person("memory", "approve", "--all")
    assert "Dates are UTC" in world.session("codex").start().context
    claude = world.session()
    told = claude.start().context + claude.prompt(prompt="Fix the invoice rounding").context
    told += claude.send("SessionStart-compact").context
    assert not re.search("Invoice|UTC|Memory", told)

    dates = listed(world, "confirmed")["Dates are UTC"]["id"]
    world.person("memory", "edit", dates, "--text", "Dates are local")
    assert "Dates are local" in claude.prompt().context
    (world.repo / "CLAUDE.md").unlink()
    assert "Invoice totals" in claude.send("SessionStart-compact").context


def test_a_file_that_cannot_be_read_is_named_and_the_rest_come(world):
    write(world.repo, "AGENTS.md", "---\nglobs: [a\n---\nOne\n")
    write(world.repo, "GEMINI.md", "Two\n")
    assert "AGENTS.md was left out" in world.person("memory", "import", "--detect", code=1).err
    assert list(listed(world)) == ["Two"]


@given(st.lists(st.sampled_from([*CLAUDE_MD.split("\n"), "---", "a: b", "> q", "|a|", "-", "\t"])))
def test_any_markdown_gives_rules_that_are_its_own_words(lines):
    try:
        found = rules.parse(text := "\n".join(lines)).rules
    except InputError:
        return
    words = re.compile(r"[A-Za-z]+").findall
    assert all(rule.content and set(words(rule.content)) <= {*words(text), "of"} for rule in found)


def test_a_rule_follows_its_file_through_a_new_heading_and_back(world):
    for heading in ("Never", "Always", "Never"):
        write(
            world.repo,
            "AGENTS.md",
            f"## {heading}\n\n- Squash commits\n\n## UI\n\n- Squash commits\n",
        )
        world.person("memory", "import", "AGENTS.md")
        world.person("memory", "approve", "--all")
        told = {text: x["title"] for text, x in listed(world, "confirmed").items()}
        assert told == {"Squash commits": heading, "UI: Squash commits": None}
        assert world.person("memory", "import", "AGENTS.md", "--json").json["memories"] == 0


def test_nothing_private_is_shared_by_way_of_an_include_or_a_replacement(world):
    write(world.repo, ".gitignore", "ignored.md\n")
    write(world.repo, "CLAUDE.md", "@ignored.md\n")
    write(world.repo, "CLAUDE.local.md", "- Ours too\n\n@mine.md\n")
    for name, text in (("ignored.md", "One"), ("mine.md", "Two"), ("AGENTS.md", "Ours too")):
        write(world.repo, name, text)
    world.person("memory", "import", "--detect")
    world.person("memory", "approve", "--all")
    world.person("memory", "add", "Three", "--supersedes", listed(world, "confirmed")["Two"]["id"])
    world.person("memory", "sync")
    assert [x.read_text() for x in (world.repo / ".apiary/memory").iterdir()] == ["Ours too\n"]
