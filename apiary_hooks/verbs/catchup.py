"""What each agent has done since a time, for the person who comes back."""

import time
from contextlib import suppress
from glob import escape
from pathlib import Path
from typing import Annotated

from typing_extensions import TypedDict

from apiary_hooks.db import log
from apiary_hooks.errors import ApiaryError
from apiary_hooks.hosts import catalog, config_files
from apiary_hooks.knowledge.library import transcripts
from apiary_hooks.team import agents, attention, ids, tasks
from apiary_hooks.team.attention import WaitsFor
from apiary_hooks.verbs import activity, views
from apiary_hooks.verbs.arguments import Arg
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.workspace import faults, git

_USUAL = 12 * 3600
_MAX_EVENTS, _MAX_COMMITS = 100_000, 2000
_TROUBLE = (
    "edit.denied",
    "edit.trespassed",
    "work.protected",
    "change.lost",
    "task.freed",
    "change.sent_back",
)


class TaskBrief(TypedDict):
    id: str
    title: str
    status: str


class CommitBrief(TypedDict):
    id: str
    subject: str


class AgentSummary(TypedDict):
    name: str
    host: str
    status: str
    waits_for: WaitsFor | None
    tasks: list[TaskBrief]
    changed: list[str]
    commits: list[CommitBrief]
    last_said: str | None
    problems: list[str]


@verb("catchup")
def catchup(
    ctx: Context, since: Annotated[float, Arg("12 hours ago unless given.", "WHEN")] | None = None
) -> list[AgentSummary]:
    """Show what each agent has changed, committed and last said, and what it waits for."""
    since = time.time() - _USUAL if since is None else since
    ctx.journal()
    found, commits = _from_the_log(ctx, since), _commits(ctx, since)
    failures = [fault for fault in faults.read() if fault.at >= since]
    for summary in found:
        with ctx.store.read() as tx:
            local = agents.by_name(tx, ctx.project_id, summary["name"])
        if local:
            summary["commits"] = commits.get(local.id, [])
            summary["last_said"] = _last_words(local.host, local.session)
            summary["problems"] += [x.message for x in failures if x.session == local.session]
    return found


@verb("events.by_agent", Outage.READ_HERE)
def _from_the_log(ctx: Context, since: float) -> list[AgentSummary]:
    found: list[AgentSummary] = []
    with ctx.store.read() as tx:
        events = log.before(tx, ctx.project_id, log.END, _MAX_EVENTS, since=since)[::-1]
        every_task = tasks.in_project(tx, ctx.project_id, closed=True)
        for agent in agents.roster(tx, ctx.project_id, ended=True):
            own = [event for event in events if event.agent_id == agent.id]
            changed = [
                x.detail or "" for x in own if x.kind in ("change.observed", "change.inferred")
            ]
            problems = [activity.sentence(x) for x in own if x.kind in _TROUBLE]
            if own and agent.end_reason == agents.PROCESS_GONE:
                problems.append(f"{agent.name}'s host ended without a word")
            held = [
                TaskBrief(id=ids.short(x.id), title=x.title, status=x.status)
                for x in every_task
                if x.owner_id == agent.id
                and (x.status not in tasks.CLOSED or x.updated_at >= since)
            ]
            is_at_work = agent.status != "ended" and not agent.parent_id
            if is_at_work or changed or problems or held or (own and not agent.parent_id):
                summary = AgentSummary(
                    name=agent.name,
                    host=agent.host,
                    status=agent.status,
                    waits_for=attention.waits_for(tx, agent),
                    tasks=held,
                    changed=sorted(set(changed)),
                    commits=[],
                    last_said=None,
                    problems=list(dict.fromkeys(problems)),
                )
                found.append(summary)
    return found


def _commits(ctx: Context, since: float) -> dict[str, list[CommitBrief]]:
    """By the id of their maker, oldest first. One that was amended away is not among them."""
    if not ctx.checkout.is_git:
        return {}
    recent = (f"--since={views.iso(since)}", f"-{_MAX_COMMITS}", "--reverse", "--format=%H %s")
    listed = git.text(ctx.checkout.root, "log", "--exclude=refs/stash", "--all", *recent)
    found: dict[str, list[CommitBrief]] = {}
    with ctx.store.read() as tx:
        for oid, _, subject in (line.partition(" ") for line in listed.split("\n")):
            if maker := tx.one("changes.maker", oid=oid):
                found.setdefault(maker["agent_id"], []).append({"id": oid, "subject": subject})
    return found


def _last_words(host: str, session: str) -> str | None:
    """Read from the host's own record when asked for, and never stored."""
    with suppress(ApiaryError, OSError):
        dialect = catalog.load(host)
        if (kept := dialect.transcripts) and kept.of_session:
            key = escape(session.rpartition("/")[2])
            pattern = kept.of_session.replace("$session", key).replace("$short", key[:8])
            files = Path(config_files.user_file(dialect, kept)).glob(pattern)
            if file := max(files, key=lambda x: x.stat().st_mtime, default=None):
                return transcripts.last_words(file, kept.reader)
    return None
