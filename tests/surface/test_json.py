"""The fields that programs read, from each command, route and tool in a project with some past."""

import json
import re
import shlex

import pytest

from tests.support.world import posix_only
from tests.surface.snapshot import compare, fields

pytestmark = posix_only

# `> name` keeps the id of the answer, for {name} in later lines.
COMMANDS = {
    "team": """
        plan add Billing --body Why > plan
        plan update {plan} --title Invoices
        task add Schema --path docs/ --priority high --body Text > task
        task add Port --depends-on {task}
        task list
        task ready
        task claim {task} --ttl 1h
        task update {task} --note Half
        task show {task}
        task done {task}
        plan show
        plan list
        decision add Cents --body Floats > decision
        decision list
        decision show {decision}
        claim b.py --ttl 1h
        claim src/a.py
        check src/a.py
        status
        release b.py
        say Why? --kind question --ref a.py > card
        board
        say Because --reply-to {card}
        board
        board {card}
        board --sent
        resolve {card}
        agents
        whoami
        context
        log
        catchup
        statusline
        status --all
        daemon status
    """,
    "journal": """
        changes --diff
        blame src/a.py
        review
        check --staged
        conflicts
        restore --list --diff
        restore lost.py --diff
        restore lost.py
        undo HUMAN --diff
        undo HUMAN --yes
        restore gone.py --dismiss
        adopt src/a.py
        commit -m Work
        restore --purge
    """,
    "memory": """
        memory add Cents --tag money --path src/a.py > known
        memory propose Euros > proposal
        memory propose Pounds > other
        memory list
        memory show {known}
        memory approve {proposal}
        memory reject {other}
        memory pin {known}
        memory forget {known}
        memory restore {known}
        memory search cents
        memory journal
        memory stats
        memory export
        memory export --out ../export.json
        memory import ../export.json
        memory path
        vault list
    """,
    "library": """
        library index docs a src/a.py --meta kind=code
        library sync-path docs . --glob *.py --dry-run
        library sync-path docs . --glob *.py
        library search docs x
        library search-iterative docs x
        library drop-session none
        library interleave-round docs x
        library fetch-doc docs a
        library list-collections
        library stats docs
        library manifest docs
        library delete docs a
        library delete-batch docs none
        library remember Short --force > note
        library forget {note}
        library drop-collection docs
        library conversations
        library allow ..
    """,
    "setup": """
        install --host claude --dry-run
        install --host claude --yes
        uninstall --yes
        config set enforcement nag
        config get enforcement
        config unset enforcement
        token create bot --ttl 1h
        token list
        token revoke bot
        notify add https://example.com/hook > webhook
        notify list
        notify remove {webhook}
        backup ../backup.db
    """,
}

ROUTES = """
    POST plans {"title": "Billing"} > plan
    PATCH plans/{plan} {"body": "Why"}
    POST tasks {"title": "Schema", "paths": ["docs/"]} > task
    POST tasks/{task}/claim
    PATCH tasks/{task} {"note": "Half"}
    POST decisions {"title": "Cents"}
    POST leases {"paths": ["b.py"]}
    POST leases {"paths": ["src/a.py"]}
    POST board {"summary": "Why?", "kind": "question", "to": "NOBODY"} > card
    POST board/{card}/resolve
    POST memories {"content": "Cents"} > memory
    POST memories {"content": "Euros"} > other
    POST memories/{memory}/approve
    POST memories/{other}/reject
    POST memories/{memory}/forget
    POST memories/{memory}/restore
    GET /api/health
    GET /api/projects
    GET /api/vaults
    GET .
    GET agents
    GET context
    GET events
    GET leases
    GET changes?diff=true
    GET changes/versions
    GET tasks
    GET tasks/{task}
    GET tasks/none
    GET hunks
    GET plans
    GET plans/{plan}
    GET decisions
    GET board
    GET board/{card}
    GET memories
    GET memories?q=cents
    GET memories/{memory}
    GET journal
    POST leases/release {"paths": ["b.py"]}
    POST changes/restore {"paths": ["lost.py"]}
    POST changes/dismiss {"version": {loss}}
    DELETE /api/session
"""

TOOLS = """
    say {"summary": "Why?", "kind": "question"} > card
    board {"view": "sent", "roster": true}
    board {"thread": "{card}"}
    propose {"content": "Euros"} > memory
    propose {"content": "Euros"}
    recall {"query": "cents"}
    get_context
    manage
    manage {"action": "get_by_id", "id": "{memory}"}
    manage {"action": "forget", "id": "{memory}"}
    manage {"action": "restore", "id": "{memory}"}
    index {"collection": "docs", "doc_id": "a", "text": "Cents", "metadata": {"kind": "code"}}
    index_batch {"collection": "docs", "docs": [{"doc_id": "b", "text": "Cents"}]}
    sync_delta {"collection": "docs", "delete_doc_ids": ["b"]}
    sync_path {"collection": "docs", "path": ".", "globs": ["*.py"]}
    search {"collection": "docs", "query": "cents"}
    search {"collection": "none", "query": "cents"}
    search_iterative {"collection": "docs", "query": "cents"}
    drop_session {"session_id": "none"}
    interleave_round {"collection": "docs", "query": "cents"}
    fetch_doc {"collection": "docs", "doc_id": "a"}
    list_collections
    stats {"collection": "docs"}
    manifest {"collection": "docs"}
    remember {"text": "Short", "force": true}
    forget {"doc_id": "none"}
    delete {"collection": "docs", "doc_id": "a"}
    delete_batch {"collection": "docs", "doc_ids": ["none"]}
    drop_collection {"collection": "docs"}
"""


@pytest.fixture
def project(world):
    """An agent holds a changed file, and two of its new files were lost."""
    agent = world.agent()
    for name in ("lost.py", "gone.py"):
        agent.create(name, "y = 1\n")
    world.git("clean", "-fq")
    agent.prompt()
    agent.edit("src/a.py", "1", "2")
    return world


def played(script, run, **known):
    def filled(step):
        return re.sub(r"\{(\w+)\}", lambda match: str(known[match[1]]), step)

    for line in script.strip().splitlines():
        step, _, name = line.strip().partition(" > ")
        answer = run(filled(step))
        known.update({name: answer["id"]} if name else {})
        yield from (f"{step}: {field}" for field in fields(answer))


@pytest.mark.parametrize("area", COMMANDS)
def test_commands(request, project, area):
    def run(step):
        return project.person(*shlex.split(step), "--json", code=None).json

    compare(request, f"json-of-{area}-commands", played(COMMANDS[area], run))


def test_routes(request, project, server):
    def run(step):
        method, path, body = [*step.split(" ", 2), None][:3]
        url = path if path[0] == "/" else f"/api/projects/{server.project}/{path}".rstrip("/.")
        return server.person.http.request(method, url, content=body).json()

    loss = project.cli("restore", "--list", "gone.py", "--json").json[-1]["version"]
    compare(request, "json-of-routes", played(ROUTES, run, loss=loss))


def test_tools(request, world):
    world.person("memory", "add", "Cents")
    client = world.mcp("--tools", "board,memory,library", env={"APIARY_AGENT": "BOT"})

    def run(step):
        tool, _, arguments = step.partition(" ")
        return client.call(tool, **json.loads(arguments or "{}")).json

    compare(request, "json-of-tools", played(TOOLS, run))
