"""Before a tool that writes."""

import json
import os
import subprocess

import pytest

from tests.support.sessions import HOSTS
from tests.support.world import posix_only


def race(world, calls):
    """Start a hook for each (dialect, payload), and give them all their input at once."""
    hooks = [
        subprocess.Popen(
            ["apiary-hook", dialect], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=world.env
        )
        for dialect, _ in calls
    ]
    for hook, (_, payload) in zip(hooks, calls, strict=True):
        hook.stdin.write(json.dumps(payload).encode())
    for hook in hooks:
        hook.stdin.close()
    answers = []
    for hook in hooks:
        with hook:
            answers.append(hook.stdout.read().decode())
    assert world.faults() == []
    return ['"deny"' in answer for answer in answers]


def patch(*headers):
    lines = "\n".join(f"*** {header}" for header in headers)
    return {"tool_input": {"command": f"*** Begin Patch\n{lines}\n*** End Patch"}}


@pytest.mark.crowd
def test_h1_of_32_agents_racing_on_a_new_store_exactly_one_proceeds(world):
    world.cli("demo")  # compiles the bytecode, as installing does, in a store of its own
    assert not world.store.exists()
    sessions = [world.session() for _ in range(32)]
    calls = [("claude", s.payload("PreToolUse-Write", path="src/a.py")) for s in sessions]

    denied = race(world, calls)

    assert denied.count(False) == 1
    assert world.holders() == {"src/a.py": sessions[denied.index(False)].name}
    assert len(world.live_names()) == 32


@pytest.mark.crowd
def test_overlapping_batches_in_opposite_orders_have_one_winner(world):
    sessions = [world.agent("codex") for _ in range(8)]
    for number in range(3):
        files = [f"Add File: round{number}/{name}" for name in "abcdef"]
        batches = [patch(*files[:: 1 if i % 2 else -1]) for i in range(len(sessions))]
        pairs = zip(sessions, batches, strict=True)
        denied = race(
            world, [("codex", s.payload("PreToolUse-apply_patch-add", **b)) for s, b in pairs]
        )

        assert denied.count(False) == 1
        held = [name for path, name in world.holders().items() if f"round{number}" in path]
        assert held == [sessions[denied.index(False)].name] * 6


@posix_only
def test_h2_every_spelling_of_a_held_path_is_denied(world):
    repo = world.repo
    (repo / "file-link.py").symlink_to("src/a.py")
    (repo / "folder-link").symlink_to("src")
    (repo.parent / "repo-link").symlink_to(repo)
    a, b = world.agent(), world.agent()
    a.write(repo / "src/a.py")

    spellings = {
        f"{repo}/src/../src/a.py": repo,
        f"{repo}//src//a.py": repo,
        "./src/./a.py": repo,
        "file-link.py": repo,
        "folder-link/a.py": repo,
        f"{repo.parent}/repo-link/src/a.py": repo,
        "src/a.py": repo.parent / "repo-link",
        "a.py": repo / "src",
        "../src/a.py": repo / "src",
        "repo/src/a.py": repo.parent,
    }
    for path, cwd in spellings.items():
        assert f"src/a.py is held by {a.name}" in b.before_write(path, cwd=str(cwd)).denial, path


def test_letter_case_counts_only_where_the_file_system_minds_it(world):
    world.git("config", "core.ignorecase", "false")
    a, b = world.agent(), world.agent()
    a.write("src/one.py")
    assert not b.before_write("src/ONE.py").denial

    world.git("config", "core.ignorecase", "true")
    a.write("src/Caf\u00e9.py")
    assert b.before_write("SRC/cafe\u0301.py").denial


def test_h3_brackets_are_literal(world):
    world.cli("claim", "app/[id]/page.tsx", agent="ada")
    b = world.agent()
    assert b.before_write("app/[id]/page.tsx").denial
    assert not b.before_write("app/i/page.tsx").denial


@pytest.mark.parametrize("claim", ["src/", "src", "src/**/*.py"])
def test_h3_folders_and_globs_cover_present_and_future_files(world, claim):
    world.cli("claim", claim, agent="ada")
    b = world.agent()
    assert "held by ADA" in b.before_write("src/a.py").denial
    assert "through a lease on src/" in b.before_write("src/new/deep/b.py").denial
    assert not b.before_write("srcs/a.py").denial
    assert not b.before_write("lib/src/a.py").denial


@pytest.mark.parametrize("held", ["new.py", "old.py", "moved.py", "gone.py"])
def test_h4_a_patch_is_denied_whole_and_never_read_as_shell(world, held):
    a, b = world.agent(), world.agent("codex")
    a.write(held)
    a.write("shell.txt")
    body = "Add File: new.py\n+echo x > shell.txt\n+*** Delete File: shell.txt"
    call = patch(body, "Update File: old.py", "Move to: moved.py", "Delete File: gone.py")

    denial = b.before_write(None, **call).denial

    assert f"{held} is held by {a.name}" in denial
    assert denial.count("is held by") == 1
    assert set(world.holders().values()) == {a.name}


def test_h6_subagents_are_agents(world):
    parent = world.agent()
    one, two = parent.subagent(), parent.subagent()
    assert f"You are {one.name}" in one.briefing
    assert f"{parent.name} (claude, active, your parent)" in one.briefing

    one.write("shared.py")
    assert one.name in two.before_write("shared.py").denial
    assert one.name in parent.before_write("shared.py").denial

    parent.write("parents.py")
    two.write("parents.py")
    parent.stop()
    assert world.holders() == {"shared.py": one.name, "parents.py": two.name}

    one.send("SubagentStop")
    assert not parent.before_write("shared.py").denial
    parent.end()
    assert world.live_names() == set()


def test_a_timed_claim_returns_to_the_parent_that_lent_it(world):
    parent = world.agent()
    world.cli("claim", "src/a.py", "--ttl", "2h", agent=parent.name)
    child = parent.subagent()
    child.write("src/a.py")
    assert world.holders() == {"src/a.py": child.name}

    child.send("SubagentStop")
    parent.stop()
    assert world.holders() == {"src/a.py": parent.name}


def test_a_lease_for_the_turn_returns_to_the_parent_within_that_turn(world):
    world.env["APIARY_ENFORCEMENT"] = "nag"
    parent = world.agent()
    child = parent.subagent()
    for agent in (parent, child):
        agent.write("src/a.py")
    world.agent().write("src/a.py")

    child.send("SubagentStop")

    assert world.holders() == {"src/a.py": parent.name}
    assert f"For your subagent {child.name}" in parent.prompt().context


def test_an_interrupted_subagents_leases_lapse_soon_after_its_parents_turn(world):
    parent = world.agent()
    running, interrupted = parent.subagent(), parent.subagent()
    running.write("running.py")
    interrupted.write("interrupted.py")

    parent.send("Stop-background", background_tasks=[{"id": running.extra["agent_id"]}])
    world.wait(120)

    assert world.holders() == {"running.py": running.name}


def test_cursor_conversations_may_be_kin_so_they_are_only_warned(world):
    a, b = world.agent("cursor"), world.agent("cursor")
    a.write("src/a.py")
    assert f"held by {a.name}" in b.write("src/a.py").context


def test_h7_another_worktree_is_a_merge_risk_told_once(world):
    a, b = world.agent(), world.agent(cwd=world.new_worktree())
    a.write("x.py")

    answers = [step("x.py") for step in (b.before_write, b.after_write) * 2]

    assert not any(answer.denial for answer in answers)
    assert [f"Merge risk: {a.name}" in x.context for x in answers] == [True, False, False, False]
    assert a.name in b.before_write(world.repo / "x.py").denial


def test_lease_scope_project_makes_another_worktree_a_conflict(world):
    world.cli("config", "set", "lease_scope", "project")
    a, b = world.agent(), world.agent(cwd=world.new_worktree())
    a.write("x.py")
    assert f"held by {a.name} (claude) in the checkout" in b.before_write("x.py").denial


@pytest.mark.parametrize("host", HOSTS)
def test_a_denial_says_who_where_how_long_and_what_now(world, host):
    a = world.agent("gemini" if host == "claude" else "claude")
    a.write("src/a.py")

    answer = world.agent(host).before_write("src/a.py")

    for part in ("deliberately", f"{a.name} ({a.host})", "15 min", f"apiary say --to {a.name}"):
        assert part in answer.denial
    nested = {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
    flat = {"permissionDecision": "deny", "permissionDecisionReason": answer.denial}
    assert answer.raw == {
        "gemini": {"decision": "deny", "reason": answer.denial},
        "cursor": {
            "permission": "deny",
            "user_message": answer.denial,
            "agent_message": answer.denial,
        },
        "copilot": flat,
        "opencode": {"deny": answer.denial},
    }.get(host, {"hookSpecificOutput": nested | flat})


def test_gemini_is_denied_the_file_that_it_would_find_by_searching(world):
    a, b = world.agent(), world.agent("gemini")
    a.write("src/a.py")
    assert "src/a.py is held" in b.send("BeforeTool-replace-relative", path="a.py").denial


def test_deleting_a_folder_conflicts_with_a_file_in_it(world):
    world.agent().write("src/a.py")
    assert world.agent("cursor").send("preToolUse-Delete", path="src").denial


def test_files_outside_every_checkout_are_not_leased(world):
    world.agent().write(world.home / "scratch.txt")
    assert world.agent().before_write(world.home / "scratch.txt").is_silent


def test_a_folder_without_git_is_a_checkout_wherever_its_agents_go(world):
    folder = world.home / "notes"
    os.makedirs(folder / "sub")
    a, b = world.agent(cwd=folder), world.agent(cwd=folder)
    a.write("sub/todo.md")
    assert b.before_write("todo.md", cwd=str(folder / "sub")).denial


def test_a_holder_from_another_project_can_be_reached(world):
    visitor = world.agent(cwd=world.new_repo("other"))
    visitor.write(world.repo / "src/a.py")
    local = world.agent()
    assert visitor.name in local.before_write("src/a.py").denial

    world.cli("say", "May I have it?", "--to", visitor.name, agent=local.name)
    assert "May I have it?" in visitor.prompt().context
