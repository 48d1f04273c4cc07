"""`apiary start` and `apiary land`."""

import os
import signal
import subprocess
import sys
from typing import Any

import click

from apiary_hooks.cli import options, output
from apiary_hooks.cli.caller import open_context, require_person
from apiary_hooks.cli.from_verb import flags_of, given
from apiary_hooks.hosts import caller
from apiary_hooks.install import hosts, readiness
from apiary_hooks.text import duration, one_line, shell_words
from apiary_hooks.verbs import landing, starting
from apiary_hooks.verbs.starting import Started
from apiary_hooks.worktrees import workers
from apiary_hooks.worktrees.repository import Repository
from apiary_hooks.worktrees.workers import Worker


@click.command()
@click.argument("task", required=False)
@click.option("--host", "host_name", metavar="NAME", help="Needed if apiary is in several hosts.")
@click.option("--no-launch", is_flag=True, help="Only prepare the worktree, and claim the task.")
@click.option("--headless", is_flag=True, help="Run a worker, with a log, and wait for it.")
@click.option(
    "--time-limit",
    "seconds",
    metavar="TIME",
    type=lambda typed: options.seconds(typed, between=(1, 86400)),
    help=f"For a worker: {duration(Worker.seconds)} unless given.",
)
@click.option(
    "--max-turns",
    "turns",
    metavar="N",
    type=click.IntRange(1),
    help=f"For a worker: {Worker.turns} unless given.",
)
@click.option(
    "--max-cost",
    "dollars",
    metavar="DOLLARS",
    type=click.FloatRange(0.01, 1e6),
    help=f"For a worker: {Worker.dollars} unless given.",
)
@click.option("--skip-permissions", is_flag=True, help="Let the worker run anything, unasked.")
@options.json_option
def start(
    task: str | None,
    host_name: str | None,
    no_launch: bool,
    headless: bool,
    skip_permissions: bool,
    as_json: bool,
    **limits: Any,
) -> None:
    """Give a task, or the next ready one, its own worktree and branch, and open a host there."""
    if (no_launch and headless) or (not headless and (skip_permissions or given(limits))):
        raise click.UsageError(
            "Limits and --skip-permissions are for --headless, and --no-launch is not."
        )
    if not no_launch:
        require_person("start an agent", "--no-launch only prepares its worktree.", or_script=True)
    if not (no_launch or headless or os.environ.get("TMUX") or sys.stdin.isatty()):
        raise click.UsageError(
            "There is no terminal to open a host in. Use --headless or --no-launch."
        )
    _tidy_up_when_ended()
    with open_context() as ctx:
        if no_launch:
            started = starting.prepare(ctx, task or "", _ask_the_person)
            step = f"An agent that you open in {started['path']} takes it up."
            output.report(as_json, started, f"{_heading(started)}\n{step}")
            return
        host = hosts.named([host_name])[0] if host_name else readiness.only_host(ctx.checkout)
        command = workers.at_a_terminal(host.dialect)
        readiness.require(host, ctx.checkout, ctx.store)
        started = starting.prepare(ctx, task or "", _ask_the_person)
        if headless:
            worker = Worker(host.dialect.name, started["agent"], **given(limits))
            worker.skips_permissions = skip_permissions
            log = workers.log_of(Repository(ctx.checkout), started["branch"])
            output.say(f"{_heading(started)}\nIts log: {log}", to_errors=as_json)
            failure = starting.work(ctx, started, worker)
            done = f"has finished. To land it: {shell_words(['apiary', 'land', started['branch']])}"
            view = {**started, "log": str(log), "failure": failure or None}
            output.report(as_json, view, f"{worker.agent} {f'{failure}.' if failure else done}")
            sys.exit(1 if failure else 0)
        output.report(as_json, started, _heading(started))
    _open(command, started)


@click.command(help=landing.land.__doc__)
@flags_of(landing.land)
@click.option("--test", metavar="COMMAND", help="In place of the setting `test`.")
@click.option("--yes", "-y", is_flag=True, help="Remove the worktree afterwards, without asking.")
def land(branch: str, commit: str | None, test: str | None, yes: bool, as_json: bool) -> None:
    if test is not None or yes:
        require_person(
            "choose the test, or remove a worktree", "Leave out --test and --yes.", or_script=True
        )
    _tidy_up_when_ended()
    with open_context() as ctx:
        result = landing.land(ctx, branch, commit or "", test=test, ask=_ask_the_person)
        view, removed = result.view, False
        output.say(result.text, to_errors=as_json)
        question = f"Remove {view['path']} and the branch?"
        if view["removable"] and (yes or _ask_the_person(question)):
            output.say(landing.remove(ctx, view["branch"]).text, to_errors=as_json)
            removed = True
        if as_json:
            output.emit({**view, "removed": removed})
    sys.exit(0 if result.ok else 1)


def _heading(started: Started) -> str:
    task = f"{started['task']} ({one_line(started['title'], 60)})"
    return f"{started['agent']} has {task}, on the branch {started['branch']}."


def _ask_the_person(question: str) -> bool:
    return sys.stdin.isatty() and not caller.sign_of_an_agent() and output.asks(question)


def _tidy_up_when_ended() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


def _open(command: list[str], started: Started) -> None:
    if os.environ.get("TMUX"):
        # A window gets tmux's own variables. And tmux reads `#` in a folder's name as a format.
        passed = [
            f"-e{x}={y}"
            for x, y in os.environ.items()
            if x == "PATH" or x.startswith("APIARY_HOME")
        ]
        window = ["-n", started["agent"], "-c", started["path"].replace("#", "##"), *passed]
        sys.exit(subprocess.run(["tmux", "new-window", *window, "--", *command]).returncode)
    sys.stdout.flush()
    os.chdir(started["path"])
    os.environ["PWD"] = started["path"]
    if os.name == "nt":  # where exec gives the terminal back to the shell
        sys.exit(subprocess.run(command).returncode)
    os.execv(command[0], command)
