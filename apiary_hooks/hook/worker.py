"""One of the daemon's processes. It answers one event at a time, as the client would have.

For each it takes on the client's environment, directory and umask, which git then inherits. Threads
could not do that, and one that is stuck could not be killed.
"""

import gc
import os
import re
import resource
import select
import signal
import socket
import struct
import sys
import time
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Thread

from apiary_hooks import home, settings
from apiary_hooks.db.store import Store
from apiary_hooks.hook import handler, invocation
from apiary_hooks.hook.invocation import FINISHED, Invocation
from apiary_hooks.hook.reply import DEADLINE, Reply
from apiary_hooks.knowledge.search import dense
from apiary_hooks.workspace import installation

_RESTS_AFTER = 10  # seconds
_RIGHTS = re.compile(rb"\n(?:Uid|Gid|Groups|CapEff|NoNewPrivs|Seccomp).*")


class Worker:
    def __init__(self, listener: socket.socket, lifeline: int, record: Path) -> None:
        """`lifeline` closes when the daemon ends. Touching `record` tells it of an event."""
        self._listener, self._lifeline, self._record = listener, lifeline, record
        self._store: Store | None = None
        self._environment: object = None
        self._home = home.path()
        self._own_rights = _rights_of(os.getpid())
        self._watched: SimpleQueue[tuple[Reply, socket.socket, Event]] = SimpleQueue()

    def run(self, *, is_spare: bool) -> None:
        Thread(target=self._watch, daemon=True).start()
        if not is_spare:
            Thread(target=dense.warm_up, daemon=True).start()
        watched = [self._listener.fileno(), self._lifeline]
        while True:
            patience = _RESTS_AFTER if is_spare or self._store else None
            ready = select.select(watched, [], [], patience)[0]
            if self._store and not self._store.is_current():
                return None  # and not close it, which would write its log into the new store
            if ready != watched[:1]:
                self._close()  # at rest the store is one whole file, for people to copy or replace
                if ready or is_spare:
                    return None
                continue
            with suppress(OSError), self._listener.accept()[0] as link:  # another may be first
                if installation.has_changed():
                    return _end_the_daemon()
                os.utime(self._record)
                if self._may_serve(link) and (given := _request_on(link)):
                    self._answer(link, given)

    def _may_serve(self, link: socket.socket) -> bool:
        """A sandboxed client could have it run any program, by naming that in PATH as git.

        Only Linux shows a client's rights. Elsewhere the socket's folder keeps other users out.
        """
        if sys.platform != "linux":
            return True
        peer = struct.unpack("3i", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
        return bool(peer) and _rights_of(peer) == self._own_rights

    def _answer(self, link: socket.socket, given: Invocation) -> None:
        reply, done = Reply(link.sendall, given.began), Event()
        self._watched.put((reply, link, done))
        gc.disable()  # garbage can wait until the host has its answer
        try:
            reply.guarding(lambda: self._handle(reply, given))
            os.chdir("/")  # or it would keep a disk from being unmounted
            link.sendall(FINISHED)
        finally:
            done.set()
            gc.enable()
        if settings.load().values["daemon"] == "off":
            _end_the_daemon()

    def _handle(self, reply: Reply, given: Invocation) -> None:
        if given.environment != self._environment:
            os.environ.clear()
            pairs = (pair.partition(b"=") for pair in given.environment)
            os.environb.update({name: value for name, _, value in pairs if name})
            os.environ["APIARY_HOME"] = self._home  # which the client may have had as a flag
            time.tzset()
            self._environment = given.environment
        os.umask(given.umask)
        os.chdir(given.directory)
        try:
            handler.handle(reply, given.arguments, given.payload, given.parent, self._open)
        except BaseException:
            self._close()  # one that was opened while it was read-only would stay so
            raise

    def _open(self) -> Store:
        self._store = self._store or handler.open_store()
        return self._store

    def _close(self) -> None:
        if self._store:
            self._store.close()
        self._store = None

    def _watch(self) -> None:
        while True:
            reply, link, done = self._watched.get()
            if not done.wait(reply.deadline - time.monotonic()):
                reply.give_up_in_time()
                with suppress(OSError):
                    link.sendall(FINISHED)
                os._exit(0)


def _request_on(link: socket.socket) -> Invocation | None:
    link.settimeout(DEADLINE)
    link.sendall(b"%10d" % os.getpid())
    return invocation.parse(b"".join(iter(lambda: link.recv(1 << 16), b"")))


def _rights_of(pid: int) -> object:
    if sys.platform != "linux":
        return None
    with open(f"/proc/{pid}/status", "rb", buffering=0) as status:
        rights = _RIGHTS.findall(status.read())
    spaces = [os.readlink(f"/proc/{pid}/ns/{kind}") for kind in ("mnt", "net", "pid", "user")]
    return rights, spaces, resource.prlimit(pid, resource.RLIMIT_FSIZE)


def _end_the_daemon() -> None:
    if os.getppid() == os.getpgrp():  # or it has ended already
        os.kill(os.getppid(), signal.SIGTERM)
