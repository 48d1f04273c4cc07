"""Takes an event to a hub in one request. The guard stays here, where the files are."""

import sys
import time
from collections.abc import Callable, Sequence

from apiary_hooks.db.store import Store
from apiary_hooks.errors import HubError, UnreachableError
from apiary_hooks.guard.work import Work
from apiary_hooks.hook.reply import Reply
from apiary_hooks.hub import links
from apiary_hooks.hub.client import UnansweredError
from apiary_hooks.hub.exchange import OUTAGE_TOPIC, Exchange
from apiary_hooks.hub.links import Link
from apiary_hooks.hub.messages import EVENT_PATH, CallerId, EventRequest, HubAnswer
from apiary_hooks.session import auto_recall, lifecycle, liveness
from apiary_hooks.session.report import HookResult, LivenessNeeded, LookNeeded, Report
from apiary_hooks.team import agents, leases, notices
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.targets import Target

OUTAGE = (
    "The hub cannot be reached. Until it is back, leases protect this machine only, cards and "
    "proposals are queued, other writes are refused, and the tasks and cards shown may be old."
)

_WITHHELD = "[withheld]"
_TO_FINISH = 0.35  # seconds kept for answering the host
_BETWEEN_TOOLS = ("start", "prompt", "turn_end", "compact")

# Unless this is absent, httpx loads its own command line, which is half of its import.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]


class Relay:
    """`home` is the session's checkout. Nothing of another project goes to its hub."""

    def __init__(self, store: Store, link: Link, home: Checkout, report: Report, reply: Reply):
        self._store, self._link, self._home = store, link, home
        self._report, self._reply = report, reply

    def decide(self, locally: Callable[[Report], HookResult]) -> HookResult:
        """Answers the host, and returns the decision with this machine's record of the agent."""
        report = self._report
        liveness.end_absent_agents(self._store)  # the hub cannot ask for one, and sees no process
        with self._store.read() as tx:
            known = agents.by_session(tx, report.host, report.session)
        # A new session is recorded only once the hub has let it in.
        watched = self._keep_watch() if known else None
        who = (
            CallerId(known.name, known.host, known.session, report.parent_session)
            if known
            else None
        )
        exchange = Exchange(self._store, self._link, self._home, who)
        try:
            answer = self._ask(exchange, who, watched, not known or bool(known.briefing_due))
        except UnreachableError as error:
            if links.mode() == "remote":
                raise HubError(f"{error} Nothing is leased until it is back.") from error
            return self._in_an_outage(watched or self._keep_watch(), locally)
        except HubError as error:
            if links.mode() == "remote":
                raise
            self._reply.report_fault(str(error))
            return self._on_what_is_known(watched)
        for warning in answer.get("warnings", ()):
            self._reply.report_fault(warning)
        if answer.get("is_own_store"):
            exchange.settle(answer)
            return self._here(watched or self._keep_watch(), locally)
        decision = HookResult(**answer["result"])
        watched = watched or self._keep_watch()
        if watched.denial and not decision.denial:
            decision.denial = f"{watched.denial}\n{decision.context}".strip()
        decision.denial = decision.denial.replace(_WITHHELD, watched.denial)
        decision.question = watched.question
        if self._reaches_another_project() and report.context != "dropped":
            decision.context = "\n".join([*watched.warnings, decision.context]).strip()
        self._reply.send(decision)
        exchange.settle(answer)
        return self._as_recorded(decision, watched)

    def _ask(
        self, exchange: Exchange, who: CallerId | None, watched: HookResult | None, is_due: bool
    ) -> HubAnswer:
        if links.has_just_failed(self._link):
            raise UnreachableError(f"The hub {self._link.url} cannot be reached.")
        onward = self._onward(watched or HookResult())
        if self._reaches_another_project():  # the guard's words name its files
            onward.objection = onward.objection and _WITHHELD
            onward.question, onward.warnings = onward.question and _WITHHELD, ()
        if is_due or onward.moment in ("start", "compact"):
            onward.checkout_summary = auto_recall.checkout_summary(self._store, onward.checkout)
        backlog = exchange.gather(with_memories=onward.moment in _BETWEEN_TOOLS)
        timeout = self._reply.deadline - time.monotonic() - _TO_FINISH
        if timeout < _TO_FINISH:  # and the hub is not to blame
            raise HubError("This machine left no time to ask the hub. It may be overloaded.")
        try:
            return exchange.send(EVENT_PATH, EventRequest(onward, who, backlog), timeout)
        except (UnansweredError, UnreachableError) as error:
            if not (isinstance(error, UnansweredError) and error.may_have_spare):
                links.note_failure(self._link)
            raise

    def _keep_watch(self) -> HookResult:
        report = self._report
        while True:
            part = self._with(lambda target: not self._is_shared(target.checkout))
            try:
                with self._store.write() as tx:
                    self._reply.fallback = lifecycle.keep_watch(tx, part)
                    return self._reply.fallback
            except LivenessNeeded as needed:
                if isinstance(needed, LookNeeded):
                    liveness.check_overwritten(self._store, report, self._reply.deadline)
                report.liveness_checked = True

    def _onward(self, watched: HookResult) -> Report:
        onward = self._with(lambda target: self._is_shared(target.checkout))
        onward.checkout = onward.checkout if self._is_shared(onward.checkout) else self._home
        onward.work, onward.process = onward.work and Work(), None
        onward.terminals = ()
        onward.objection, onward.question = watched.denial, watched.question
        # The guard has kept as a notice what this event could not carry.
        onward.warnings = watched.warnings if onward.context != "dropped" else ()
        return onward

    def _with(self, is_wanted: Callable[[Target], bool]) -> Report:
        part = Report(**vars(self._report))

        def wanted(found: Sequence[Target]) -> list[Target]:
            return list(filter(is_wanted, found))

        part.targets, part.spent = wanted(part.targets), wanted(part.spent)
        part.touched = wanted(part.touched)
        return part

    def _reaches_another_project(self) -> bool:
        work = self._report.work or Work()
        places = [x.checkout for x in work.threats] + [x.checkout for x in work.overwrites]
        return not all(map(self._is_shared, places))

    def _is_shared(self, checkout: Checkout) -> bool:
        return checkout.identities[0] == self._home.identities[0]

    def _in_an_outage(
        self, watched: HookResult, locally: Callable[[Report], HookResult]
    ) -> HookResult:
        self._reply.report_fault(OUTAGE)
        if watched.agent:
            with self._store.write() as tx:
                notices.add(tx, watched.agent.id, OUTAGE_TOPIC, OUTAGE, once=True)
        return self._here(watched, locally)

    def _on_what_is_known(self, watched: HookResult | None) -> HookResult:
        """The hub may have acted, so nothing is stored. A peer's file here is still its own."""
        decision = HookResult(agent=watched.agent, ended=watched.ended) if watched else HookResult()
        if self._report.moment == "before_tool":
            trial = self._onward(watched) if watched else Report(**vars(self._report))
            trial.context, trial.liveness_checked = "dropped", True
            trial.command_memories = ()  # or the command would be held at every try
            with self._store.write() as tx:
                tx.mark("trial")
                tried = lifecycle.respond(tx, trial)
                decision.denial, decision.question = tried.denial, tried.question
                tx.settle("trial", keep=False)
        self._reply.send(decision)
        return decision

    def _here(self, watched: HookResult, locally: Callable[[Report], HookResult]) -> HookResult:
        onward = self._onward(watched)
        onward.process = self._report.process
        decision = locally(onward)
        decision.ended = watched.ended
        return decision

    def _as_recorded(self, decision: HookResult, watched: HookResult) -> HookResult:
        decision.ended = watched.ended
        if watched.agent:
            with self._store.write() as tx:
                decision.agent = agents.by_session(tx, watched.agent.host, watched.agent.session)
                if "release" in self._report.actions and not decision.extension:
                    leases.end_turn(tx, watched.agent)  # those in other projects
        return decision
