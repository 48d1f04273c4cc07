"""Whether a host that apiary starts will really run apiary's hooks."""

from apiary_hooks.db.store import Store
from apiary_hooks.errors import ConfigError
from apiary_hooks.install import host_checks, hosts
from apiary_hooks.install.hosts import Host
from apiary_hooks.workspace.checkout import Checkout


def require(host: Host, checkout: Checkout, store: Store) -> None:
    """In a worktree of this checkout, which has none of its untracked files."""
    name, scopes = host.dialect.name, ["user"] + ["project"] * host.install.project_in_main_worktree
    files = [host.config_file(scope, checkout) for scope in scopes]
    installed = [file for file in files if host_checks.has_entries(host, file)]
    with store.read() as tx:
        has_plugin = tx.one("agents.last_by_entry", entry=f"{name} plugin")
    if not (installed or has_plugin):
        raise ConfigError(
            f"Nothing was started: {host.dialect.title} would not run apiary's hooks in a "
            f"worktree. Run `apiary install --host {name}`."
        )
    findings = list(host_checks.off_switches(host, checkout))
    if host.install.approval:
        findings += [host_checks.check_approval(host, file, checkout) for file in installed[:1]]
    for finding in (finding for finding in findings if finding.state == "fail"):
        raise ConfigError(f"Nothing was started. {finding.message} {finding.remedy}")


def only_host(checkout: Checkout) -> Host:
    found = [
        host
        for host in hosts.known()
        if host.dialect.launch and host_checks.has_entries(host, host.config_file("user", checkout))
    ]
    if len(found) != 1:
        names = [host.dialect.name for host in found or hosts.known() if host.dialect.launch]
        raise ConfigError(f"Name the host with --host: {', '.join(names)}.")
    return found[0]
