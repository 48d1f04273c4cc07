"""Which hub a project uses, if any. Every hook asks this, so with no hub it costs one `stat`."""

import json
import os
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from apiary_hooks import home
from apiary_hooks.errors import ConfigError
from apiary_hooks.journal.snapshots import digest
from apiary_hooks.workspace.checkout import Checkout

MODES = ("auto", "local", "remote")
SKIPPED_FOR = 10  # seconds after a failure, in which hooks do not try the hub


@dataclass
class Link:
    """How this machine reaches a hub."""

    url: str
    token: str
    machine: str  # kept from when it was made, since a laptop's name changes with the network
    ca_file: str | None = None


def mode() -> str:
    if (given := os.environ.get("APIARY_MODE", "").strip().lower() or "auto") not in MODES:
        raise ConfigError(f"APIARY_MODE cannot be {given!r:.40}. Use one of {', '.join(MODES)}.")
    return given


def are_possible() -> bool:
    is_set_up = os.environ.get("APIARY_URL") or os.path.isdir(home.path("hubs"))
    return mode() == "remote" or (mode() == "auto" and bool(is_set_up))


def is_in_question() -> bool:
    """Whether an answer could come from either store, and so has to say which."""
    return bool(os.environ.get("APIARY_MODE")) or are_possible()


def find(checkout: Checkout) -> Link | None:
    if not are_possible():
        return None
    link = saved(checkout)
    url = os.environ.get("APIARY_URL")
    if url and not (link and link.url == check_url(url)):  # a saved token goes to no other hub
        link = new(url, "")
    if link:
        link.token = os.environ.get("APIARY_TOKEN", "").strip() or link.token
    elif mode() == "remote":
        raise ConfigError(
            "APIARY_MODE is remote, and this project has no hub. Run `apiary connect URL`."
        )
    return link


def new(url: str, token: str, ca_file: str | None = None) -> Link:
    import socket

    return Link(url=check_url(url), token=token, machine=socket.gethostname(), ca_file=ca_file)


def saved(checkout: Checkout) -> Link | None:
    former = _former_identities(checkout)
    for identity in checkout.shared_identities:
        if link := _saved_for([identity]):
            if identity not in former:  # and no other, or a private remote would come to lead here
                _note_identities(checkout, [identity])
            return link
    # A branch may lack the project file.
    return _saved_for(former) if checkout.identities[0] in former else None


def left_behind(checkout: Checkout) -> list[str]:
    """What the person must be told of a clone that has become another project, with no hub."""
    former = _former_identities(checkout) if are_possible() else []
    if not former or find(checkout) or not (link := _saved_for(former)):
        return []
    return [
        f"This clone used the hub {link.url} as {former[0]}. Its remote or project file has "
        "changed, so it now works alone. Change that back, or run `apiary connect` with the "
        "address to join as a new project, or `apiary disconnect`."
    ]


def save(checkout: Checkout, link: Link) -> None:
    home.publish(_file(checkout.identities[0]), json.dumps(vars(link)).encode())
    _note_identities(checkout, checkout.shared_identities)


def remove(checkout: Checkout) -> None:
    former = _former_identities(checkout)
    for identity in checkout.shared_identities + (
        former if checkout.identities[0] in former else []
    ):
        home.discard(_file(identity))
    home.discard(_clone_file(checkout))


def check_url(typed: str) -> str:
    try:
        parts = urlsplit(typed.strip())
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_web = False
    if not is_web or parts.query or parts.fragment or "@" in parts.netloc:
        raise ConfigError("A hub's address is written https://HOST or https://HOST:PORT. Check it.")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def note_failure(link: Link) -> None:
    home.publish(_failure_file(link), b"")


def note_success(link: Link) -> None:
    home.discard(_failure_file(link))


def has_just_failed(link: Link) -> bool:
    try:
        return abs(time.time() - os.path.getmtime(_failure_file(link))) < SKIPPED_FOR
    except OSError:
        return False


def _saved_for(identities: list[str]) -> Link | None:
    for identity in identities:
        try:
            with open(_file(identity), "rb") as stream:
                fields = json.loads(stream.read())
            return Link(**{name: fields[name] for name in ("url", "token", "machine", "ca_file")})
        except FileNotFoundError:
            continue
        except (KeyError, OSError, TypeError, ValueError) as error:
            raise ConfigError(
                f"{_file(identity)} cannot be read ({error}). Run `apiary connect URL` again."
            ) from error
    return None


def _former_identities(checkout: Checkout) -> list[str]:
    """Those that this clone had when it was connected, or the one that last led it to a hub."""
    try:
        with open(_clone_file(checkout), "rb") as stream:
            return list(json.loads(stream.read()))
    except (OSError, ValueError):
        return []


def _note_identities(checkout: Checkout, identities: list[str]) -> None:
    try:
        home.publish(_clone_file(checkout), json.dumps(identities).encode())
    except OSError:
        return  # a sandbox may read the home and not write to it


def _clone_file(checkout: Checkout) -> str:
    return _file(f"clone {checkout.repository or checkout.identities[-1]}")


def _file(identity: str) -> str:
    return home.path("hubs", f"{digest(identity.encode())}.json")


def _failure_file(link: Link) -> str:
    return home.path("outages", home.file_name(link.url)[-200:])
