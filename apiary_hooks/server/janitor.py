"""Notes what lapsed and prunes what is old, while a server happens to run."""

from __future__ import annotations

import logging
from itertools import count

import anyio

from apiary_hooks import housekeeping, survey
from apiary_hooks.db.store import Store
from apiary_hooks.errors import ApiaryError
from apiary_hooks.server.site import Site

_EVERY = 5  # seconds
_PRUNES_EVERY = 720  # rounds


async def run(site: Site) -> None:
    for round_number in count():
        site.keys.unlocked()  # which drops the keys whose time is up
        try:
            await site.with_store(_sweep, prunes=round_number % _PRUNES_EVERY == 0)
        except (ApiaryError, OSError) as error:
            logging.getLogger(__name__).warning("The janitor skipped a round: %s", error)
        await anyio.sleep(_EVERY)


def _sweep(store: Store, *, prunes: bool) -> None:
    survey.take_census(store)
    housekeeping.note_lapses(store)
    if prunes:
        housekeeping.prune(store)
