"""An agent's turns: what each changed, and taking them back."""

from collections.abc import Sequence
from typing import Annotated, Any

from typing_extensions import TypedDict

from apiary_hooks.errors import RefusedError
from apiary_hooks.journal import diff_text, undoing
from apiary_hooks.journal.contents import Contents
from apiary_hooks.verbs import authors, views
from apiary_hooks.verbs.arguments import Arg
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import verb
from apiary_hooks.verbs.undo import Undoing, UndoView

Count = Annotated[int, Arg("How many turns.", between=(1, 10_000))]


class FileDiff(TypedDict):
    path: str
    diff: str


class TurnView(TypedDict):
    number: int
    at: str | None
    files: list[FileDiff]
    commits: list[str]


class Turns(TypedDict):
    items: list[TurnView]
    total: int


@verb("get_turns", route="GET /agents/{agent}/turns")
def latest(ctx: Context, agent: str, count: Count = 10) -> Turns:
    """List an agent's turns that changed files and are not undone, newest first."""
    ctx.git_root()
    with ctx.store.read() as tx:
        found = list(undoing.turns_of(tx, authors.named(ctx, tx, agent), ctx.project_id))
    items = [
        TurnView(
            number=turn.number,
            at=views.iso_or_none(max((step["created_at"] for step in turn.steps), default=None)),
            files=_diffs(turn.steps),
            commits=turn.commits,
        )
        for turn in found[:count]
    ]
    return {"items": items, "total": len(found)}


@verb("undo", route="POST /undo", is_idempotent=False)
def undo(
    ctx: Context,
    agent: Annotated[str, Arg("Whose turns: an agent's, or HUMAN's.")],
    turns: Count = 1,
    numbers: Annotated[Sequence[int], Arg("Refuse unless the turns are these.")] = (),
    dry_run: Annotated[bool, Arg("Show what would change, and change nothing.")] = False,
) -> Result[UndoView]:
    """Take back an author's last turns, and spare everyone else's lines."""
    job = Undoing(ctx, agent, turns)
    if numbers and list(numbers) != job.numbers:
        raise RefusedError(f"Nothing was undone: {agent} has changed files since then. Look again.")
    return job.preview(with_diff=True) if dry_run else job.carry_out()


def _diffs(steps: Sequence[Any]) -> list[FileDiff]:
    """A file's steps are shown as one, unless someone else's came between them."""
    spans: list[list[str]] = []
    for step in sorted(steps, key=lambda step: (step["path"], step["seq"])):
        if spans and spans[-1][::2] == [step["path"], step["before_state"]]:
            spans[-1][2] = step["after_state"]
        else:
            spans.append([step["path"], step["before_state"], step["after_state"]])
    contents = Contents()
    return [
        FileDiff(path=x, diff=diff_text.between(x, contents, old, new)) for x, old, new in spans
    ]
