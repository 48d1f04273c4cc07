"""Gives each project a name that tells it from the others."""

from collections import Counter
from pathlib import PurePath

from apiary_hooks.db.store import Store
from apiary_hooks.verbs import projects as verbs
from apiary_hooks.verbs.views import View


def projects(store: Store) -> list[View]:
    """Namesakes get the folder that they are in and, if that is the same too, their id."""
    found: list[View] = [{**project} for project in verbs.listing(store)]
    for project in _namesakes(found):
        roots = sorted(x["root"] for x in verbs.checkouts(store, project["id"]))
        project["name"] += f" ({'/'.join(PurePath(roots[0]).parts[-2:])})" if roots else ""
    for project in _namesakes(found):
        project["name"] += f" {project['id'][:6]}"
    return found


def _namesakes(found: list[View]) -> list[View]:
    uses = Counter(project["name"].casefold() for project in found)
    return [project for project in found if uses[project["name"].casefold()] > 1]
