"""Wakes a host through its inbox, which takes a message at once only from the host's own child.

That child is apiary's MCP server. The waker reaches it through a named pipe.
"""

import atexit
import json
import os
import socket
from contextlib import suppress
from threading import Thread

from apiary_hooks import home
from apiary_hooks.hosts.model import Wake


def pipe_of(host_pid: int) -> str:
    return home.path("wakes", f"{host_pid}.pipe")


def listen(ways: list[Wake]) -> None:
    """In the MCP server, if its host has given it an inbox."""
    for way in ways:
        address, token = (os.environ.get(name or "") for name in (way.socket, way.token))
        if address and token and os.name == "posix":
            pipe = pipe_of(os.getppid())
            with suppress(OSError):  # a sandbox may not write there, and still gets its tools
                home.make_folder(os.path.dirname(pipe))
                home.discard(pipe)
                os.mkfifo(pipe, 0o600)
                atexit.register(home.discard, pipe)
                # For writing too, or it would end when its first writer did.
                Thread(
                    target=_pass_on, args=[os.open(pipe, os.O_RDWR), address, token], daemon=True
                ).start()


def send(host_pid: int, line: str = "") -> bool:
    """Whether a server listens. With no line, that is all that is found out."""
    try:
        with open(os.open(pipe_of(host_pid), os.O_WRONLY | os.O_NONBLOCK), "w") as pipe:
            pipe.write(line and f"{line}\n")
    except OSError:
        return False
    return True


def _pass_on(pipe: int, address: str, token: str) -> None:
    with open(pipe) as lines:
        for line in lines:
            messages = (
                {"type": "auth", "token": token},
                {"type": "user", "message": {"role": "user", "content": line.strip()}},
            )
            with suppress(OSError), socket.socket(socket.AF_UNIX) as inbox:
                inbox.connect(address)
                inbox.sendall("".join(f"{json.dumps(x)}\n" for x in messages).encode())
