"""The hosts that apiary can be installed into, and where each keeps its config."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from apiary_hooks.errors import ConfigError
from apiary_hooks.hosts import catalog, config_files
from apiary_hooks.hosts.model import Dialect, Install
from apiary_hooks.workspace.checkout import Checkout

SCOPES = ("user", "project")


@dataclass(frozen=True)
class Host:
    dialect: Dialect
    install: Install

    def config_file(self, scope: str, checkout: Checkout) -> Path:
        if scope == "user":
            return self._user_file()
        in_main = self.install.project_in_main_worktree
        return Path(checkout.main_root if in_main else checkout.root, self.install.project)

    def server_file(self, scope: str, checkout: Checkout) -> Path | None:
        if not (server := self.dialect.server):
            return None
        if scope == "user":
            return Path(config_files.user_file(self.dialect, server))
        return Path(checkout.root, server.project)

    def is_present(self) -> bool:
        folder = self._user_file().parent
        # A file of our own sits in a folder that the host need not have made yet.
        own_folder = folder.parent if self._user_file().stem == "apiary" else folder
        return own_folder.is_dir() or any(map(shutil.which, self.install.commands))

    def _user_file(self) -> Path:
        return Path(config_files.user_file(self.dialect, self.install))


def known() -> list[Host]:
    return [Host(dialect, dialect.install) for dialect in catalog.usable() if dialect.install]


def named(names: Sequence[str]) -> list[Host]:
    hosts = []
    for dialect in map(catalog.load, dict.fromkeys(name.lower() for name in names)):
        if not dialect.install:
            raise ConfigError(
                f"The dialect {dialect.name} has no `install` section. Add one, or wire it by hand."
            )
        hosts.append(Host(dialect, dialect.install))
    return hosts
