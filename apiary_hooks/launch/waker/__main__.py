"""Wakes idle agents that have news, and tells the person of those that wait for them."""

import os
import sys
import time
import traceback
from collections import defaultdict
from contextlib import suppress

from filelock import FileLock, Timeout

from apiary_hooks import home, settings
from apiary_hooks.db.store import Store, store_file
from apiary_hooks.errors import ApiaryError
from apiary_hooks.journal.on_disk import stat_of
from apiary_hooks.launch.waker import sessions
from apiary_hooks.launch.waker.desktop import Desktop
from apiary_hooks.launch.waker.hubs import Hubs
from apiary_hooks.launch.waker.sessions import OpenSession
from apiary_hooks.team import projects
from apiary_hooks.verbs import wakes
from apiary_hooks.verbs.context import Caller, Context
from apiary_hooks.workspace import checkout, faults, installation, processes, wakers

# In seconds.
_TICK = 0.25  # within which news is joined
_HOSTS_EVERY = 1
_ANYWAY_EVERY = 15  # a lease lapses, and a wait grows long, without any write


class Waker:
    def __init__(self) -> None:
        self._store, self._hubs, self._desktop = Store(durable=False), Hubs(), Desktop()
        self._open: list[OpenSession] = []

    def run(self) -> None:
        """Until no session is open, or apiary is upgraded."""
        written, hosts_due, anyway_due = "", 0.0, 0.0
        while True:
            now, before = time.monotonic(), written
            written = stat_of(f"{store_file()}-wal").signature
            is_due = now >= anyway_due
            if now >= hosts_due or written != before:
                known, self._open = self._open, sessions.look()
                if not self._open or installation.has_changed() or not self._store.is_current():
                    return
                hosts_due, is_due = now + _HOSTS_EVERY, is_due or self._open != known
            is_hub_due = self._hubs.have_news() or is_due
            if is_hub_due or written != before:
                self._serve_all(on_hubs=is_hub_due)
            anyway_due = now + _ANYWAY_EVERY if is_due else anyway_due
            time.sleep(_TICK)

    def _serve_all(self, *, on_hubs: bool) -> None:
        by_root = defaultdict(list)
        for session in self._open:
            by_root[session.root].append(session)
        for root, group in by_root.items():
            with suppress(ApiaryError, OSError):  # the hooks tell of a hub or a store that fails
                here = checkout.around(root)
                caller = Caller(lambda: "SCRIPT", root, here, False, lambda _: None)
                link = self._hubs.follow(here)
                if on_hubs or not link:
                    place = projects.find(self._store, here)
                    self._serve(Context(self._store, caller, place, hub=link), group)

    def _serve(self, ctx: Context, group: list[OpenSession]) -> None:
        in_force = settings.load(ctx.checkout.policy_roots).values
        is_on = in_force["wake"] == "on"
        asked = [wakes.Sleeper(x.host, x.session, x.can_wake and is_on) for x in group]
        due, needs = wakes.take(ctx, asked)
        for session in group:
            if session.session in due:
                sessions.wake(session)
        if in_force["notifications"] == "on":
            self._desktop.tell(ctx.place.project_name, needs, {x.name for x in group})


def main() -> None:
    this = processes.find(os.getpid())
    assert this
    home.make_folder(home.path("wakes"))
    with suppress(Timeout), FileLock(home.path("wakes", "waker.lock"), timeout=2, mode=0o600):
        while sessions.look():  # a hook that came while it was leaving has started no other
            home.publish(str(wakers.record()), this.token.encode())
            try:
                Waker().run()
            finally:
                wakers.record().unlink(missing_ok=True)
            if installation.has_changed():
                os.execv(sys.executable, sys.orig_argv)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:  # noqa: BLE001
        told = f"The waker stopped ({error}). The next prompt starts another."
        faults.record(faults.describe("waker", "", told, traceback.format_exc()))
