"""The doctor's checks of one host."""

import os
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from apiary_hooks.errors import ConfigError
from apiary_hooks.formats import jsonc
from apiary_hooks.hosts import config_files
from apiary_hooks.hosts.shapes import lookup
from apiary_hooks.install import (
    approval,
    entries,
    hosts,
    plan,
    plugin_file,
    probe,
    server_entry,
    shells,
)
from apiary_hooks.install.findings import Finding
from apiary_hooks.install.hosts import Host
from apiary_hooks.text import counted, duration
from apiary_hooks.workspace.checkout import Checkout

_BY_HAND = "by hand"


@dataclass
class _Entry:
    event: str
    words: list[str]  # apiary-hook and its arguments
    command: list[str] | str


def check(
    host: Host, checkout: Checkout, last_hooks: dict[str, tuple[float, str]] | None
) -> list[Finding]:
    """Nothing for a host that is neither present nor set up. `last_hooks` may be unknown."""
    name = host.dialect.name
    findings: list[Finding] = []
    try:
        for file, scope in _files(host, checkout).items():
            findings += _check_file(host, file, scope, checkout)
        if findings:
            findings += off_switches(host, checkout)
            outdated = config_files.outdated(host.dialect, checkout)
            findings += [Finding("fail", name, problem) for problem in outdated]
            findings += _check_server(host, checkout)
    except ConfigError as error:
        findings.append(Finding("fail", name, str(error)))

    if host.is_present() and not findings:
        missing = f"{host.dialect.title} is here, and apiary is not installed in it."
        findings.append(Finding("warn", name, missing, f"Run `apiary install --host {name}`."))
    if last_hooks is None:
        return findings
    if name in last_hooks:
        at, level = last_hooks[name]
        fired = f"A hook last fired {duration(time.time() - at)} ago, at level {level}."
        findings.append(Finding("ok", name, fired))
    elif any(finding.state == "ok" for finding in findings):
        remedy = f"Start a session. {host.install.next_step or ''}".strip()
        findings.append(Finding("warn", name, "No hook has ever fired.", remedy))
    return findings


def off_switches(host: Host, checkout: Checkout) -> Iterator[Finding]:
    for key, off in (host.install.off_switch or {}).items():
        for file in _files(host, checkout):
            with plan.naming(file):
                text = plan.read(file) or ""
                data = {} if jsonc.is_blank(text) else jsonc.JsonDocument(text).data
            if lookup(data, [key]) is off:
                message = f"{key} in {file} turns all hooks off."
                yield Finding("fail", host.dialect.name, message, "Remove that setting.")


def _files(host: Host, checkout: Checkout) -> dict[Path, str]:
    """Each file that the host reads, with its scope. In the home folder, two may be one."""
    files = {Path(checkout.root, other): _BY_HAND for other in host.install.also_reads}
    return files | {host.config_file(scope, checkout): scope for scope in ("project", "user")}


def _check_file(host: Host, file: Path, scope: str, checkout: Checkout) -> Iterator[Finding]:
    name = host.dialect.name
    if not (installed := _installed(host, file)):
        return
    again = _again(host, scope)
    programs = {entry.words[0] for entry in installed} - {entries.program(), "apiary-hook"}
    if scope != "user" and programs:  # a project's file may have arrived with a clone
        exists = all(map(os.path.exists, programs))
        message = f"{file} names {min(programs)}, which is not this installation and was not run."
        yield Finding("warn" if exists else "fail", name, message, again)
        return

    shell = _hardest_shell(host)
    with ThreadPoolExecutor(2) as pool:
        runs = pool.map(
            lambda x: probe.problem_with(host.dialect, x.event, x.command, shell), installed
        )
    failed: dict[str, list[str]] = {}
    for entry, problem in zip(installed, runs, strict=True):
        if problem:
            failed.setdefault(problem, []).append(entry.event)
    for problem, events in failed.items():
        yield Finding("fail", name, f"{', '.join(events)} in {file}: {problem}.", again)
    if not failed:
        yield Finding("ok", name, f"Ran {counted(len(installed), 'entry', 'entries')} from {file}.")
        if scope != _BY_HAND:
            yield from _check_currency(host, file, installed[0].words, again)
    if host.install.approval:
        yield check_approval(host, file, checkout)


def _hardest_shell(host: Host) -> str:
    """With a heredoc, if a host that appends one is here to run the entry."""
    runners = hosts.named(host.install.heredoc_from)
    is_appended = any(x.dialect.name == host.dialect.name or x.is_present() for x in runners)
    return "heredoc" if is_appended and shells.of(host) == "posix_group" else shells.of(host)


def has_entries(host: Host, file: Path) -> bool:
    return bool(_installed(host, file))


def _installed(host: Host, file: Path) -> list[_Entry]:
    if host.install.layout == "plugin":
        with plan.naming(file):
            if (text := plan.read(file)) is None:
                return []
            hook = plugin_file.hook_of(text)
        event = host.dialect.events[0].name
        return [_Entry(event, hook, [*hook[:2], event, *hook[2:]])]
    return [
        _Entry(event, entries.words_of(command) or [], command)
        for hooks in plan.PendingEdits().hooks_files(host, file).values()
        for event, command in hooks.own_commands()
    ]


def _check_currency(host: Host, file: Path, words: list[str], again: str) -> Iterator[Finding]:
    name = host.dialect.name
    draft = plan.PendingEdits()
    draft.set_hooks(host, file, wanted=True)
    if words[-2:-1] == ["--home"] and words[-2:] != entries.home_option():
        other = f"The hooks in {file} use another store, in {words[-1]}."
        yield Finding("warn", name, other, "Set APIARY_HOME to that folder to see it.")
    elif draft.changes():
        differs = f"The entries in {file} are incomplete, edited, or of another installation."
        yield Finding("warn", name, differs, again)


def _check_server(host: Host, checkout: Checkout) -> Iterator[Finding]:
    name, server = host.dialect.name, host.dialect.server
    if not server:
        return
    registered = {}
    for scope in ("project", "user"):
        if file := host.server_file(scope, checkout):
            with plan.naming(file):
                registered[file] = (
                    scope,
                    server_entry.words_of(plan.PendingEdits().server_in(server, file)),
                )
    if not any(words for _, words in registered.values()):
        missing = "The MCP server is not registered, so agents have the shell commands only."
        yield Finding("warn", name, missing, _again(host, "user"))
    for file, (scope, words) in registered.items():
        if not words:
            continue
        if scope == "project" and words[0] not in (entries.program("apiary"), "apiary"):
            message = f"{file} names {words[0]}, which is not this installation and was not run."
            yield Finding("warn", name, message, _again(host, scope))
        elif problem := probe.problem_with_server(tuple(words)):
            yield Finding("fail", name, f"The MCP server in {file} {problem}.", _again(host, scope))
        else:
            yield Finding("ok", name, f"The MCP server in {file} starts and lists its tools.")


def _again(host: Host, scope: str) -> str:
    where = " --scope project" if scope == "project" else ""
    return f"Run `apiary install --host {host.dialect.name}{where}`."


def check_approval(host: Host, file: Path, checkout: Checkout) -> Finding:
    name, title, step = host.dialect.name, host.dialect.title, host.install.next_step or ""
    program = next(filter(None, map(shutil.which, host.install.commands)), None)
    approved = approval.is_approved(program, checkout.root, file) if program else None
    if approved is None:
        return Finding("warn", name, f"Could not ask {title} whether the hooks are approved.", step)
    if not approved:
        return Finding("fail", name, f"The hooks in {file} are not approved.", step)
    return Finding("ok", name, f"The hooks in {file} are approved.")
