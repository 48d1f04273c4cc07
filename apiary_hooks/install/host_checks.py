"""The doctor's checks of one host."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from apiary_hooks import jsonc
from apiary_hooks.dialect.shapes import lookup
from apiary_hooks.errors import ConfigError
from apiary_hooks.install import approval, entries, plan, plugin_file, probe
from apiary_hooks.install.findings import Finding
from apiary_hooks.install.hosts import SCOPES, Host
from apiary_hooks.text import counted, duration
from apiary_hooks.workspace.checkout import Checkout


def check(host: Host, checkout: Checkout, last_hook: tuple[float, str] | None) -> list[Finding]:
    """Nothing for a host that is neither present nor set up."""
    name = host.dialect.name
    findings: list[Finding] = []
    files = {host.config_file(scope, checkout): scope for scope in reversed(SCOPES)}
    try:
        for file, scope in files.items():
            findings += _check_file(host, file, scope, checkout)
        if findings:
            switches = (Path(checkout.root, other) for other in host.install.switch_files)
            findings += _check_switches(host, [*files, *switches])
    except ConfigError as error:
        findings.append(Finding("fail", name, str(error)))

    if last_hook:
        at, level = last_hook
        fired = f"A hook last fired {duration(time.time() - at)} ago, at level {level}."
        findings.append(Finding("ok", name, fired))
    elif findings:
        remedy = f"Start a session. {host.install.next_step or ''}".strip()
        findings.append(Finding("warn", name, "No hook has ever fired.", remedy))
    if host.is_present() and len(findings) == bool(last_hook):
        missing = f"{host.dialect.title} is here, and apiary is not installed in it."
        findings.append(Finding("warn", name, missing, f"Run `apiary install --host {name}`."))
    return findings


def _check_file(host: Host, file: Path, scope: str, checkout: Checkout) -> Iterator[Finding]:
    name = host.dialect.name
    if not (commands := _installed_commands(host, file)):
        return
    again = f"Run `apiary install --host {name}{' --scope project' * (scope == 'project')}`."
    with ThreadPoolExecutor(2) as pool:
        problems = list(pool.map(lambda entry: probe.problem_with(host.dialect, *entry), commands))
    for problem in dict.fromkeys(filter(None, problems)):
        events = [
            event for (event, _), met in zip(commands, problems, strict=True) if met == problem
        ]
        yield Finding("fail", name, f"{', '.join(events)} in {file}: {problem}.", again)
    if not any(problems):
        yield Finding("ok", name, f"Ran {counted(len(commands), 'entry', 'entries')} from {file}.")
        if plan.changes(host, file, installing=True):
            differs = f"The entries in {file} are incomplete, edited, or of another installation."
            yield Finding("warn", name, differs, again)
    if host.install.approval:
        yield _check_approval(host, file, checkout)


def _installed_commands(host: Host, file: Path) -> list[tuple[str, list[str]]]:
    if host.install.layout == "plugin":
        with plan.naming(file):
            if (text := plan.read(file)) is None:
                return []
            hook = plugin_file.hook_of(text)
        event = host.dialect.events[0].name
        return [(event, [*hook[:2], event, *hook[2:]])]
    shell = probe.SHELLS[entries.shell_of(host)]
    opened = plan.open_hooks_files(host, file).values()
    return [
        (event, [*shell, command]) for hooks in opened for event, command in hooks.own_commands()
    ]


def _check_approval(host: Host, file: Path, checkout: Checkout) -> Finding:
    name, title, step = host.dialect.name, host.dialect.title, host.install.next_step or ""
    program = next(filter(None, map(shutil.which, host.install.commands)), None)
    approved = approval.is_approved(program, checkout.root, file) if program else None
    if approved is None:
        return Finding("warn", name, f"Could not ask {title} whether the hooks are approved.", step)
    if not approved:
        return Finding("fail", name, f"The hooks in {file} are not approved.", step)
    return Finding("ok", name, f"The hooks in {file} are approved.")


def _check_switches(host: Host, files: list[Path]) -> Iterator[Finding]:
    for key, off in (host.install.off_switch or {}).items():
        for file in files:
            with plan.naming(file):
                text = plan.read(file) or ""
                data = {} if jsonc.is_blank(text) else jsonc.Document(text).data
            if lookup(data, [key]) is off:
                message = f"{key} in {file} turns all hooks off."
                yield Finding("fail", host.dialect.name, message, "Remove that setting.")
