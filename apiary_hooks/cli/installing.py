"""`apiary install` and `apiary uninstall`."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import click

from apiary_hooks import home
from apiary_hooks.cli import output
from apiary_hooks.cli.caller import require_person, working_checkout
from apiary_hooks.cli.options import json_option, several
from apiary_hooks.db.store import Store
from apiary_hooks.errors import ConfigError, RefusedError
from apiary_hooks.hosts import catalog
from apiary_hooks.install import entries, host_checks, hosts, plan, purging, service, writing
from apiary_hooks.install.hosts import Host
from apiary_hooks.install.plan import FileEdit
from apiary_hooks.text import counted
from apiary_hooks.workspace import daemons, local_server, wakers

_PURGE = (
    "--purge deletes the store in {} for good: the memories, tasks, cards and kept versions of "
    "all your projects. `apiary backup FILE` makes a copy first."
)


@dataclass
class _Job:
    host: Host
    file: Path
    changes: list[FileEdit] = field(default_factory=list)
    error: str | None = None


_setup_options = several(
    click.option(
        "--host",
        "names",
        metavar="NAME",
        multiple=True,
        shell_complete=lambda _, __, typed: [n for n in catalog.names() if n.startswith(typed)],
        help="Only this host. Repeatable.",
    ),
    click.option(
        "--scope",
        type=click.Choice(hosts.SCOPES, case_sensitive=False),
        default="user",
        show_default=True,
        help="For all your projects, or for this one.",
    ),
    click.option("--yes", "-y", is_flag=True, help="Do not ask."),
    click.option("--diff", is_flag=True, help="Show the lines that change, before asking."),
    click.option("--dry-run", is_flag=True, help="Show those lines, and change nothing."),
    json_option,
)


@click.command()
@_setup_options
@click.option("--no-mcp", is_flag=True, help="Hooks only, with no MCP server.")
@click.option("--statusline", is_flag=True, help="Add apiary's status line, unless you have one.")
def install(
    names: tuple[str, ...],
    scope: str,
    yes: bool,
    diff: bool,
    dry_run: bool,
    as_json: bool,
    no_mcp: bool,
    statusline: bool,
) -> None:
    """Add apiary's hooks and MCP server to each coding agent found on this machine."""
    chosen = _named(names) or [host for host in hosts.known() if host.is_present()]
    if not chosen:
        raise ConfigError(
            f"No coding agent was found. Name one with --host: {', '.join(catalog.names())}."
        )
    if not dry_run and entries.home_option():  # that could leave calls unguarded
        require_person("change how the hooks run", or_script=True)
    vacant = [x.dialect.title for x in chosen if plan.lacks_status_line(x, working_checkout())]
    offer = (
        f"{' and '.join(vacant)} can show each agent's name, and who needs you, in a status line."
    )
    is_asked = vacant and not (statusline or yes or dry_run or as_json) and sys.stdin.isatty()
    jobs = _plan(chosen, scope, hooks=True, mcp=not no_mcp, statusline=statusline)
    effect = f"adds apiary's hooks{'' if no_mcp else ' and its MCP server'} to"
    if _agreed(jobs, effect, yes=yes, dry_run=dry_run, diff=diff, as_json=as_json):
        with Store():  # created now, so that the first hooks find it ready
            _apply(jobs)
    _finish(jobs, "installed", dry_run, as_json, lambda job: job.host.install.next_step)
    _warn_if_switched_off(jobs)
    if is_asked and output.asks(f"\n{offer} Add it?"):
        _apply(jobs := _plan(chosen, scope, hooks=True, mcp=not no_mcp, statusline=True))
    elif vacant and not (statusline or as_json or is_asked):
        output.say(f"\n{offer} `apiary install --statusline` adds it.")
    if scope == "project" and not (as_json or dry_run):
        output.say("\nThese files name paths on this machine: keep them out of commits.")
    sys.exit(1 if any(job.error for job in jobs) else 0)


@click.command()
@_setup_options
@click.option(
    "--purge", is_flag=True, help="Also delete the store and the snapshots, after asking."
)
def uninstall(
    names: tuple[str, ...],
    scope: str,
    yes: bool,
    diff: bool,
    dry_run: bool,
    as_json: bool,
    purge: bool,
) -> None:
    """Remove apiary's hooks and MCP server, and stop its dashboard. The store stays."""
    if purge and names:
        raise click.UsageError("The store is shared by all hosts. Leave --host or --purge out.")
    if not dry_run:
        require_person("uninstall apiary", or_script=True)
    jobs = _plan(_named(names) or hosts.known(), scope)
    jobs = [job for job in jobs if names or job.changes or job.error]
    if _agreed(jobs, "takes apiary out of", yes=yes, dry_run=dry_run, diff=diff, as_json=as_json):
        _apply(jobs)
    has_failed = any(job.error for job in jobs)
    notes = [] if jobs else [f"No hooks of apiary were found at {scope} scope."]
    if dry_run:
        notes += [_PURGE.format(home.path())] if purge else []
    else:
        notes += _wind_down(purge=purge and not has_failed, yes=yes)
    _finish(jobs, "removed", dry_run, as_json, _step_after_removal)
    for note in notes:
        output.say(note, to_errors=as_json)
    sys.exit(1 if has_failed else 0)


def _wind_down(*, purge: bool, yes: bool) -> list[str]:
    """Says what was done, and what is left. While any host has hooks, the server goes on."""
    remaining = [x for x in hosts.SCOPES if any(job.changes for job in _plan(hosts.known(), x))]
    notes = [f"Others remain: `apiary uninstall --scope {x}` removes them." for x in remaining]
    if service.is_installed():
        notes.append("The server's service is left: `apiary service uninstall` removes it.")
        if purge:
            raise RefusedError(f"The store was not deleted, as it is in use. {notes[-1]}")
    if purge:
        output.confirm(
            f"{_PURGE.format(home.path())} Go on?",
            is_given=yes,
            kept="The hooks are out. The store was kept.",
        )
    if purge or not remaining:
        daemons.stop()
        wakers.stop()
    if (purge or not notes) and local_server.stop():
        notes.append("Stopped the dashboard's server.")
    if not purge:
        return [*notes, f"Your data stays in {home.path()}. `apiary uninstall --purge` deletes it."]
    left = purging.delete_data()
    return [
        *notes,
        "Deleted the store." + (f" Left in {home.path()}: {', '.join(left)}." if left else ""),
    ]


def _named(names: tuple[str, ...]) -> list[Host]:
    for name in names:
        if name.lower() not in catalog.names():
            known = ", ".join(catalog.names())
            raise click.BadParameter(f"{name!r:.40} is not one of {known}.", param_hint="--host")
    return hosts.named(names)


def _warn_if_switched_off(jobs: list[_Job]) -> None:
    for job in jobs:
        with suppress(ConfigError):  # the doctor names a file that cannot be read
            for finding in host_checks.off_switches(job.host, working_checkout()):
                output.warn(f"{finding.message} {finding.remedy}")


def _plan(
    chosen: list[Host],
    scope: str,
    *,
    hooks: bool = False,
    mcp: bool = False,
    statusline: bool = False,
) -> list[_Job]:
    checkout = working_checkout()
    jobs = [_Job(host, host.config_file(scope, checkout)) for host in chosen]
    for job in jobs:
        try:
            job.changes = plan.changes(
                job.host,
                scope,
                checkout,
                hooks=hooks,
                mcp=mcp,
                statusline=statusline and plan.lacks_status_line(job.host, checkout),
            )
        except ConfigError as error:
            job.error = str(error)
    return jobs


def _agreed(
    jobs: list[_Job], effect: str, *, yes: bool, dry_run: bool, diff: bool, as_json: bool
) -> bool:
    """Says what would change, and asks."""
    changes = [change for job in jobs for change in job.changes]
    if changes and not (as_json and (yes or dry_run)):
        output.say(f"This {effect}:", to_errors=as_json)
        for job in (job for job in jobs if job.changes):
            files = ", ".join(str(change.file) for change in job.changes)
            output.say(f"  {job.host.dialect.title}: {files}", to_errors=as_json)
        if diff or dry_run:
            output.diff("\n".join(["", *(change.diff() for change in changes)]), to_errors=as_json)
        else:
            output.say(
                "Your other settings stay as they are. --diff shows the lines.", to_errors=as_json
            )
    if dry_run or not changes:
        return False
    output.confirm(f"\nChange {counted(len(changes), 'file')}?", is_given=yes)
    return True


def _apply(jobs: list[_Job]) -> None:
    for job in jobs:
        try:
            for change in job.changes:
                writing.apply(change)
        except ConfigError as error:
            job.error = str(error)


def _step_after_removal(job: _Job) -> str | None:
    if job.host.install.approval and any(x.after for x in job.changes if x.file == job.file):
        return f"{job.host.dialect.title} may ask you to approve your other hooks again."
    return None


def _finish(
    jobs: list[_Job],
    done: str,
    dry_run: bool,
    as_json: bool,
    next_step: Callable[[_Job], str | None],
) -> None:
    views = [
        {
            "host": job.host.dialect.name,
            "file": str(job.file),
            "result": "failed"
            if job.error
            else "unchanged"
            if not job.changes
            else "planned"
            if dry_run
            else done,
            "diff": "\n".join(change.diff() for change in job.changes),
            "next_step": next_step(job) if job.changes and not (job.error or dry_run) else None,
            "error": job.error,
        }
        for job in jobs
    ]
    if as_json:
        output.emit(views)
        return
    if any(job.changes for job in jobs):
        output.say("")
    for job, view in zip(jobs, views, strict=True):
        output.say(f"{job.host.dialect.title}: {view['result']} ({job.file})")
        if job.error:
            output.warn(f"  {job.error}")
        elif view["next_step"]:
            output.say(f"  {view['next_step']}")
