"""The webhooks that the person has added."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction, new_id
from apiary_hooks.errors import InputError, NotFoundError, RefusedError
from apiary_hooks.formats.records import build

FORMATS = ("json", "slack", "discord")
TOPICS = ("questions", "conflicts", "proposals")
MAX_WEBHOOKS, MAX_URL = 20, 2000

_PREFIX = "hook_"
_FORMAT_OF_HOST = {
    "hooks.slack.com": "slack",
    "discord.com": "discord",
    "discordapp.com": "discord",
}


@dataclass
class Webhook:
    id: str
    project_id: str | None  # None: every project
    url: str
    format: str
    topics: list[str]
    told_seq: int
    outcome: str | None


def add(
    tx: Transaction, url: str, form: str | None, topics: Sequence[str], project_id: str | None
) -> Webhook:
    """It hears of what happens from now on."""
    host = _checked_host(url := url.strip())
    known = everywhere(tx)
    if twin := next((x for x in known if (x.url, x.project_id) == (url, project_id)), None):
        raise RefusedError(f"{twin.id} has that address already. To change it, remove it first.")
    if len(known) >= MAX_WEBHOOKS:
        raise RefusedError(f"There are {MAX_WEBHOOKS} webhooks already. Remove one first.")
    hook_id = new_id(_PREFIX)[: len(_PREFIX) + 8]
    tx.run(
        "webhooks.add",
        id=hook_id,
        project_id=project_id,
        url=url,
        format=form or _FORMAT_OF_HOST.get(host, FORMATS[0]),
        topics=json.dumps([topic for topic in TOPICS if topic in topics]),
        told_seq=log.newest(tx),
    )
    return get(tx, hook_id)


def everywhere(tx: Transaction) -> list[Webhook]:
    return [build(Webhook, x, topics=json.loads(x["topics"])) for x in tx.all("webhooks.all")]


def get(tx: Transaction, typed: str) -> Webhook:
    for hook in everywhere(tx):
        if typed.strip() == hook.url or hook.id == _PREFIX + typed.strip().lower().removeprefix(
            _PREFIX
        ):
            return hook
    raise NotFoundError("No webhook has that id or address. See `apiary notify list`.")


def shown(hook: Webhook) -> str:
    """The rest of the address is its secret."""
    parts = urlsplit(hook.url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/…"


def _checked_host(url: str) -> str:
    import httpx

    try:
        parsed = httpx.URL(url)
        is_plain = url.isprintable() and " " not in url and len(url) <= MAX_URL
        if (
            is_plain
            and parsed.scheme in ("http", "https")
            and parsed.host
            and (parsed.port or 0) < 65536
        ):
            return parsed.host
    except (httpx.InvalidURL, ValueError):
        pass
    raise InputError(
        f"That is no webhook's address. Give up to {MAX_URL:,} characters, from https://."
    )
