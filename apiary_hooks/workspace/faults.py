"""The log of what went wrong in hooks. It is a file, since the store may be what went wrong."""

import hashlib
import json
import os
import time
from dataclasses import dataclass

from apiary_hooks import home
from apiary_hooks.redaction import redact
from apiary_hooks.text import one_line

MAX_BYTES = 256 * 1024


@dataclass
class Fault:
    """One line of the log."""

    at: float
    host: str
    session: str
    message: str
    trace: str = ""


def log_file() -> str:
    return home.path("hook.log")


def describe(host: str, session: str, message: str, trace: str = "") -> Fault:
    return Fault(
        at=time.time(),
        host=_clean(host, 40),
        session=_clean(session, 200),
        message=_clean(message, 600),
        trace=redact(trace)[0][-2000:],
    )


def record(fault: Fault) -> bool:
    """Log a fault, and say whether it is the first of its kind in its session."""
    kind = (fault.host, fault.session, fault.message)
    # Found without parsing: faults come in floods, when the machine has least to spare.
    mark = json.dumps(dict(zip(("host", "session", "message"), kind, strict=True)))[1:-1].encode()
    is_first = mark not in _logged()
    try:
        home.make_folder(home.path())
        with open(log_file(), "ab", opener=home.private) as stream:
            stream.write(json.dumps(vars(fault)).encode() + b"\n")
            is_full = stream.tell() > MAX_BYTES
        if is_full:
            os.replace(log_file(), log_file() + ".1")
    except OSError:
        return is_first and _is_first_outside_the_home(kind)
    return is_first


def read() -> list[Fault]:
    """The logged faults, oldest first."""
    faults = []
    for line in _logged().splitlines():
        try:
            faults.append(Fault(**json.loads(line)))
        except (TypeError, ValueError):
            continue  # cut off by a full disk or a kill
    return faults


def _logged() -> bytes:
    parts = []
    for file in (log_file() + ".1", log_file()):
        try:
            with open(file, "rb") as stream:
                parts.append(stream.read())
        except OSError:
            continue
    return b"\n".join(parts)


def _clean(text: str, limit: int) -> str:
    return one_line(redact(text[:20_000])[0], limit)


def _is_first_outside_the_home(kind: tuple[str, str, str]) -> bool:
    """When the home is full or read-only, an empty file in the temporary folder keeps count."""
    import tempfile  # which is slow to load, for so rare a need

    name = f"apiary-told-{hashlib.sha256(ascii(kind).encode()).hexdigest()[:16]}"
    try:
        os.close(home.private(os.path.join(tempfile.gettempdir(), name), os.O_CREAT | os.O_EXCL))
    except OSError as error:
        return not isinstance(error, FileExistsError)
    return True
