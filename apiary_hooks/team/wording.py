"""What agents are told about leases."""

from apiary_hooks.team.agents import Agent
from apiary_hooks.team.leases import Lease, Overlap, Wait
from apiary_hooks.text import counted, duration, inline, listing

_MAX_NAMED = 3


# A host shows this as the person's prompt, so it holds nobody's words, not even a name.
EXTENSION = (
    "apiary: a card that mentions you arrived as you were finishing. Read it with apiary's "
    "`board` tool or `apiary board`, answer if it needs that, and then end your turn."
)
QUEUED = "You are in the queue, and will be told when it is free."
NO_WAKE = "Once your turn ends, nothing can wake you for it."


def denial(agent: Agent, conflicts: list[Overlap], now: float, *, by_shell: bool) -> str:
    call = "command" if by_shell else "edit"
    return (
        f"apiary blocked this {call} deliberately; it is not a tool error, and nothing was "
        f"written. {_held(conflicts, now)} You are {agent.name}. {QUEUED} Work on other "
        f"files meanwhile (`apiary claim --wait 60 PATH` waits), or {ask_holder(conflicts)}. "
        "Do not write it in another way instead. The person can free it with "
        "`apiary release --force PATH`."
    )


def warning(conflicts: list[Overlap], now: float) -> str:
    return f"{_held(conflicts, now)} This edit may overwrite their work."


def trespassed(conflicts: list[Overlap], now: float) -> str:
    return (
        f"You wrote over another agent's lease, and they have been told. {_held(conflicts, now)} "
        f"Before you edit it again, {ask_holder(conflicts)}."
    )


def trespassed_on(writer: Agent, overlap: Overlap) -> str:
    return (
        f"{writer.name} ({writer.host}) wrote {inline(overlap.path)}"
        f"{' in another checkout' if overlap.elsewhere else ''} while you held it. "
        "Read it again before you edit it."
    )


def leased_late(paths: list[str]) -> str:
    named = ", ".join(map(inline, paths[:_MAX_NAMED])) + (", …" if paths[_MAX_NAMED:] else "")
    return f"You wrote {named} without a lease. Nobody held it, so it is now leased to you."


def merge_risk(overlap: Overlap) -> str:
    lease = overlap.lease
    return (
        f"Merge risk: {lease.holder} ({lease.host}) is also working on {inline(overlap.path)}, "
        f"in the checkout {inline(lease.root)}. Your copy is separate, so carry on; "
        "`apiary conflicts` says whether they would clash."
    )


def forced(lease: Lease) -> str:
    return f"HUMAN released your lease on {inline(lease.path)}. Read it again before you edit it."


def held(overlap: Overlap, now: float) -> str:
    lease = overlap.lease
    path = lease.path if lease.kind == "file" else overlap.path
    through = "" if lease.path == path else f" through a lease on {inline(lease.path)}"
    where = f" in the checkout {inline(lease.root)}" if overlap.elsewhere else ""
    if lease.term == "queue":
        return (
            f"{inline(overlap.path, 200)} is kept for {lease.holder} ({lease.host}), who has "
            f"waited for it{where}, for up to {duration(lease.expires_at - now)} more."
        )
    return (
        f"{inline(path, 200)} is held by {lease.holder} ({lease.host}){through}{where} "
        f"for {time_left(lease, now)}."
    )


def now_free(wait: Wait, kept_for: float) -> str:
    paths = listing([inline(slot.path) for slot in wait.slots], 200)
    return f"What you waited for is free, and is kept for you for {duration(kept_for)}: {paths}."


def awaited(wait: Wait, blocker: Overlap) -> str:
    return (
        f"{wait.name} ({wait.host}) is waiting for {inline(blocker.lease.path)}, which you hold. "
        "When you are done with it: `apiary release PATH`."
    )


def deadlock(cycle: list[Wait]) -> str:
    links = []
    for wait, holder in zip(cycle, [*cycle[1:], cycle[0]], strict=True):
        path = next(x.lease.path for x in wait.blockers if x.lease.agent_id == holder.agent_id)
        links.append(f"{wait.name} waits for {inline(path, 60)}, which {holder.name} holds")
    more = f"; and {len(links) - _MAX_NAMED} more" if links[_MAX_NAMED:] else ""
    return (
        f"You are waiting for each other: {'; '.join(links[:_MAX_NAMED])}{more}. One of you has to "
        f"give way with `apiary release PATH`; {max(cycle, key=lambda x: x.seq).name} asked last."
    )


def time_left(lease: Lease, now: float) -> str:
    has_turns = lease.term != "timed" and lease.host not in ("person", "cli", "mcp")
    left = f"{duration(lease.expires_at - now)} more"
    return f"{left}, or until its turn ends" if has_turns else left


def _held(conflicts: list[Overlap], now: float) -> str:
    """Of a holder's leases on one path, only the longest tells how long the wait is."""
    by_end = sorted(conflicts, key=lambda overlap: overlap.lease.expires_at)
    longest = {(x.lease.agent_id, x.path): x for x in by_end}
    conflicts = [x for x in conflicts if longest[x.lease.agent_id, x.path] is x]
    sentences = [held(overlap, now) for overlap in conflicts[:_MAX_NAMED]]
    if rest := len(conflicts[_MAX_NAMED:]):
        sentences.append(f"There are also {counted(rest, 'other lease')} in the way.")
    return " ".join(sentences)


def ask_holder(conflicts: list[Overlap]) -> str:
    return f'talk to the holder: `apiary say --to {conflicts[0].lease.holder} "..."`'
