import re
from pathlib import Path

import pytest

from apiary_hooks import home as apiary_home
from apiary_hooks.errors import ConfigError
from apiary_hooks.hosts import catalog
from tests.support.sessions import HOSTS
from tests.support.world import ROOT


def test_the_seven_hosts_ship():
    assert [dialect.name for dialect in catalog.usable()] == sorted(HOSTS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("title: Droid", "", "title is missing"),
        ("subagents: merged", "subagent: merged", "subagent is not a known key"),
        ("moment: prompt", "moment: promt", "events[2].moment cannot be 'promt'"),
        ("session: [session_id]", "session: session_id", "payload.session must be a list"),
        ("{does: write, paths: [input], reader: patch}", "{does: write}", "tools.ApplyPatch.paths"),
        ("Reason: $text", "Reason: no", "answers.deny must have $text"),
        (
            "  entry: {type: command, command: $command, timeout: 10}",
            "",
            "install.entry is missing",
        ),
        ("tools:", "tools: [", "line "),
    ],
)
def test_an_error_names_the_file_and_the_key(home, old, new, message):
    file = home / ".apiary" / "dialects" / "Mine.yml"
    file.parent.mkdir(parents=True)
    file.write_text(Path(apiary_home.data("dialects", "droid.yaml")).read_text().replace(old, new))

    with pytest.raises(ConfigError, match=re.escape(f"{file}: {message}")):
        catalog.load("mine")
    assert len(catalog.usable()) == len(HOSTS)


def test_keys_and_choices_may_have_any_letter_case(home):
    file = home / ".apiary" / "dialects" / "mine.yaml"
    file.parent.mkdir(parents=True)
    text = Path(apiary_home.data("dialects", "droid.yaml")).read_text()
    file.write_text(text.replace("moment: start", "Moment: START"), "utf-8-sig", newline="\r\n")
    assert catalog.load("mine").events == catalog.load("droid").events


@pytest.mark.parametrize("host", HOSTS)
def test_matchers_take_the_dialects_tools_and_no_others(host):
    dialect = catalog.load(host)
    matcher = re.compile(dialect.install.matcher)
    borrowed = {"Write", "Edit", "Read", "Bash"} if host == "copilot" else set()
    assert all(map(matcher.search, set(dialect.tools) - borrowed))
    own = [
        "mcp__apiary__say",
        "mcp_apiary_say",
        "apiary___say",
        "apiary-say",
        "apiary_say",
        "MCP:say",
    ]
    assert any(map(matcher.search, own))
    assert not any(map(matcher.search, ["TodoWrite", "todowrite", "WebFetch", "mcp__db__Write"]))


def test_shared_code_never_compares_the_name_of_a_host():
    compared = rf'(==|!=|if \S+ in) [(\[{{]?"({"|".join(HOSTS)})"'
    for file in (ROOT / "apiary_hooks").rglob("*.py"):
        if file.parent.name != "demo":  # which plays the hosts
            assert not re.findall(compared, file.read_text("utf-8")), file
