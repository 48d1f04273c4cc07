"""Uncommitted work: whose it is, by file and by line, and taking it over."""

import os
from collections.abc import Collection
from typing import Annotated, NotRequired

from typing_extensions import TypedDict

from apiary_hooks.db import log
from apiary_hooks.errors import InputError, UsageError
from apiary_hooks.journal import changes, contents, diff_text, wording
from apiary_hooks.journal.blame import REMOVED, Line, Mark
from apiary_hooks.journal.changes import Change
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.team import notices
from apiary_hooks.text import some_paths
from apiary_hooks.verbs import authors, paging, rewrites
from apiary_hooks.verbs.arguments import Arg, OnlyAgent, Paths
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import verb
from apiary_hooks.verbs.paging import DEFAULT_PAGE, Cursor, Limit, Page
from apiary_hooks.verbs.views import (
    View,
)
from apiary_hooks.workspace.status import StatusEntry


class ChangeView(TypedDict):
    path: str
    status: str
    agents: list[str]
    inferred: list[str]
    ended: list[str]
    diff: NotRequired[str]


class LineView(TypedDict):
    line: int | None
    change: str
    text: str
    agent: str
    turn: int | None
    inferred: bool
    version: int


@verb("list_changes", route="GET /changes")
def page(
    ctx: Context,
    agent: OnlyAgent = "",
    diff: bool = False,
    cursor: Cursor = "",
    limit: Limit = DEFAULT_PAGE,
) -> Page[ChangeView]:
    """List what is uncommitted in a checkout, and whose it is, by path."""
    found = paging.paged(listing(ctx, agent), lambda x: [x["path"]], cursor, limit)
    if diff:  # which is worked out for this page alone
        found["items"] = listing(ctx, agent, diff, only={x["path"] for x in found["items"]})
    return found


@verb("changes.list")
def listing(
    ctx: Context,
    agent: OnlyAgent = "",
    diff: Annotated[bool, Arg("Show what each owner changed.")] = False,
    *,
    only: Collection[str] | None = None,
) -> list[ChangeView]:
    """Show this checkout's uncommitted changes, and whose each is."""
    journal = ctx.journal()
    dirty = journal.status.dirty
    with ctx.store.read() as tx:
        wanted = authors.ids_of(ctx, tx, agent)
        by_path: dict[str, list[Change]] = {} if agent else {path: [] for path in dirty}
        for change in changes.everyones(tx, ctx.place.checkout_id):
            if wanted is None or change.authors & wanted:
                by_path.setdefault(change.path, []).append(change)
        paths = sorted(path for path in by_path if only is None or path in only)
        found = [_view(path, dirty.get(path), by_path[path]) for path in paths]
        for view in found if diff and ctx.checkout.is_present else ():
            view["diff"] = _by_owner(journal.file(tx, view["path"]), by_path[view["path"]])
    return found


@verb("changes.blame")
def blame(ctx: Context, path: Annotated[str, Arg(metavar="PATH")]) -> list[LineView]:
    """Show who wrote each uncommitted line of a file, and in which turn."""
    ctx.git_root()
    journal, (target,) = ctx.journal(), ctx.own_targets([path])
    with ctx.store.read() as tx:
        known = (row["path"] for row in tx.all("changes.all", checkout_id=ctx.place.checkout_id))
        found = next((x for x in known if rewrites.logged(x) == target.path), None)
        if not (found or os.path.isfile(os.path.join(journal.root, target.path))):
            raise InputError(f"{path} is no file in this checkout. See `apiary changes`.")
        file = journal.file(tx, found).blame if found else None
        writers = {x.author: changes.name_of(tx, x.author) for x in (file.marks if file else ())}
    rows, number = [], 0
    for line in file.lines if file else ():
        is_numbered = line.sign != REMOVED and contents.is_text(line.text)
        number += is_numbered
        if line.mark and not _goes_without_saying(line, file.lines if file else []):
            rows.append(_line_view(line, line.mark, number if is_numbered else None, writers))
    shared = (Line(b"\0file ", "+", mark) for mark in (file.sharers if file else ()))
    return rows + [_line_view(line, line.mark, None, writers) for line in shared if line.mark]


@verb("changes.adopt")
def adopt(ctx: Context, paths: Paths = (), agent: OnlyAgent = "") -> Result[list[View]]:
    """Take over another agent's uncommitted changes."""
    if not (paths or agent):
        raise UsageError("Nothing was adopted. Give paths, or the agent whose changes you want.")
    ctx.git_root()
    journal, wanted = ctx.journal(), ctx.selector(paths)
    with ctx.store.read() as tx:
        former = authors.ids_of(ctx, tx, agent)
        found = changes.everyones(tx, ctx.place.checkout_id)
    taken = [x for x in found if wanted(x.path) and (former is None or x.authors & former)]
    if not (adopted := sorted({change.path for change in taken})):
        raise InputError("There is no such uncommitted change. See `apiary changes`.")
    journal.look(adopted, force=True)  # in case their snapshots are gone
    with ctx.store.write() as tx:
        author = authors.of_caller(caller := ctx.holder(tx))
        heir = author.id if author else None

        def handed_over(mark: Mark) -> Mark:
            if mark.author == heir:
                return mark._replace(is_inferred=False)
            return Mark(mark.step, heir) if former is None or mark.author in former else mark

        for path in adopted:
            journal.file(tx, path).remark(handed_over)
            log.append(
                tx,
                "change.adopted",
                ctx.project_id,
                caller.id,
                detail=rewrites.logged(path),
            )
        for owner in {change.owner.id for change in taken} - {caller.id, ""}:
            theirs = [change.path for change in taken if change.owner.id == owner]
            topic = f"adopted {rewrites.logged(theirs[0])}"
            notices.add(tx, owner, topic, wording.adopted(caller.name, theirs))
    text = f"{caller.name} now answers for {some_paths(adopted)}."
    return Result([{"path": path} for path in adopted], text)


def _view(path: str, entry: StatusEntry | None, found: list[Change]) -> ChangeView:
    return {
        "path": path,
        "status": entry.code.replace(".", " ") if entry else "",
        "agents": [change.owner.name for change in found],
        "inferred": [change.owner.name for change in found if change.grade == "inferred"],
        "ended": [change.owner.name for change in found if change.owner.status == "ended"],
    }


def _by_owner(file: TrackedFile, found: list[Change]) -> str:
    """What a commit by each would hold."""
    parts = []
    for change in found:
        own = {mark for mark in file.blame.marks if mark.author in change.authors}
        text = (
            file.blame.text if file.blame.sharers else file.blame.committing(own.__contains__).base
        )
        parts.append(
            f"By {change.owner.name}:\n{diff_text.of_lines(file.path, file.blame.base, text)}"
        )
    return "\n".join(parts) or f"{file.path}: it differs only in the index, or in its line ends"


def _goes_without_saying(line: Line, lines: list[Line]) -> bool:
    """The mode of a file that is new or deleted, and what a whole file held before."""
    if contents.is_mode(line.text):
        return len(lines) > 1 and (
            line.sign == REMOVED or not contents.is_mode(lines[0].text) or line is lines[0]
        )
    return contents.is_whole_file(line.text) and line.sign == REMOVED and line is not lines[-1]


def _line_view(
    line: Line, mark: Mark, number: int | None, writers: dict[str | None, str]
) -> LineView:
    text = line.text.rstrip(b"\r\n").decode(errors="replace")
    if not contents.is_text(line.text):
        text = f"({text[1:]})" if contents.is_mode(line.text) else "(the whole file)"
    return {
        "line": number,
        "change": "removed" if line.sign == REMOVED else "added",
        "text": text,
        "agent": writers[mark.author],
        "turn": mark.turn if mark.author else None,
        "inferred": mark.is_inferred,
        "version": mark.step,
    }
