"""Remembers what each install created, and nothing of what a config file holds."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from apiary_hooks import home
from apiary_hooks.install.json_file import Scaffolding


@dataclass
class Receipt:
    is_new: bool
    folders: list[str]  # created for the file, innermost first
    scaffolding: Scaffolding


class Receipts:
    """Without a receipt, uninstalling still removes every entry. It may leave an empty object."""

    def __init__(self) -> None:
        self._file = home.path("installs.json")
        try:
            self._by_file = dict(json.loads(Path(self._file).read_bytes()))
        except (OSError, TypeError, ValueError):
            self._by_file = {}

    def get(self, file: Path) -> Receipt | None:
        if not (saved := self._by_file.get(str(file.resolve()))):
            return None
        return Receipt(saved["is_new"], saved["folders"], Scaffolding(**saved["scaffolding"]))

    def put(self, file: Path, receipt: Receipt | None) -> None:
        if receipt:
            self._by_file[str(file.resolve())] = asdict(receipt)
        else:
            self._by_file.pop(str(file.resolve()), None)
        home.publish(self._file, json.dumps(self._by_file, indent=2).encode())
