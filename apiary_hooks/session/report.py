"""What the hook tells `lifecycle` about an event, and what that answers."""

from collections.abc import Sequence
from dataclasses import dataclass

from apiary_hooks.guard.work import Policy, Verdict, Work
from apiary_hooks.team.agents import Agent
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.targets import Target


@dataclass
class CheckoutSummary:
    """What a full briefing needs of a checkout that a hub cannot look at."""

    changed: list[str]
    unfinished: dict[str, list[str]]  # paths, by the name of a live agent
    doubts: dict[str, str | None]  # why each memory may be stale, by id


@dataclass(kw_only=True)
class Report(Policy):
    """One event, and the facts that an interface gathered around it."""

    entry: str  # the dialect whose entry fired, which may be another host's
    session: str
    parent_session: str | None
    moment: str
    source: str  # the host's word for how a session began
    actions: tuple[str, ...]
    context: str  # what becomes of context given now: delivered, unsure or dropped
    running_subagents: list[str] | None  # their sessions, if the host lists them
    checkout: Checkout
    lease_scope: str
    targets: Sequence[Target] = ()  # about to be written or, after the tool, written
    spent: Sequence[Target] = ()  # leased for a call that is now over
    touched: Sequence[Target] = ()  # read or written
    prompted_memories: Sequence[str] = ()
    command_memories: Sequence[str] = ()  # tied to what is about to run
    loaded_memories: Sequence[str] | None = None  # the host tells these itself; None: as before
    incoming_memories: int = 0  # changes in the shared folder that no sync has seen
    reaches_person: bool = False  # the host shows them what a hook has to say
    keeps_last_answer: bool = False
    by_shell: bool = False
    may_extend: bool = False  # the host would let this turn go on
    work: Work | None = None
    process: str | None = None
    process_shared: bool = False
    terminals: Sequence[str] = ()
    shared_files: Sequence[str] = ()
    interrupts: bool = False
    prompted_by: str = ""  # person, wake or host
    # Of a new session: the name that it is to have, and the session whose place it takes.
    wish: str | None = None
    cleared: str | None = None
    # What the guard has found already, when a hub is to decide the rest.
    objection: str = ""
    question: str = ""
    warnings: Sequence[str] = ()
    checkout_summary: CheckoutSummary | None = None
    # These cost time, so an interface supplies them only when it is asked to.
    liveness_checked: bool = False
    relevant_memories: list[str] | None = None


@dataclass
class HookResult(Verdict):
    """All that a hook has to say."""

    agent: Agent | None = None
    context: str = ""
    extension: str = ""  # why the turn goes on
    ended: list[Agent] | None = None


class LivenessNeeded(Exception):  # noqa: N818
    """The decision depends on who is alive. Find out, and ask again."""


class LookNeeded(LivenessNeeded):
    """It also depends on what is uncommitted in the files that are about to be replaced."""


class RecallNeeded(Exception):  # noqa: N818
    """Memories are about to be shown. See whether they are stale, and ask again.

    Without `memory_ids` a full briefing is due, for which the relevant ones must be found too.
    """

    def __init__(self, agent_id: str, memory_ids: list[str] | None) -> None:
        self.agent_id, self.memory_ids = agent_id, memory_ids
