"""`apiary-hook DIALECT [EVENT]`. Whatever happens, it exits 0 within three seconds."""

from __future__ import annotations

import gc
import os
import sys
import time
from _thread import start_new_thread

from apiary_hooks.errors import ApiaryError, InputError
from apiary_hooks.hook.reply import DEADLINE, Reply

USAGE = "Usage: apiary-hook DIALECT [EVENT] [--home FOLDER], with the payload on standard input."


def main() -> None:
    if {"-h", "--help"} & set(sys.argv) or os.isatty(0):
        print(USAGE)
        return
    gc.disable()  # this process is gone before its garbage matters
    reply = Reply()
    # A thread, since a signal cannot interrupt SQLite and Windows has no alarm.
    start_new_thread(_give_up_in_time, (reply,))
    try:
        from apiary_hooks.hook import events, handler

        raw = sys.stdin.buffer.read(events.MAX_PAYLOAD + 1)
        while sys.stdin.buffer.read(1 << 20):  # a host that cannot finish writing may fail
            pass
        arguments = [word for word in sys.argv[1:] if word != "--plugin"]
        reply.entry, event_name = _read_arguments(arguments)
        by_plugin = arguments != sys.argv[1:]
        if not (by_plugin and _is_also_installed(reply.entry)):
            handler.handle(reply, event_name, raw, by_plugin=by_plugin)
    except ApiaryError as error:
        _stand_aside(reply, str(error))
    except BaseException as error:  # noqa: BLE001
        import traceback

        message = f"Unexpected {type(error).__name__}: {error}. Please report it, with hook.log."
        _stand_aside(reply, message, traceback.format_exc())
    os._exit(0)  # all is written, and tearing the interpreter down takes milliseconds


def _read_arguments(arguments: list[str]) -> tuple[str, str | None]:
    if arguments[-2:-1] == ["--home"]:  # for hosts that are started without the variable
        os.environ["APIARY_HOME"] = os.environ.get("APIARY_HOME") or arguments[-1]
        arguments = arguments[:-2]
    if not 1 <= len(arguments) <= 2 or any(word.startswith("-") for word in arguments):
        raise InputError(f"Unknown flag or arguments {' '.join(arguments)!r:.80}. {USAGE}")
    return arguments[0], arguments[1] if arguments[1:] else None


def _is_also_installed(host: str) -> bool:
    """A plugin's entry leaves the work to that of `apiary install`, so nothing is done twice."""
    from apiary_hooks.dialect import catalog, places

    return places.has_own_hooks(catalog.load(host))


def _give_up_in_time(reply: Reply) -> None:
    time.sleep(DEADLINE)
    _stand_aside(
        reply,
        f"The hook timed out after {DEADLINE} s and let the call through. The machine may be "
        "overloaded, the store locked, or the host may not have closed the hook's input.",
    )


def _stand_aside(reply: Reply, message: str, trace: str = "") -> None:
    try:
        reply.report_fault(message, trace)
        reply.send()
    finally:
        os._exit(0)
