"""The sets of tools. The process that a host talks to needs their names, and not the tools."""

from apiary_hooks.errors import InputError

SETS = ("coordination", "board", "memory", "library", "dashboard")


def named(sets: str) -> list[str]:
    asked = list(dict.fromkeys(word.strip().lower() for word in sets.split(",")))
    if unknown := [word for word in asked if word not in SETS]:
        raise InputError(f"{unknown[0]!r:.40} is not a set of tools. Use {', '.join(SETS)}.")
    return asked
