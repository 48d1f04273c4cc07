"""Going through agents' uncommitted work, hunk by hunk."""

from collections.abc import Sequence
from typing import Annotated

from typing_extensions import TypedDict

from apiary_hooks.errors import RefusedError, UsageError
from apiary_hooks.journal import causes, changes, writing
from apiary_hooks.journal.blame import Mark
from apiary_hooks.journal.hunks import FileHunks
from apiary_hooks.journal.journal import Journal
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.journal.writing import WritePlan
from apiary_hooks.text import some_paths
from apiary_hooks.verbs import authors, board, commits, rewrites
from apiary_hooks.verbs.arguments import Arg, OnlyAgent
from apiary_hooks.verbs.board import PostedCard
from apiary_hooks.verbs.commits import CommitView
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import verb
from apiary_hooks.verbs.rewrites import RewrittenFile

_QUOTED = 1500  # characters of a hunk that go with a comment

Hunks = Annotated[Sequence[str], Arg("Their ids.")]


class HunkView(TypedDict):
    id: str
    agent: str
    path: str
    line: int
    diff: str


@verb("list_hunks", route="GET /hunks", order=("agent", "path", "line"))
def listing(ctx: Context, agent: OnlyAgent = "") -> list[HunkView]:
    """List the hunks of agents' uncommitted work."""
    ctx.git_root()
    return _listing(ctx, ctx.journal(), agent)


@verb("reject_hunks", route="POST /hunks/reject", person_only="review an agent's work")
def reject(ctx: Context, agent: str, hunks: Hunks) -> Result[list[RewrittenFile]]:
    """Take hunks out of their files. `apiary undo HUMAN` brings them back."""
    ctx.git_root()
    by_path = _by_path(ctx, journal := ctx.journal(), agent, hunks)
    with ctx.store.write() as tx:
        caller, own = ctx.actor(tx), authors.answered_for(tx, ctx.agent_named(tx, agent))
        cause = authors.cause(tx, None, causes.APIARY, "apiary review")

    def plan(file: TrackedFile, _: Mark) -> WritePlan:
        return FileHunks(file, own).rejecting(by_path[file.path])

    results = writing.rewrite(journal, by_path, plan, cause, previews=False)
    if len(problems := rewrites.left_alone(results)) == len(results):
        raise RefusedError("\n".join(problems))
    rewrites.announce(journal, caller, results, "change.rejected")
    done = f"Taken out of {some_paths([x.path for x in results if not x.problem])}."
    return Result(list(map(rewrites.view, results)), "\n".join([done, *problems]), not problems)


@verb(
    "commit_hunks",
    route="POST /hunks/commit",
    person_only="review an agent's work",
    is_idempotent=False,
)
def commit(ctx: Context, agent: str, hunks: Hunks, message: str) -> Result[CommitView]:
    """Commit some of an agent's hunks, and leave the rest in the files."""
    ctx.git_root()
    by_path = _by_path(ctx, ctx.journal(), agent, hunks)
    return commits.commit(ctx, message, inferred=True, agent=agent, hunks=by_path)


@verb("comment_on_hunk", route="POST /hunks/comment", person_only="review an agent's work")
def comment(
    ctx: Context, agent: str, path: str, line: int, text: str, diff: str = ""
) -> Result[PostedCard]:
    """Tell an agent what to change in a hunk. That wakes it."""
    posted = board.say(ctx, f"On {path}:{line}: {text}", agent, body=diff[:_QUOTED])
    return Result(posted.view, f"Sent your comment on {path}:{line} to {agent}.")


def _listing(ctx: Context, journal: Journal, name: str) -> list[HunkView]:
    found: list[HunkView] = []
    with ctx.store.read() as tx:
        wanted = ctx.agent_named(tx, name).id if name else None
        every = changes.everyones(tx, journal.place.checkout_id)
        owned = {
            (x.owner.name, x.path) for x in every if x.owner.id and wanted in (None, x.owner.id)
        }
        for owner, path in sorted(owned):
            own = authors.answered_for(tx, ctx.agent_named(tx, owner))
            hunks = FileHunks(journal.file(tx, path), own)
            for part in hunks.parts:
                line, shown = max(part.spans[0].start, 1), hunks.diff(part)
                found.append(HunkView(id=part.id, agent=owner, path=path, line=line, diff=shown))
    return found


def _by_path(ctx: Context, journal: Journal, name: str, ids: Sequence[str]) -> dict[str, list[str]]:
    if not (name and ids):
        raise UsageError("No hunk is chosen. Name an agent, and accept or name at least one hunk.")
    paths = {hunk["id"]: hunk["path"] for hunk in _listing(ctx, journal, name)}
    if not paths.keys() >= set(ids):
        raise RefusedError("Nothing was done: a hunk has changed since it was shown. Review again.")
    by_path: dict[str, list[str]] = {}
    for hunk in ids:
        by_path.setdefault(paths[hunk], []).append(hunk)
    return by_path
