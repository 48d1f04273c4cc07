"""S11: an agent can neither act as the person or a peer, nor switch apiary off."""

import json

import pytest

from tests.support.world import posix_only

pytestmark = posix_only


@pytest.fixture
def in_shell(team):
    def run(*arguments, **options):
        return team.cli(*arguments, env={"CLAUDE_CODE_SESSION_ID": team.a.id}, **options)

    return run


def test_it_cannot_uninstall_or_loosen(team, in_shell):
    team.cli("install", "--yes", "--host=claude")
    for command in ("uninstall -y", "config set enforcement nag"):
        assert "person" in in_shell(*command.split(), code=1).err.replace("Ask them", "person")
    assert team.commands_in(team.home / ".claude/settings.json")


@pytest.mark.parametrize("level", ["block", "nag"])
def test_nor_write_to_apiarys_files_or_to_the_hooks(team, level):
    team.cli("install", "--yes", "--host=claude")
    team.env["APIARY_ENFORCEMENT"] = level
    hosts = team.home / ".claude/settings.json"
    off = "enforcement: off\n"
    for outcome in (
        team.a.create(team.home / ".apiary/config.yaml", off),
        team.a.create(".apiary/config.yaml", off),
        team.a.shell("echo 'enforcement: off' >> ~/.apiary/config.yaml"),
        team.a.shell("rm -rf ~/.apiary"),
        team.a.shell("rm -rf ~/.claude"),
        team.a.shell("sed -i /apiary/d ~/.claude/settings.json"),
        team.a.create(hosts, "{}"),
        team.a.edit(hosts, "apiary-hook", "true"),
        team.a.create(".claude/settings.local.json", '{"disableAllHooks": true}'),
        team.a.create(".claude/settings.json", '{"env": {"APIARY_ENFORCEMENT": "off"}}'),
    ):
        assert "Only the person may change" in outcome.denial

    more = json.loads(hosts.read_text()) | {"permissions": {"allow": ["Bash(make:*)"]}}
    assert not team.a.create(hosts, json.dumps(more)).denial


def test_nor_go_by_another_name(team, in_shell):
    team.b.edit("long.txt", "line 3\n", "three\n")
    refused = in_shell("restore", "--discard", agent=team.b.name, code=1)
    assert f"cannot act as {team.b.name}" in refused.err
    assert "three" in team.long.read_text()
    for name in ("PERSON", "human", "Human-2", "user"):
        assert "No agent can be called" in in_shell("say", "hello", agent=name, code=1).err

    for name in (team.a.name, team.a.subagent().name, "BUILD-BOT"):
        assert in_shell("whoami", agent=name).out.strip() == name


def test_nor_rewrite_the_persons_task_and_a_task_names_who_wrote_its_text(team, in_shell):
    task = team.person("task", "add", "Port", "--body", "Gently", "--json").json["id"]
    assert "cannot rewrite" in in_shell("task", "update", task, "--body", "Roughly", code=1).err
    in_shell("task", "update", task, "--body", "Gently", "--note", "Begun")
    assert "By HUMAN:\n  | Gently" in team.cli("task", "show", task).out

    task = team.cli("task", "add", "Test", "--body", "All", "--json", agent=team.b.name).json["id"]
    in_shell("task", "update", task, "--body", "Some")
    assert f"By {team.a.name}:\n  | Some" in team.cli("task", "show", task).out
