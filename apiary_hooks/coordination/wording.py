"""What agents are told about leases."""

from __future__ import annotations

from apiary_hooks.text import counted, duration, inline

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.coordination.agents import Agent
    from apiary_hooks.coordination.leases import Lease, Overlap

_MAX_NAMED = 3


def denial(agent: Agent, conflicts: list[Overlap], now: float, *, by_shell: bool) -> str:
    call = "command" if by_shell else "edit"
    return (
        f"apiary blocked this {call} deliberately; it is not a tool error, and nothing was "
        f"written. {_held(conflicts, now)} You are {agent.name}. Work on other files and retry "
        f"later (`apiary status` shows what is held), or {ask_holder(conflicts)}. "
        "Do not write it in another way instead."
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
    return (
        f"{inline(path, 200)} is held by {lease.holder} ({lease.host}){through}{where} "
        f"for {time_left(lease, now)}."
    )


def time_left(lease: Lease, now: float) -> str:
    has_turns = lease.term != "timed" and lease.host not in ("person", "cli")
    return f"{duration(lease.expires_at - now)} more{', or until its turn ends' * has_turns}"


def _held(conflicts: list[Overlap], now: float) -> str:
    sentences = [held(overlap, now) for overlap in conflicts[:_MAX_NAMED]]
    if rest := len(conflicts[_MAX_NAMED:]):
        sentences.append(f"There are also {counted(rest, 'other lease')} in the way.")
    return " ".join(sentences)


def ask_holder(conflicts: list[Overlap]) -> str:
    return f'talk to the holder: `apiary say --to {conflicts[0].lease.holder} "..."`'
