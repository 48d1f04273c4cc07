"""Agents' names."""

import os

from apiary_hooks import home
from apiary_hooks.errors import InputError, RefusedError

PERSON = "HUMAN"
SCRIPT = "SCRIPT"
EVERYONE = "ALL"
MAX_LENGTH = 32

_RESERVED = (PERSON, SCRIPT, EVERYONE, "APIARY", "PERSON", "USER")


def pool() -> list[str]:
    with open(home.data("assets", "names.txt"), encoding="utf-8") as stream:
        return [name for line in stream if not line.startswith("#") for name in line.split()]


def check(text: str) -> str:
    """A name as someone typed it, in the form that is stored."""
    name = text.strip().removeprefix("@").upper()
    plain = name.replace("-", "").replace("_", "")
    if not (plain.isascii() and plain.isalnum() and name[0].isalpha() and len(name) <= MAX_LENGTH):
        raise InputError(
            f"{text!r:.40} is not a name. Use up to {MAX_LENGTH} letters, digits, dashes and "
            "underscores, starting with a letter."
        )
    return name


def for_an_agent(text: str) -> str:
    """Refuses a name that a reader would take for the person's, or for apiary's own."""
    if (name := check(text)).rstrip("0123456789-_") in _RESERVED:
        raise RefusedError(f"No agent can be called {name}. Choose another name.")
    return name


def from_environment() -> str | None:
    return for_an_agent(given) if (given := os.environ.get("APIARY_AGENT")) else None
