"""The hosts that apiary can be installed into, and where each keeps its config."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from apiary_hooks.dialect import catalog
from apiary_hooks.dialect.model import Dialect, Install
from apiary_hooks.errors import ConfigError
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

    def is_present(self) -> bool:
        folder = self._user_file().parent
        # A file of our own sits in a folder that the host need not have made yet.
        own_folder = folder.parent if self._user_file().stem == "apiary" else folder
        return own_folder.is_dir() or any(map(shutil.which, self.install.commands))

    def _user_file(self) -> Path:
        """The first of the dialect's places whose variable, if it has one, is set."""
        for place in self.install.user:
            variable, _, rest = place.partition("/")
            if not variable.startswith("$"):
                return Path(place).expanduser()
            if folder := os.environ.get(variable[1:]):
                return Path(folder, rest).expanduser().absolute()
        raise ConfigError(
            f"None of {', '.join(self.install.user)} is set for {self.dialect.title}. "
            "Add a path that starts with ~ to install.user in its dialect."
        )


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
