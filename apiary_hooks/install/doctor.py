"""Checks everything that a hook depends on."""

import os
import shutil
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator

from apiary_hooks import settings
from apiary_hooks.db import salvage
from apiary_hooks.db.store import Store, store_file
from apiary_hooks.errors import ApiaryError, ConfigError, DamagedError, StoreError
from apiary_hooks.hosts import catalog
from apiary_hooks.hub import links
from apiary_hooks.install import host_checks, hosts
from apiary_hooks.install.findings import Finding
from apiary_hooks.session import clock
from apiary_hooks.team import projects
from apiary_hooks.text import counted, duration
from apiary_hooks.workspace import daemons, faults, local_server
from apiary_hooks.workspace.checkout import Checkout

_STORE_TIMEOUT = 2
_RECENT = 86400
_MAX_FAULTS = 12
_WORTH_COUNTING = ("memories", "tasks", "cards", "documents", "steps")


def examine(checkout: Checkout) -> list[Finding]:
    findings = []
    last_hooks = None
    try:
        last_hooks = _use_store(checkout)
        findings.append(_check_privacy())
    except StoreError as error:
        findings.append(Finding("fail", "store", str(error)))
    findings += _check_settings(checkout)
    findings.append(check_daemon())
    findings += _check_hub(checkout)
    findings += _check_dialects()
    for host in hosts.known():
        findings += host_checks.check(host, checkout, last_hooks)
    if not {finding.subject for finding in findings} & set(catalog.names()):
        findings.append(Finding("warn", "hosts", "None is set up.", "Run `apiary install`."))
    if not shutil.which("apiary"):
        message = "apiary is not on PATH, so agents cannot run the commands that it suggests."
        findings.append(Finding("warn", "path", message, "Add its folder to PATH."))
    return [*findings, *_recent_faults()]


def check_daemon() -> Finding:
    pids, folder = daemons.running(), daemons.folder()
    named = f"process {', '.join(map(str, pids))}"
    if daemons.is_suspended(pids):
        told = f"Suspended, as {named}, so each hook first waits for it."
        return Finding("warn", "daemon", told, "Run `apiary daemon stop`.")
    if settings.load().values["daemon"] == "off" or os.name != "posix":
        told = "Off, so each hook starts Python."
        told += f" One that was started earlier still runs, as {named}." if pids else ""
    elif pids:
        told = f"Running, as {named}."
    elif os.path.lexists(folder) and not os.access(os.path.join(folder, ""), os.W_OK):
        told = f"It cannot start, since {folder} is not a folder that you can write to."
        return Finding("warn", "daemon", told, "Delete that, and the next hook makes it anew.")
    else:
        told = "Not running. The next hook starts it."
    return Finding("ok", "daemon", told)


def repair_store() -> Finding:
    try:
        with Store(timeout=_STORE_TIMEOUT) as store:
            store.check_integrity()
        return Finding("ok", "repair", "The store is not damaged, and was left alone.")
    except DamagedError:
        if local_server.find():
            step = "Stop it with `apiary dashboard --stop`, and run this again."
            return Finding("fail", "repair", "A server has the damaged store open.", step)
    except StoreError:
        return Finding("warn", "repair", "The store cannot be examined, and was left alone.")
    daemons.stop()  # which has the store open
    try:
        saved = salvage.rebuild()
    except (OSError, StoreError, sqlite3.OperationalError) as error:
        step = "It needs a writable folder, with room for two more copies of the store."
        return Finding("fail", "repair", f"The store could not be rebuilt ({error}).", step)
    clock.distrust_ages()  # the damaged file may name snapshots that the new store does not
    counts = ", ".join(f"{table} {saved.rows[table]:,}" for table in _WORTH_COUNTING)
    lost = (
        f" Some of {', '.join(sorted(saved.incomplete))} may be lost." if saved.incomplete else ""
    )
    kept = f"The damaged file is kept as {saved.kept_at}."
    return Finding("warn", "repair", f"Rebuilt the store. It has: {counts}.{lost}", kept)


def _use_store(checkout: Checkout) -> dict[str, tuple[float, str]]:
    """Read, write and index as hooks do. Returns each host's last hook: its time and level."""
    from apiary_hooks.knowledge.memory.index import MemoryIndex

    with Store(timeout=_STORE_TIMEOUT) as store:
        store.check_integrity()
        store.check_room()
        with store.read() as tx:
            rows = tx.all("agents.last_hooks")
        MemoryIndex(store, projects.find(store, checkout).project_id).catch_up()
    return {row["host"]: (row["hooked_at"], row["hook_level"]) for row in rows}


def _check_privacy() -> Finding:
    file = store_file()
    if os.name == "posix" and os.stat(file).st_mode & 0o077:
        return Finding("warn", "store", f"Other users can read {file}.", "Set its mode to 600.")
    return Finding("ok", "store", f"{file} is sound and writable.")


def _check_settings(checkout: Checkout) -> Iterator[Finding]:
    found = settings.load(checkout.policy_roots)
    for problem in checkout.problems + found.problems:
        yield Finding("fail", "settings", problem)
    values = (
        f"{key} is {value or 'not set'} ({found.sources[key]})"
        for key, value in found.values.items()
    )
    yield Finding("ok", "settings", "; ".join(values) + ".")


def _check_hub(checkout: Checkout) -> Iterator[Finding]:
    try:
        yield from (Finding("fail", "hub", told) for told in links.left_behind(checkout))
        if link := links.find(checkout):
            from apiary_hooks.hub import rpc

            said = rpc.greet(link, checkout)
            yield Finding("ok", "hub", f"{link.url} ({said['version']}) admits {said['token']}.")
    except ApiaryError as error:
        yield Finding("fail", "hub", str(error))


def _check_dialects() -> Iterator[Finding]:
    for name in catalog.names():
        try:
            catalog.load(name)
        except ConfigError as error:
            yield Finding("fail", "dialects", str(error))


def _recent_faults() -> Iterator[Finding]:
    now = time.time()
    recent = [fault for fault in reversed(faults.read()) if now - fault.at < _RECENT]
    kinds = Counter((fault.host, fault.message) for fault in recent)
    for (host, message), count in list(kinds.items())[:_MAX_FAULTS]:
        last = next(fault.at for fault in recent if (fault.host, fault.message) == (host, message))
        when = f"{counted(count, 'time')}, last {duration(now - last)} ago"
        yield Finding("warn", "hook log", f"{host or 'A hook'} ({when}): {message}")
    if len(kinds) > _MAX_FAULTS:
        yield Finding("warn", "hook log", "There are more.", f"Read {faults.log_file()}.")
