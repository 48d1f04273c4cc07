"""Starts, stops and finds this home's `apiary serve`, by a file that only its owner can read."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from apiary_hooks import home
from apiary_hooks.errors import RefusedError
from apiary_hooks.workspace import processes

DEFAULT_PORT, DEFAULT_ADDRESS = 7427, "127.0.0.1"

_TIMEOUT, _START_TIMEOUT = 20, 60  # seconds


class NotRunningError(RefusedError):
    def __init__(self) -> None:
        super().__init__("No server answers here. Start one with `apiary dashboard`.")


@dataclass
class RunningServer:
    url: str
    process: str
    keyring_key: str  # lets this machine's agents use unlocked vaults, and nothing else
    certificate: str | None = None
    database: str | None = None

    @property
    def pid(self) -> int:
        return int(self.process.split()[0])


def announce(running: RunningServer) -> None:
    home.publish(_file(), json.dumps(asdict(running)).encode())


def withdraw(process: str) -> None:
    if (running := find()) and running.process == process:  # and not another hub of this home
        home.discard(_file())


def find() -> RunningServer | None:
    """A killed server leaves its file, and another program may have its port by now."""
    try:
        with open(_file(), "rb") as stream:
            running = RunningServer(**json.load(stream))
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
            timeout=_TIMEOUT,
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


def start() -> RunningServer:
    log = home.path("server.log")
    home.make_folder(home.path())
    for port in (DEFAULT_PORT, 0):
        with open(log, "wb", opener=home.private) as stream:
            server = subprocess.Popen(
                [sys.executable, "-P", "-m", "apiary_hooks", "serve", "--port", str(port)],
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                cwd=home.path(),
                env=os.environ | {"APIARY_HOME": home.path()},
                start_new_session=True,
                creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
            )
        _wait_until(lambda server=server: find() or server.poll() is not None)
        if running := find():
            return running
    raise RefusedError(f"The server did not start. {log} says why.")


def stop() -> bool:
    if running := find():
        os.kill(running.pid, signal.SIGTERM)
        _wait_until(lambda: not processes.is_alive(running.process))
    return bool(running)


def _wait_until(condition: Callable[..., object]) -> None:
    deadline = time.monotonic() + _START_TIMEOUT
    while not condition():
        if time.monotonic() > deadline:
            raise RefusedError(f"The server did not respond in {_START_TIMEOUT} s. Try again.")
        time.sleep(0.05)
