"""Explains what a prompt would bring to an agent's mind."""

from typing import Annotated

from typing_extensions import TypedDict

from apiary_hooks.knowledge.memory import entries, index, matching
from apiary_hooks.knowledge.memory.index import MemoryIndex
from apiary_hooks.knowledge.search import model_files
from apiary_hooks.text import counted, one_line
from apiary_hooks.verbs import recall
from apiary_hooks.verbs.arguments import Arg
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import verb

_SHOWN, _PENDING_SHOWN = 10, 3
_NO_MODEL = "Only words were compared. After `apiary library dense`, meaning is too."
_ONCE = "An agent is told none that its context holds already."


class Reason(TypedDict):
    id: str
    text: str
    recalled: bool
    strength: float  # 1 is enough
    shared_words: list[str]
    reason: str


@verb("explain_recall", route="GET /memories/why")
def why(
    ctx: Context, prompt: Annotated[str, Arg(metavar="PROMPT", stdin_limit=recall.MAX_QUERY)]
) -> Result[list[Reason]]:
    """Show which memories a prompt would bring, and why not the rest."""
    has_model = model_files.is_usable()
    judged = matching.judge(MemoryIndex(ctx.store, ctx.project_id), prompt, by_meaning=has_model)
    chosen = matching.chosen(judged)
    reasons = [
        Reason(
            id=each.memory.id,
            text=each.memory.text,
            recalled=each in chosen,
            strength=round(max(each.strength, 0), 2),
            shared_words=each.shared,
            reason=_reason(each, is_chosen=each in chosen),
        )
        for each in judged[:_SHOWN]
    ]
    with ctx.store.read() as tx:
        unlisted = entries.count(tx, ctx.project_id, "confirmed") - len(reasons)
    rest = f"No telling word links it to {counted(unlisted, 'more memory', 'more memories')}."
    reasons += _pending(ctx, prompt)
    lines = [
        "" if chosen else "This prompt brings no memory.",
        *map(_described, reasons),
        rest if unlisted and not judged[_SHOWN:] else "",
        _ONCE if chosen else "" if has_model else _NO_MODEL,
    ]
    return Result(reasons, "\n".join(filter(None, lines)))


def _reason(judged: matching.Judged, *, is_chosen: bool) -> str:
    shares = f"shares {', '.join(judged.shared)}" if judged.shared else "shares no word"
    if is_chosen:
        return f"It {shares}{', and is near in meaning' if judged.nearness else ''}."
    if judged.strength >= 1:
        return f"It {shares}, but others match more strongly."
    return f"It {shares}: {max(judged.strength, 0):.0%} of what is needed."


def _pending(ctx: Context, prompt: str) -> list[Reason]:
    waiting = [x for x in recall.in_states(ctx, ["pending"]) if not x.sealed]
    reason = "It is only a proposal, until the person approves it."
    return [
        Reason(id=x.id, text=x.text, recalled=False, strength=0, shared_words=[], reason=reason)
        for x, _ in (index.rank(waiting, prompt, _PENDING_SHOWN) if waiting else [])
    ]


def _described(each: Reason) -> str:
    verdict = "Brings" if each["recalled"] else "Not   "
    return f"{verdict} {each['id']}  {one_line(each['text'], 200)}\n       {each['reason']}"
