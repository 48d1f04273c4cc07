"""One run of `apiary-hook`: all that its host gave it. The daemon gets this from the client."""

import os
import time
from dataclasses import dataclass

FINISHED = b"\4"  # ends a request, and an answer


@dataclass(frozen=True)
class Invocation:
    arguments: list[str]
    environment: tuple[bytes, ...]  # each NAME=VALUE
    directory: str
    umask: int
    parent: int  # the process that started the client
    began: float  # on the monotonic clock
    payload: bytes


def parse(request: bytes) -> Invocation | None:
    """None if the client went away before it had sent everything."""
    rest, _, waited = request.rpartition(b"\0")
    if not (waited.endswith(FINISHED) and waited[:-1].isdigit()):
        return None
    parent, umask, count, size = map(int, rest[: rest.index(b"\0")].split())
    _, directory, *words, _ = rest[: len(rest) - size].split(b"\0")
    return Invocation(
        arguments=list(map(os.fsdecode, words[:count])),
        environment=tuple(words[count:]),
        directory=os.fsdecode(directory),
        umask=umask,
        parent=parent,
        began=time.monotonic() - int(waited[:-1]) / 1000,
        payload=rest[len(rest) - size :],
    )
