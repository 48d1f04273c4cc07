"""`apiary-hook DIALECT [EVENT]`. Whatever happens, it exits 0 within three seconds."""

from __future__ import annotations

import gc
import os
import sys
from _thread import start_new_thread

from apiary_hooks.errors import InputError
from apiary_hooks.hook import lean_imports
from apiary_hooks.hook.reply import Reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

USAGE = "Usage: apiary-hook DIALECT [EVENT] [--home FOLDER], with the payload on standard input."

_FLAGS = ("--plugin", "--resident", "--serve")


def main() -> None:
    if {"-h", "--help"} & set(sys.argv) or os.isatty(0):
        print(USAGE)
        return
    if "--serve" in sys.argv:
        from apiary_hooks.hook import lines

        lines.serve(_read_arguments()[0])
    else:
        gc.disable()  # this process is gone before its garbage matters
        reply = Reply(_write, is_streamed=True)
        start_new_thread(_exit_after, (reply.give_up_in_time,))
        _exit_after(lambda: reply.guarding(lambda: _answer(reply)))


def _exit_after(work: Callable[[], None]) -> None:
    try:
        work()
    finally:
        os._exit(0)  # all is written, and tearing the interpreter down takes milliseconds


def _answer(reply: Reply) -> None:
    lean_imports.skip_search_for_own_modules()
    lean_imports.sqlite()
    from apiary_hooks.hook import events, handler

    raw = sys.stdin.buffer.read(events.MAX_PAYLOAD + 1)
    while sys.stdin.buffer.read(1 << 20):  # a host that cannot finish writing may fail
        pass
    reply.entry, event_name = _read_arguments()
    by_plugin, has_resident = "--plugin" in sys.argv, "--resident" in sys.argv
    if not (by_plugin and _is_also_installed(reply.entry)):
        store = handler.handle(
            reply,
            event_name,
            raw,
            handler.open_store,
            by_plugin=by_plugin,
            has_resident=has_resident,
        )
        store.leave()


def _write(unwritten: bytes) -> None:
    while unwritten:
        unwritten = unwritten[os.write(1, unwritten) :]


def _read_arguments() -> tuple[str, str | None]:
    arguments = [word for word in sys.argv[1:] if word not in _FLAGS]
    if arguments[-2:-1] == ["--home"]:  # for hosts that are started without the variable
        os.environ["APIARY_HOME"] = os.environ.get("APIARY_HOME") or arguments[-1]
        arguments = arguments[:-2]
    if not 1 <= len(arguments) <= 2 or any(word.startswith("-") for word in arguments):
        raise InputError(f"Unknown flag or arguments {' '.join(arguments)!r:.80}. {USAGE}")
    return arguments[0], arguments[1] if arguments[1:] else None


def _is_also_installed(host: str) -> bool:
    """A plugin's entry leaves the work to that of `apiary install`, so nothing is done twice."""
    from apiary_hooks.hosts import catalog, config_files

    return config_files.has_own_hooks(catalog.load(host))


if __name__ == "__main__":
    main()
