"""What a patch of the `*** Begin Patch` kind does to which files."""

from itertools import pairwise

from apiary_hooks.guard.effects import Effects

_HEADERS = ("*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:")


def effects_of(patch: str) -> Effects:
    effects = Effects()
    sections: list[tuple[str, str, list[str]]] = []
    in_update = False
    for raw in patch.split("\n"):
        # The hosts forgive indentation, except in an update, where a space marks a context line.
        line = raw.rstrip() if in_update else raw.strip()
        header, _, path = line.partition(":")
        if line.startswith(_HEADERS) and (path := path.strip()):
            in_update = header in ("*** Update File", "*** Move to")
            kinds = {"*** Update File": effects.edits, "*** Delete File": effects.removes}
            kinds.get(header, effects.overwrites).append(path)
            sections.append((header, path, []))
        elif sections and not line.startswith("*** "):
            sections[-1][2].append(raw.removesuffix("\r"))
    for (header, path, body), (following, _, _) in pairwise([*sections, ("", "", [])]):
        if header == "*** Add File":
            added = (f"{line[1:]}\n" for line in body if line.startswith("+"))
            effects.intents[path] = ("content", "".join(added))
        elif header == "*** Update File" and following != "*** Move to" and any(body):
            effects.intents[path] = ("patch", _hunks(body))
    return effects


def _hunks(body: list[str]) -> list[tuple[str, list[str], list[str]]]:
    """Each with its heading, and its lines before and after."""
    hunks: list[tuple[str, list[str], list[str]]] = []
    for line in "\n".join(body).rstrip("\n").split("\n"):
        if line.startswith("@@") or not hunks:
            hunks.append((line[2:].removeprefix(" ") if line.startswith("@@") else "", [], []))
        if not line.startswith("@@"):
            _, old, new = hunks[-1]
            old += [] if line.startswith("+") else [line[1:]]
            new += [] if line.startswith("-") else [line[1:]]
    return hunks
