"""Finds this home's running `apiary serve`, through a file that only its owner can read."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass
from typing import Any

from apiary_hooks import home
from apiary_hooks.db import engines
from apiary_hooks.db.store import Store
from apiary_hooks.errors import RefusedError
from apiary_hooks.workspace import processes

_PATIENCE = 20


class NotRunningError(RefusedError):
    def __init__(self) -> None:
        super().__init__("No server answers here. Start one with `apiary dashboard`.")


@dataclass
class Running:
    url: str
    process: str
    keyring_key: str  # lets this machine's agents use unlocked vaults, and nothing else
    certificate: str | None = None
    database: str | None = None

    @property
    def pid(self) -> int:
        return int(self.process.split()[0])


def announce(running: Running) -> None:
    home.publish(_file(), json.dumps(asdict(running)).encode())


def withdraw(process: str) -> None:
    if (running := find()) and running.process == process:  # and not another hub of this home
        home.discard(_file())


def served_store() -> Store:
    """Where tokens and webhooks belong."""
    return engines.prepared(served_database())


def served_database() -> str | None:
    """The PostgreSQL database that is named or served here, if any."""
    running = find()
    return os.environ.get("APIARY_DATABASE") or (running and running.database) or None


def find() -> Running | None:
    """A killed server leaves its file, and another program may have its port by now."""
    try:
        with open(_file(), "rb") as stream:
            running = Running(**json.load(stream))
        return running if processes.is_alive(running.process) else None
    except (OSError, TypeError, ValueError):
        return None


def post(path: str, fields: dict[str, Any], token: str | None = None) -> Any:
    if not (running := find()):
        raise NotRunningError

    import ssl

    import httpx

    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if running.certificate:  # its very own, which is seldom made out to a loopback address
        trust.load_verify_locations(running.certificate)
        trust.check_hostname, trust.verify_flags = False, ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        answer = httpx.post(
            running.url + path,
            content=json.dumps(fields),
            headers={"Authorization": f"Bearer {token or running.keyring_key}"},
            timeout=_PATIENCE,
            verify=trust,
            trust_env=False,  # no proxy may see a passphrase
        )
    except httpx.TransportError as error:
        raise NotRunningError from error
    if answer.is_error:
        raise RefusedError(answer.json()["error"])
    return answer.json()


def _file() -> str:
    return home.path("server.json")
