"""Writes a message in a webhook's format, and delivers it."""

import html
import re
from collections.abc import Sequence
from typing import Any

import anyio
import httpx

from apiary_hooks import __version__
from apiary_hooks.notify.webhooks import Webhook
from apiary_hooks.text import one_line
from apiary_hooks.verbs.views import View

DELIVERED = "delivered"
UNABLE = "failed: check the server's proxy variables and SSL_CERT_FILE"
PAUSES = (1, 4, 16)  # seconds before each retry

_TIMEOUT = 10
_LONGEST_PAUSE = 60
_MESSAGE = 1900  # characters; Discord takes 2,000
_NO_EMBEDS = 4


async def deliver(hook: Webhook, items: list[View], pauses: Sequence[float] = PAUSES) -> str:
    """DELIVERED, or what went wrong at the last try."""
    body = _body(hook.format, items)
    # The same on each try, so that a receiver can tell a repeat.
    headers = {
        "User-Agent": f"apiary/{__version__}",
        "Apiary-Delivery": f"{hook.id}-{items[-1]['seq']}",
    }
    try:
        client = httpx.AsyncClient(headers=headers, timeout=None)
    except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
        return f"{UNABLE} ({one_line(str(error), 200)})"
    async with client:
        outcome, asked_pause = await _post(client, hook.url, body)
        for pause in pauses:
            if asked_pause is None:
                break
            await anyio.sleep(max(pause, asked_pause))
            outcome, asked_pause = await _post(client, hook.url, body)
    return outcome


async def _post(
    client: httpx.AsyncClient, url: str, body: dict[str, Any]
) -> tuple[str, int | None]:
    """The outcome, and the least pause before another try, or None if one would not help."""
    try:
        with anyio.fail_after(_TIMEOUT):
            async with client.stream("POST", url, json=body) as answer:  # its body may be endless
                pass
    except TimeoutError:
        return f"failed: no answer in {_TIMEOUT} s", 0
    except httpx.HTTPError as error:
        return f"failed: {one_line(str(error) or type(error).__name__, 200)}", 0
    if answer.is_success:
        return DELIVERED, None
    asked = re.match(r"[0-9]{1,9}", answer.headers.get("retry-after", ""))
    may_pass = answer.is_server_error or answer.status_code in (408, 429)
    pause = min(int(asked[0]), _LONGEST_PAUSE) if asked else 0
    return f"failed: it answered {answer.status_code}", pause if may_pass else None


def _body(form: str, items: list[View]) -> dict[str, Any]:
    lines = [f"{one_line(x['project_name'] or 'All projects', 60)}: {x['text']}" for x in items]
    # An agent's words must not call on a whole channel, or pass for a link.
    if form == "slack":
        text = _fitted([html.escape(line, quote=False) for line in lines])
        return {"text": text, "mrkdwn": False, "unfurl_links": False}
    if form == "discord":
        text = _fitted([re.sub(r"([\\*_~`|<>\[\]#@])", r"\\\1", line) for line in lines])
        return {"content": text, "allowed_mentions": {"parse": []}, "flags": _NO_EMBEDS}
    return {"text": _fitted(lines), "events": items}


def _fitted(lines: list[str]) -> str:
    text = lines[0][:_MESSAGE]
    for shown, line in enumerate(lines[1:], start=1):
        if len(text) + len(line) >= _MESSAGE:
            return f"{text}\n…and {len(lines) - shown:,} more in `apiary dashboard`."
        text += f"\n{line}"
    return text
