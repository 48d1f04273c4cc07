"""Follows each hub's stream of events, so that the waker asks a hub only when that may matter."""

import json
import time
from contextlib import suppress
from threading import Event, Thread

from apiary_hooks.errors import ApiaryError
from apiary_hooks.hub import client, links
from apiary_hooks.hub.links import Link
from apiary_hooks.workspace.checkout import Checkout

_TELLING = ("card.", "task.", "turn.ended", "agent.ended", "lease.released", "lease.forced")
_AGAIN_AFTER = 5  # seconds


class Hubs:
    def __init__(self) -> None:
        self._followed: set[tuple[str, str]] = set()
        self._news = Event()

    def follow(self, checkout: Checkout) -> Link | None:
        link = links.find(checkout)
        if link and (link.url, link.token) not in self._followed:
            self._followed.add((link.url, link.token))
            Thread(target=self._listen, args=[link], daemon=True).start()
        return link

    def have_news(self) -> bool:
        if has_news := self._news.is_set():
            self._news.clear()
        return has_news

    def _listen(self, link: Link) -> None:
        """Until the stream breaks. The waker's next round then follows it again."""
        with suppress(ApiaryError, ValueError):
            for line in client.stream(link, "/api/stream"):
                is_new = line.startswith("retry:")  # something may have happened just before
                is_event = line.startswith("data: ")
                if is_new or (
                    is_event and json.loads(line[6:]).get("kind", "").startswith(_TELLING)
                ):
                    self._news.set()
        time.sleep(_AGAIN_AFTER)
        self._followed.discard((link.url, link.token))
