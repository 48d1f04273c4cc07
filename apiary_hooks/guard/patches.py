"""The files named in a patch of the `*** Begin Patch` kind."""

from apiary_hooks.guard.effects import Effects

_HEADERS = ("*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:")


def effects_of(patch: str) -> Effects:
    effects = Effects()
    in_update = False
    for raw in patch.split("\n"):
        # The hosts forgive indentation, except in an update, where a space marks a context line.
        line = raw.rstrip() if in_update else raw.strip()
        header, _, path = line.partition(":")
        if line.startswith(_HEADERS) and (path := path.strip()):
            in_update = header in ("*** Update File", "*** Move to")
            kinds = {"*** Update File": effects.edits, "*** Delete File": effects.removes}
            kinds.get(header, effects.overwrites).append(path)
    return effects
