"""Sends one message to a hub, and tells a failed connection from every other failure."""

from __future__ import annotations

import ssl
from collections.abc import Iterator
from concurrent.futures import Future
from threading import Thread
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from apiary_hooks import __version__
from apiary_hooks.errors import (
    ConfigError,
    ForbiddenError,
    HubError,
    InputError,
    NotFoundError,
    RefusedError,
    UnreachableError,
)
from apiary_hooks.hub.links import Link
from apiary_hooks.hub.messages import PROTOCOL, PROTOCOL_HEADER, VERSION_HEADER, HubAnswer
from apiary_hooks.text import is_one_word, one_line

if TYPE_CHECKING:
    import httpx


LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})

_CONNECT_WITHIN, _QUIET_AT_MOST = 4, 120  # seconds
_ERRORS = {400: InputError, 403: ForbiddenError, 404: NotFoundError, 409: RefusedError}


class UnansweredError(HubError):
    """The request was sent, and may or may not have been applied."""

    timed_out = False
    may_have_spare = False  # a proxy gave up on one hub, and will send the next request to another


def post(link: Link, path: str, body: bytes, timeout: float) -> HubAnswer:
    import httpx

    if not (link.token and is_one_word(link.token)):
        raise ForbiddenError(
            f"There is no well-formed token for the hub {link.url}. Run `apiary connect "
            f"{link.url}`, or set APIARY_TOKEN."
        )
    outcome: Future[httpx.Response] = Future()

    def send() -> None:
        try:
            outcome.set_result(_send(link, path, body, timeout))
        except Exception as error:  # noqa: BLE001
            outcome.set_exception(error)

    # On a thread, since httpx's timeouts bound neither a name's look-up nor a trickling answer.
    Thread(target=send, daemon=True).start()
    try:
        return _read(link, outcome.result(timeout))
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        raise UnreachableError(f"The hub {link.url} cannot be reached ({error}).") from error
    except httpx.InvalidURL as error:
        raise ConfigError(f"{link.url} is no usable address ({error}). Check it.") from error
    except (httpx.HTTPError, TimeoutError) as error:
        failure = _unanswered(link, str(error) or "timed out")
        failure.timed_out = isinstance(error, httpx.TimeoutException | TimeoutError)
        raise failure from error


def stream(link: Link, path: str) -> Iterator[str]:
    """The lines of an answer that goes on and on."""
    import httpx

    waits = httpx.Timeout(_QUIET_AT_MOST, connect=_CONNECT_WITHIN)
    try:
        with (
            _client(link) as client,
            client.stream("GET", link.url + path, timeout=waits) as answer,
        ):
            yield from answer.iter_lines()
    except httpx.HTTPError as error:
        raise UnreachableError(f"The hub {link.url} cannot be reached ({error}).") from error


def is_loopback(link: Link) -> bool:
    return urlsplit(link.url).hostname in LOOPBACK


def _unanswered(link: Link, cause: str) -> UnansweredError:
    return UnansweredError(
        f"The hub {link.url} did not answer ({cause}), and may or may not have acted. Look before "
        "you repeat a write."
    )


def _send(link: Link, path: str, body: bytes, timeout: float) -> httpx.Response:
    import httpx

    with _client(link) as client:
        waits = httpx.Timeout(timeout, connect=min(timeout / 2, _CONNECT_WITHIN))
        return client.post(link.url + path, content=body, timeout=waits)


def _client(link: Link) -> httpx.Client:
    import httpx

    headers = {
        "Authorization": f"Bearer {link.token}",
        "Content-Type": "application/json",
        PROTOCOL_HEADER: str(PROTOCOL),
        VERSION_HEADER: __version__,
    }
    try:
        return httpx.Client(verify=_trust(link), trust_env=not is_loopback(link), headers=headers)
    except (ImportError, ValueError, httpx.InvalidURL) as error:
        raise UnreachableError(
            f"The hub {link.url} cannot be reached ({error}). Check the proxy variables."
        ) from error


def _trust(link: Link) -> ssl.SSLContext:
    if link.url.startswith("http:"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # unused, so no authorities are loaded
    try:
        return ssl.create_default_context(cafile=link.ca_file)
    except OSError as error:
        raise ConfigError(f"{link.ca_file} cannot be used ({error}). Give a PEM file.") from error


def _read(link: Link, response: httpx.Response) -> HubAnswer:
    status, hub = response.status_code, f"The hub {link.url}"
    try:
        fields = dict(response.json())
    except (TypeError, ValueError):
        fields = {}
    if status == 401:
        raise ForbiddenError(
            f"{hub} refused the token: it is unknown, expired or revoked. Get a new one, and run "
            f"`apiary connect {link.url}` or correct APIARY_TOKEN."
        )
    if PROTOCOL_HEADER not in response.headers and status in (200, 404, 405):
        raise HubError(f"{hub} is no hub, or too old to be one. Check the address, or upgrade it.")
    if PROTOCOL_HEADER not in response.headers and status in (502, 504):
        failure = _unanswered(link, f"its proxy says {status}")
        failure.may_have_spare = status == 504
        raise failure
    if status == 200 and fields:
        return HubAnswer(**fields)  # type: ignore[typeddict-item]
    unsaid = f"It answered with status {status}. Check the address, and any proxy on the way."
    said = one_line(str(fields.get("error", unsaid)), 4000)
    raise _ERRORS[status](said) if status in _ERRORS else HubError(f"{hub} failed. {said}")
