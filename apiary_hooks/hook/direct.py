"""The handler in its own process, where no daemon answers. Whatever happens, it exits 0 in 3 s."""

import os
import sys
import time
from collections.abc import Callable
from threading import Thread

from apiary_hooks import settings
from apiary_hooks.errors import StoreError
from apiary_hooks.hook import events, handler
from apiary_hooks.hook.reply import Reply
from apiary_hooks.workspace import daemons

_FAULTS = {
    "daemon": "The daemon stopped in the middle of an event, so a call may not have been "
    "checked against leases. Files were still kept, and later hooks are not affected.",
    "input": "The hook timed out, as the host did not close its input.",
}


def run() -> None:
    if {"-h", "--help"} & set(sys.argv) or os.isatty(0):
        print(handler.USAGE)
    elif "--serve" not in sys.argv:  # an older OpenCode plugin then runs the hook for each event
        waited, _, fault = os.environ.pop("APIARY_HOOK_WAITED", "0").partition(" ")
        reply = Reply(_write, time.monotonic() - int(waited) / 1000 - time.process_time())
        Thread(target=_exit_after, args=[reply.give_up_in_time]).start()
        _exit_after(lambda: reply.guarding(lambda: _answer(reply, _FAULTS.get(fault))))


def _exit_after(work: Callable[[], None]) -> None:
    try:
        work()
    finally:
        os._exit(0)  # all is written, and tearing the interpreter down takes milliseconds


def _answer(reply: Reply, fault: str | None) -> None:
    raw = sys.stdin.buffer.read(events.MAX_PAYLOAD + 1)
    while sys.stdin.buffer.read(1 << 20):  # a host that cannot finish writing may fail
        pass
    if fault == _FAULTS["input"]:
        raise StoreError(fault)
    reply.earlier_failure = fault or ""
    if store := handler.handle(reply, sys.argv[1:], raw, os.getppid(), handler.open_store):
        daemons.note_setting(settings.load().values["daemon"])
        store.leave()


def _write(unwritten: bytes) -> None:
    while unwritten:
        unwritten = unwritten[os.write(1, unwritten) :]
