"""Commands for leases."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import click

from apiary_hooks.api import views
from apiary_hooks.api.visit import Visit
from apiary_hooks.cli import output, work
from apiary_hooks.cli.options import json_option, seconds
from apiary_hooks.cli.shell import require_person, transaction
from apiary_hooks.coordination import leases, notices, wording
from apiary_hooks.coordination.agents import Agent
from apiary_hooks.coordination.leases import Lease, Outcome
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import RefusedError
from apiary_hooks.text import duration
from apiary_hooks.workspace.caller import UnidentifiedError

_PATH = click.Path(readable=False)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=_PATH)
@click.option(
    "--ttl", type=seconds, metavar="TIME", help="Hold them across turns, for 90s, 15m, 2h..."
)
@json_option
def claim(paths: tuple[str, ...], ttl: int | None, as_json: bool) -> None:
    """Lease files, folders or quoted globs: all of them, or none."""
    if ttl is not None and not 0 < ttl <= leases.MAX_TTL:
        raise click.BadParameter(f"give 1 s to {duration(leases.MAX_TTL)}.", param_hint="--ttl")
    with transaction() as (visit, tx):
        agent = visit.holder(tx)
        slots, scope = visit.slots(tx, paths)
        outcome = leases.claim(tx, agent, slots, scope, "timed" if ttl else "turn", ttl)
        asked = {(slot.checkout_id, slot.path_key) for slot in slots if not outcome.conflicts}
        granted = [x for x in leases.held_by(tx, agent) if (x.checkout_id, x.path_key) in asked]
    if as_json:
        output.emit(
            {
                "granted": not outcome.conflicts,
                "leases": [views.lease(lease) for lease in granted],
                "conflicts": [views.overlap(overlap) for overlap in outcome.conflicts],
                "merge_risks": [views.overlap(overlap) for overlap in outcome.merge_risks],
            }
        )
    else:
        for lease in granted:
            output.say(f"{agent.name} holds {lease.path} for {wording.time_left(lease, tx.now)}.")
            if lease.kind == "file" and _may_mean_a_folder(Path(lease.root, lease.path)):
                output.warn(f"That is a file which does not exist yet; {lease.path}/ is a folder.")
        _show_obstacles(outcome, tx.now, "Nothing was claimed. ")
    sys.exit(1 if outcome.conflicts else 0)


@click.command()
@click.argument("paths", nargs=-1, type=_PATH)
@click.option(
    "--staged", is_flag=True, help="Look for others' work in what git is about to commit."
)
@json_option
def check(paths: tuple[str, ...], staged: bool, as_json: bool) -> None:
    """Say who else holds these paths, taking nothing. Exits 1 if anyone does."""
    if bool(paths) == staged:
        raise click.UsageError("Give paths, or --staged.")
    if staged:
        sys.exit(work.check_staged(as_json))
    with transaction() as (visit, tx):
        try:
            agent = visit.actor(tx)
        except UnidentifiedError:
            agent = None
        slots, scope = visit.slots(tx, paths)
        outcome = leases.check(tx, agent, slots, scope)
    if as_json:
        output.emit([views.overlap(overlap) for overlap in outcome.conflicts])
    else:
        if not outcome.conflicts:
            output.say(f"Free to edit: {', '.join(slot.path for slot in slots)}")
        _show_obstacles(outcome, tx.now)
    sys.exit(1 if outcome.conflicts else 0)


@click.command()
@click.argument("paths", nargs=-1, type=_PATH)
@click.option("--all", "everything", is_flag=True, help="Release every lease of yours.")
@click.option("--force", is_flag=True, help="Release others' leases too. For the person only.")
@click.option("--agent", "name", metavar="NAME", help="With --force: release all that NAME holds.")
@json_option
def release(
    paths: tuple[str, ...], everything: bool, force: bool, name: str | None, as_json: bool
) -> None:
    """Give leases up before they lapse."""
    if sum(map(bool, (paths, everything, name))) != 1 or (name and not force):
        raise click.UsageError("Give paths, or --all, or --force --agent NAME.")
    if force:
        require_person("force a release", "Ask the holder with `apiary say --to NAME`.")
    with transaction() as (visit, tx):
        agent = visit.holder(tx)
        if paths:
            released = _named_leases(visit, tx, agent, paths, force)
        elif everything and force:
            released = leases.in_project(tx, visit.place.project_id)
        else:
            released = leases.held_by(tx, visit.agent_named(tx, name) if name else agent)
        for lease in released:
            leases.release(tx, agent, lease)
            if lease.agent_id != agent.id:
                notices.add(tx, lease.agent_id, f"forced {lease.path}", wording.forced(lease))
    lines = [f"Released {lease.path}, held by {lease.holder}." for lease in released]
    text = "\n".join(lines) or "Nothing to release."
    output.report(as_json, [views.lease(lease) for lease in released], text)


def _named_leases(
    visit: Visit, tx: Transaction, agent: Agent, paths: tuple[str, ...], force: bool
) -> list[Lease]:
    found: dict[str, Lease] = {}
    for slot in visit.slots(tx, paths)[0]:
        mine = [lease for lease in leases.within(tx, slot) if force or lease.agent_id == agent.id]
        covering = [x for x in leases.overlapping(tx, slot) if x.checkout_id == slot.checkout_id]
        if covering and not mine:
            lease = covering[0]
            may = force or lease.agent_id == agent.id
            step = "Release that instead." if may else "Ask them; the person can use --force."
            raise RefusedError(f"Nothing was released: {lease.holder} holds {lease.path}. {step}")
        found |= {lease.id: lease for lease in mine}
    return list(found.values())


def _may_mean_a_folder(path: Path) -> bool:
    return "." not in path.name and not os.path.lexists(path)


def _show_obstacles(outcome: Outcome, now: float, verdict: str = "") -> None:
    for conflict in outcome.conflicts:
        output.say(wording.held(conflict, now))
    if outcome.conflicts:
        output.say(f"{verdict}Try again later, or {wording.ask_holder(outcome.conflicts)}.")
    for risk in outcome.merge_risks:
        output.say(wording.merge_risk(risk))
