"""Commands that show who is here and what has happened."""

from __future__ import annotations

import time
from collections import Counter
from contextlib import suppress

import click

from apiary_hooks import recollecting, settings
from apiary_hooks.api import views
from apiary_hooks.cli import output
from apiary_hooks.cli.options import json_option
from apiary_hooks.cli.shell import transaction, visiting, who_calls
from apiary_hooks.coordination import agents, board, leases, log, names, tasks, waiting
from apiary_hooks.coordination.agents import ListedAgent
from apiary_hooks.coordination.briefing import Briefing
from apiary_hooks.coordination.leases import Lease
from apiary_hooks.coordination.log import LoggedEvent
from apiary_hooks.errors import StoreError
from apiary_hooks.memory import entries
from apiary_hooks.text import counted, duration
from apiary_hooks.workspace.badges import Badge
from apiary_hooks.workspace.caller import UnidentifiedError

_SENTENCES = {
    "agent.joined": "{agent} joined ({detail})",
    "agent.ended": "{agent} left: {detail}",
    "agent.renamed": "{detail} took the name {agent}",
    "lease.taken": "{agent} took {detail}",
    "lease.released": "{agent} released {detail}",
    "lease.forced": "{agent} released {other}'s lease on {detail}",
    "edit.denied": "{agent} was denied {detail}, held by {other}",
    "edit.trespassed": "{agent} wrote {detail}, held by {other}",
    "change.observed": "{agent} changed {detail}",
    "change.inferred": "{detail} changed while {agent}'s command ran",
    "change.lost": "{agent}'s uncommitted work in {detail} vanished",
    "change.adopted": "{agent} adopted the change to {detail}",
    "change.restored": "{agent} restored {detail}",
    "change.committed": "{agent} committed {detail}",
    "work.protected": "{agent} was stopped from harming {other}'s work ({detail})",
    "card.posted": "{agent} posted {subject_id}",
    "card.imported": "{agent}'s {subject_id} was imported",
    "card.resolved": "{agent} resolved {subject_id}",
    "wait.joined": "{agent} began to wait for {detail}",
    "task.added": "{agent} added {subject_id:.8}",
    "task.updated": "{agent} updated {subject_id:.8}",
    "task.noted": "{agent} added a note to {subject_id:.8}",
    "task.claimed": "{agent} took on {subject_id:.8}",
    "task.moved": "{agent} moved {subject_id:.8} to {detail}",
    "task.freed": "{subject_id:.8} was freed when {agent} left",
    "plan.saved": "{agent} saved the plan {subject_id:.8} ({detail})",
    "decision.added": "{agent} recorded the decision {subject_id:.8}",
    "project.imported": "{agent} imported from {detail}",
    "memory.proposed": "{agent} proposed {subject_id}",
    "memory.confirmed": "{agent} confirmed {subject_id}",
    "memory.discarded": "{agent} discarded {subject_id}",
    "memory.restored": "{agent} restored {subject_id}",
    "memory.dropped": "{agent} withdrew {subject_id}",
    "memory.edited": "{agent} edited {subject_id}",
    "memory.imported": "{agent} imported {subject_id}",
    "memory.doubted": "{subject_id} may be stale: {detail}",
    "library.changed": "The collection {detail} changed",
    "library.dropped": "The collection {detail} was dropped",
    "memory.pinned": "{agent} pinned {subject_id}",
    "memory.unpinned": "{agent} unpinned {subject_id}",
    "project.merged": "The project took over the history of {detail}",
}


@click.command()
@json_option
def whoami(as_json: bool) -> None:
    """Print the name of the agent whose shell this is."""
    who = who_calls()
    if who == names.SCRIPT:
        raise UnidentifiedError("this is neither an agent's shell nor a terminal")
    if isinstance(who, Badge):
        name, host, project_id = who.name, who.host, who.project_id
    else:
        name, host, project_id = who, None, None
        with suppress(StoreError), transaction() as (visit, tx):  # a sandbox still gets its name
            agent = visit.actor(tx)
            host, project_id = agent.host, agent.project_id
    output.report(as_json, {"name": name, "host": host, "project": project_id}, name)


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the project, its live agents and their leases."""
    with transaction() as (visit, tx):
        place = visit.place
        roster = agents.roster(tx, place.project_id)
        held = leases.in_project(tx, place.project_id)
        memories = {
            state: entries.count(tx, place.project_id, state) for state in entries.STATES[:2]
        }
        person = agents.named(tx, place, names.PERSON)
        _, mentions = board.unread(tx, person, limit=1, mentions_only=True)
        waits = [views.wait(x) for x in waiting.queue(tx) if x.project_id == place.project_id]
        work = Counter(task.status for task in tasks.in_project(tx, place.project_id))
        questions = board.read(tx, person, "open", limit=1).unread
    in_force = settings.load(visit.checkout.policy_roots)
    for problem in in_force.problems:
        output.warn(problem)
    level = in_force.values["enforcement"]
    if as_json:
        project = {"id": place.project_id, "name": place.project_name, "root": visit.checkout.root}
        output.emit(
            {
                "project": project,
                "enforcement": level,
                "agents": [views.agent(agent) for agent in roster],
                "leases": [views.lease(lease) for lease in held],
                "waiting": waits,
                "tasks": work,
                "open_questions": questions,
                "memories": memories,
                "cards_for_person": mentions,
            }
        )
        return
    output.say(f"Project {place.project_name} ({place.project_id}), enforcement {level}\n")
    _show_agents(roster)
    output.say("")
    _show_leases(held, place.checkout_id)
    for wait in (wait for wait in waits if wait["behind"]):
        paths, behind = ", ".join(wait["paths"][:5]), ", ".join(wait["behind"])
        output.say(f"{wait['agent']} waits for {paths}, behind {behind}.")
    if work:
        output.say(f"\nTasks: {', '.join(f'{n} {x}' for x, n in work.items())}: `apiary task list`")
    if questions:
        output.say(f"\n{counted(questions, 'open question')}: `apiary board --open`")
    if mentions:
        output.say(f"\n{counted(mentions, 'unread card')} for the person: `apiary board`")
    if memories["pending"]:
        pending = counted(memories["pending"], "proposed memory waits", "proposed memories wait")
        output.say(f"\n{pending} for the person: `apiary memory review`")


@click.command("agents")
@click.option("--all", "ended", is_flag=True, help="Include agents that have ended.")
@json_option
def list_agents(ended: bool, as_json: bool) -> None:
    """List the project's live agents."""
    with transaction() as (visit, tx):
        roster = agents.roster(tx, visit.place.project_id, ended=ended)
    if as_json:
        output.emit([views.agent(agent) for agent in roster])
    else:
        _show_agents(roster)


@click.command()
@click.option("--agent", "name", metavar="NAME", help="Show this agent's briefing, not your own.")
@json_option
def context(name: str | None, as_json: bool) -> None:
    """Print the full briefing that a session starts with. Nothing is marked read."""
    with visiting() as visit:
        with visit.store.write() as tx:
            agent = visit.agent_named(tx, name) if name else visit.actor(tx)
        relevant = recollecting.for_a_start(visit.store, visit.checkout, agent.id)
        with visit.store.write() as tx:
            text = Briefing(tx, agent).full(relevant).text
    output.report(as_json, {"name": agent.name, "context": text}, text)


@click.command("log")
@click.option(
    "-n",
    "--limit",
    default=50,
    type=click.IntRange(1, 100_000),
    show_default=True,
    help="How many events.",
)
@click.option("--agent", "name", metavar="NAME", help="Only this agent's events.")
@json_option
def show_log(limit: int, name: str | None, as_json: bool) -> None:
    """Show what has happened in the project, oldest first."""
    with transaction() as (visit, tx):
        name = visit.agent_named(tx, name).name if name else ""
        events = log.recent(tx, visit.place.project_id, limit, name)
    if as_json:
        output.emit([views.event(event) for event in events])
    else:
        rows = ((views.local_time(e.created_at, "%m-%d %H:%M:%S"), _sentence(e)) for e in events)
        output.table(("When", "What"), rows, "Nothing has happened yet.")


def _sentence(event: LoggedEvent) -> str:
    return _SENTENCES.get(event.kind, "{agent}: {kind}").format(**vars(event))


def _show_agents(roster: list[ListedAgent]) -> None:
    now = time.time()
    rows = (
        (
            f"{a.name} (subagent of {a.parent})" if a.parent else a.name,
            a.host,
            a.status,
            a.branch,
            f"{duration(now - a.seen_at)} ago",
        )
        for a in roster
    )
    empty = (
        "No agent is here. Open one in this repository; if it is not listed, run `apiary doctor`."
    )
    output.table(("Agent", "Host", "Status", "Branch", "Last seen"), rows, empty)


def _show_leases(held: list[Lease], checkout_id: str) -> None:
    now = time.time()
    rows = (
        (
            x.path if x.checkout_id == checkout_id else f"{x.path} (in {x.root})",
            x.holder,
            duration(x.expires_at - now),
        )
        for x in held
    )
    output.table(("Path", "Holder", "Time left"), rows, "No file is leased.")
