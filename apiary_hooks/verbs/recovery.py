"""Restoring lost work or a whole version, dismissing a loss, and discarding one's own changes."""

from collections.abc import Sequence
from typing import Annotated, Any

from typing_extensions import TypedDict

from apiary_hooks import names
from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError, NotFoundError, RefusedError, UsageError
from apiary_hooks.journal import causes, changes, discarding, removals, restoring, writing
from apiary_hooks.journal.blame import Mark
from apiary_hooks.journal.journal import Journal
from apiary_hooks.journal.removals import Removal
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.journal.writing import Planner, WritePlan, Written
from apiary_hooks.text import counted, some_paths
from apiary_hooks.verbs import authors, rewrites
from apiary_hooks.verbs.arguments import Arg, Paths
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import verb
from apiary_hooks.verbs.paging import Seq
from apiary_hooks.verbs.rewrites import RewrittenFile

_SEARCHED = 200  # of a file's removals

Losses = Annotated[list[Seq], Arg("Their ids.", at_least_one=True)]
Sources = dict[str, tuple[int | None, str | None]]  # by path: a version, and its author's name


class RestoredFile(RewrittenFile):
    version: int | None
    agent: str | None


class Dismissal(TypedDict):
    """It has nothing to show."""


@verb("restore", route="POST /changes/restore")
def restore(
    ctx: Context,
    paths: Paths = (),
    agent: Annotated[str, Arg("Only what this agent, or HUMAN, wrote.", "NAME")] = "",
    version: Annotated[int, Arg("Replace the whole file with this version.", "N")] | None = None,
    loss: Annotated[int, Arg("Only the work that this version lost.", "N")] | None = None,
    dry_run: Annotated[bool, Arg("Show what would change, and change nothing.")] = False,
) -> Result[list[RestoredFile]]:
    """Merge lost uncommitted work back into the files. What it replaces is kept first."""
    if not (paths or agent or version or loss) or (version and loss):
        raise UsageError(
            "Nothing was restored. Give paths or an agent, or else a version from the list."
        )
    if version:
        return _restore_version(ctx, paths, agent, version, previews=dry_run)
    return _restore_lost(ctx, paths, agent, loss, previews=dry_run)


@verb("restore_losses", route="POST /losses/restore")
def restore_losses(ctx: Context, losses: Losses) -> Result[list[RestoredFile]]:
    """Merge several losses back at once."""
    return _restore_lost(ctx, [], "", None, previews=False, only=losses)


def _restore_lost(
    ctx: Context,
    paths: Sequence[str],
    name: str,
    loss: int | None,
    *,
    previews: bool,
    only: Sequence[int] = (),
) -> Result[list[RestoredFile]]:
    ctx.git_root()
    journal = ctx.journal()
    with ctx.store.read() as tx:
        by_path = _lost(ctx, tx, journal, paths, name, loss, only)
        named = [x.path for x in ctx.own_targets(paths) if x.kind == "file" and not loss]
        for path in (path for path in named if path not in by_path):
            by_path |= _last_edited_away(tx, journal, path) if _is_for_the_person(name) else {}
        if not by_path:
            raise InputError(_nothing_lost(tx, journal, named))
        sources: Sources = {
            path: (lost[0].version, changes.name_of(tx, lost[0].agent_id))
            for path, lost in by_path.items()
        }

    def plan(file: TrackedFile, own: Mark) -> WritePlan:
        return restoring.lost_work(file, own, by_path[file.path])

    return _write(ctx, journal, sources, plan, "Restored", previews=previews)


def _restore_version(
    ctx: Context, paths: Sequence[str], name: str, number: int, *, previews: bool
) -> Result[list[RestoredFile]]:
    """Replace a whole file, with whatever anybody has written in it since."""
    ctx.git_root()
    journal = ctx.journal()
    with ctx.store.read() as tx:
        step = tx.one("steps.by_seq", seq=min(max(number, 0), log.END))
        is_here = step and step["checkout_id"] in (journal.place.checkout_id, *journal.former)
        writers = authors.ids_of(ctx, tx, name)
    if not (
        is_here
        and ctx.selector(paths)(step["path"])
        and step["agent_id"] in (writers or {step["agent_id"]})
    ):
        raise NotFoundError(f"There is no such version {number} here. See `apiary restore --list`.")
    sources: Sources = {step["path"]: (number, step["author"] or names.PERSON)}
    whole = WritePlan(None, [step["after_state"]])
    return _write(
        ctx, journal, sources, lambda *_: whole, "Restored", previews=previews, is_whole=True
    )


def discard(ctx: Context, paths: Sequence[str], *, previews: bool) -> Result[list[RestoredFile]]:
    ctx.git_root()
    journal, wanted = ctx.journal(), ctx.selector(paths)
    with ctx.store.write() as tx:
        own = authors.answered_for(tx, authors.of_caller(ctx.holder(tx)))
        found = changes.everyones(tx, journal.place.checkout_id)
    mine = [x.path for x in found if x.authors & own and x.grade == "observed" and wanted(x.path)]
    if not mine:
        raise InputError(
            "There is nothing to change: you have no such lines. See `apiary changes`."
        )

    def plan(file: TrackedFile, _: Mark) -> WritePlan:
        return discarding.plan(file, own)

    sources: Sources = dict.fromkeys(mine, (None, None))
    return _write(ctx, journal, sources, plan, "Discarded your change to", previews=previews)


@verb("dismiss", route="POST /changes/dismiss", person_only="dismiss a loss")
def dismiss_version(ctx: Context, version: Seq) -> Result[Dismissal]:
    """Take a lost version off the list of conflicts. For the person."""
    return dismiss(ctx, [], "", version)


@verb("dismiss_losses", route="POST /losses/dismiss", person_only="dismiss a loss")
def dismiss_losses(ctx: Context, losses: Losses) -> Result[Dismissal]:
    """Take several losses off the list at once. For the person."""
    return dismiss(ctx, [], "", None, losses)


@verb("reopen_losses", route="POST /losses/reopen", person_only="dismiss a loss")
def reopen_losses(ctx: Context, losses: Losses) -> Result[Dismissal]:
    """List dismissed losses again. For the person."""
    with ctx.store.write() as tx:
        found = sum(
            tx.changes("removals.undismiss", seq=x, project_id=ctx.project_id) for x in losses
        )
    return Result({}, f"Listed {counted(found, 'loss', 'losses')} again.")


def dismiss(
    ctx: Context, paths: Sequence[str], name: str, number: int | None, only: Sequence[int] = ()
) -> Result[Dismissal]:
    """Stop listing work as lost. Its versions can still be restored."""
    journal = ctx.journal()
    with ctx.store.write() as tx:
        by = ctx.actor(tx)
        lost = [
            x for each in _lost(ctx, tx, journal, paths, name, number, only).values() for x in each
        ]
        if not lost:
            raise NotFoundError("No such work is lost. See `apiary restore --list`.")
        if authors.is_agent(by) and {x.agent_id for x in lost} - authors.answered_for(tx, by):
            raise RefusedError(f"You can dismiss only your own losses. Add --agent {by.name}.")
        for loss in lost:
            tx.run("removals.set_status", seq=loss.seq, status=removals.DISMISSED)
            subject = str(loss.version), rewrites.logged(loss.path)
            log.append(tx, "change.dismissed", ctx.project_id, by.id, *subject)
    where = some_paths([loss.path for loss in lost])
    told = f"Dismissed {counted(len(lost), 'loss', 'losses')} in {where}."
    return Result({}, f"{told} `apiary restore --list` still has the versions.")


def _lost(
    ctx: Context,
    tx: Transaction,
    journal: Journal,
    paths: Sequence[str],
    name: str,
    version: int | None,
    only: Sequence[int],
) -> dict[str, list[Removal]]:
    """By path, newest first."""
    wanted = ctx.selector(paths)
    victims = authors.ids_of(ctx, tx, name)
    places = (journal.place.checkout_id, *journal.former)
    found = [
        loss for each in places for loss in removals.find(tx, "removals.lost", checkout_id=each)
    ]
    by_path: dict[str, list[Removal]] = {}
    for loss in sorted(found, key=lambda loss: -loss.seq):
        is_meant = (victims is None or loss.agent_id in victims) and wanted(loss.path)
        if (
            is_meant
            and (not version or version in loss.versions)
            and (not only or loss.seq in only)
        ):
            by_path.setdefault(loss.path, []).append(loss)
    return by_path


def _is_for_the_person(name: str | None) -> bool:
    return not name or names.check(name) == names.PERSON


def _last_edited_away(tx: Transaction, journal: Journal, path: str) -> dict[str, list[Removal]]:
    """Work that went without an alarm, and that whoever names its file may want back."""
    key = {"checkout_id": journal.place.checkout_id, "path": path}
    for removal in removals.find(tx, "removals.of_path", limit=_SEARCHED, **key):
        is_the_persons = removal.status == removals.REPLACED and not removal.agent_id
        if (is_the_persons or removal.status == removals.DROPPED) and not removal.returned_by:
            return {path: [removal]}
    return {}


def _nothing_lost(tx: Transaction, journal: Journal, named: list[str]) -> str:
    told = "There is nothing to change: no such work is lost."
    for path in named[:1]:
        key = {"checkout_id": journal.place.checkout_id, "path": path}
        steps: list[Any] = tx.all("steps.of_path", limit=2, **key)
        if steps[1:]:
            told += f" `apiary restore --version {steps[1]['seq']}` brings back what it held last."
    return f"{told} See `apiary restore --list`."


def _write(
    ctx: Context,
    journal: Journal,
    sources: Sources,
    planner: Planner,
    done: str,
    *,
    previews: bool,
    is_whole: bool = False,
) -> Result[list[RestoredFile]]:
    with ctx.store.write() as tx:
        author = authors.of_caller(caller := ctx.actor(tx))
        rewrites.refuse_if_held(tx, journal, caller, () if previews else sources)
        # What an agent replaces unseen is lost to its authors. The person's choice is final.
        kind = causes.OVERWRITE if is_whole and author else causes.APIARY
        cause = authors.cause(tx, author, kind, "apiary restore")
    results = writing.rewrite(journal, sources, planner, cause, previews=previews)
    problems = rewrites.left_alone(results)
    if len(problems) == len(results):
        raise RefusedError("\n".join(problems))
    if not previews:
        rewrites.announce(journal, caller, results, "change.restored")
    lines = [x.diff if previews and x.diff else _told(x, done) for x in results if not x.problem]
    rows: list[RestoredFile] = [
        {**rewrites.view(x), "version": sources[x.path][0], "agent": sources[x.path][1]}
        for x in results
    ]
    return Result(rows, "\n".join(lines + problems), ok=not problems)


def _told(result: Written, done: str) -> str:
    what = f"{result.path}, which deletes it" if result.is_deleted else result.path
    told = f"{done} {what}." if result.diff else f"{result.path} has that already."
    return f"{told} {result.note}".strip()
