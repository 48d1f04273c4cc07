"""What the hook tells the operations about an event, and what they answer."""

from __future__ import annotations

from apiary_hooks.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from apiary_hooks.coordination.agents import Agent
    from apiary_hooks.guard.work import Work
    from apiary_hooks.workspace.checkout import Checkout
    from apiary_hooks.workspace.targets import Target


class Surroundings(Record):
    """What a full briefing needs of a checkout that a hub cannot look at."""

    changed: list[str]
    unfinished: dict[str, list[str]]  # paths, by the name of a live agent
    doubts: dict[str, str | None]  # why each memory may be stale, by id


class Report(Record):
    """One event, and the facts that a door gathered around it."""

    host: str
    entry: str  # the dialect whose entry fired, which may be another host's
    session: str
    parent_session: str | None
    moment: str
    source: str  # the host's word for how a session began
    actions: tuple[str, ...]
    context: str  # what becomes of context given now: delivered, unsure or dropped
    kin_unknown: bool  # any agent of this host may be this one's parent or child
    running_subagents: list[str] | None  # their sessions, if the host lists them
    checkout: Checkout
    level: str
    lease_scope: str
    targets: Sequence[Target] = ()  # about to be written or, after the tool, written
    spent: Sequence[Target] = ()  # leased for a call that is now over
    touched: Sequence[Target] = ()  # read or written
    prompted_memories: Sequence[str] = ()
    reaches_person: bool = False  # the host shows them what a hook has to say
    may_ask: bool = False  # the host has a permission dialog, and someone is there to answer
    keeps_last_answer: bool = False
    by_shell: bool = False
    may_extend: bool = False  # the host would let this turn go on
    work: Work | None = None
    process: str | None = None
    process_shared: bool = False
    # What the guard has found already, when a hub is to decide the rest.
    objection: str = ""
    question: str = ""
    warnings: Sequence[str] = ()
    surroundings: Surroundings | None = None
    # These cost time, so a door supplies them only when it is asked to.
    census_taken: bool = False
    relevant_memories: list[str] | None = None

    def denies(self, peers_host: str) -> bool:
        """Whether harm to a peer is denied. It is not where that may be the caller's own kin."""
        return self.level == "block" and not (self.kin_unknown and peers_host == self.host)


class Decision(Record):
    agent: Agent | None = None
    denial: str = ""
    question: str = ""  # for the host's permission dialog
    context: str = ""
    extension: str = ""  # why the turn goes on
    ended: list[Agent] | None = None
    for_person: str = ""
    warnings: Sequence[str] = ()  # not yet put into a context


class CensusNeeded(Exception):  # noqa: N818
    """The decision depends on who is alive. Find out, and ask again."""


class LookNeeded(CensusNeeded):
    """It also depends on what is uncommitted in the files that are about to be replaced."""


class RecallNeeded(Exception):  # noqa: N818
    """Memories are about to be shown. See whether they are stale, and ask again.

    Without `memory_ids` a full briefing is due, for which the relevant ones must be found too.
    """

    def __init__(self, agent_id: str, memory_ids: list[str] | None) -> None:
        self.agent_id, self.memory_ids = agent_id, memory_ids
