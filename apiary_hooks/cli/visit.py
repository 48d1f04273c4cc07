"""One command's dealings with the store: where it runs, and who runs it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from apiary_hooks import settings, survey
from apiary_hooks.cli import output
from apiary_hooks.coordination import agents, leases, names, patterns, projects
from apiary_hooks.coordination.agents import Agent
from apiary_hooks.coordination.leases import Slot
from apiary_hooks.coordination.projects import Place
from apiary_hooks.db.store import Store, Transaction
from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.workspace import caller, checkout, targets
from apiary_hooks.workspace.badges import Badge
from apiary_hooks.workspace.caller import UnidentifiedError
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.targets import Target


def who_calls() -> Badge | str:
    """The badge of the agent whose shell this is, or else the name that the caller goes by."""
    if given := os.environ.get("APIARY_AGENT"):
        if (name := names.check(given)) in (names.PERSON, names.SCRIPT, names.EVERYONE):
            raise RefusedError(f"No agent can be called {name}. Choose another APIARY_AGENT.")
        return name
    if caller.sign_of_an_agent():
        return caller.find_agent()
    return names.PERSON if caller.has_terminal() else names.SCRIPT


def require_person(deed: str, instead: str) -> None:
    sign = caller.sign_of_an_agent() or (None if caller.has_terminal() else "it has no terminal")
    if sign:
        raise RefusedError(
            f"Only the person can {deed}, at their own terminal, and this command is not theirs: "
            f"{sign}. {instead}"
        )


def working_checkout() -> Checkout:
    try:
        cwd = os.path.realpath(os.getcwd())
    except FileNotFoundError as error:
        raise InputError("The working directory was deleted. Change to another.") from error
    if found := checkout.holding(cwd):
        return found
    try:
        who = who_calls()
    except RefusedError:
        who = names.SCRIPT
    # Outside git, an agent's project is the folder where its session began.
    began_above = isinstance(who, Badge) and targets.contains(who.root, cwd)
    return checkout.around(who.root if isinstance(who, Badge) and began_above else cwd)


@dataclass
class Visit:
    store: Store
    checkout: Checkout
    place: Place

    def actor(self, tx: Transaction) -> Agent:
        """The caller, heard from. A script with no name of its own acts as SCRIPT."""
        who = who_calls()
        if not isinstance(who, Badge):
            agent = agents.named(tx, self.place, who)
        elif not (known := agents.by_session(tx, who.host, who.session)):
            raise UnidentifiedError(f"the store has no record of {who.name}")
        else:
            agent = known
        agents.hear_from(tx, agent)
        return agent

    def holder(self, tx: Transaction) -> Agent:
        """The caller, who must be someone in particular: two scripts could not share a lease."""
        if (agent := self.actor(tx)).name == names.SCRIPT:
            raise UnidentifiedError("this is neither an agent's shell nor a terminal")
        return agent

    def agent_named(self, tx: Transaction, name: str) -> Agent:
        if agent := agents.by_name(tx, self.place.project_id, names.check(name)):
            return agent
        raise InputError(f"This project has no agent called {name}. See `apiary agents --all`.")

    def git_root(self) -> str:
        if not self.checkout.is_git:
            raise InputError("This needs a git repository, and there is none here. Run `git init`.")
        return self.checkout.root

    def targets(self, paths: Sequence[str]) -> list[Target]:
        targets.check_count(len(paths))
        return [targets.typed(path, os.getcwd(), self.checkout) for path in paths]

    def selector(self, paths: Sequence[str]) -> Callable[[str], bool]:
        """Tells whether the typed paths take in a file of this checkout. None take in all."""
        found = self.targets(paths)
        if stray := [x for x in found if x.checkout.root != self.checkout.root]:
            raise InputError(f"{stray[0].path} is in {stray[0].checkout.root}. Run this there.")
        return lambda file: (
            not found or any(patterns.overlap(x.kind, x.path, "file", file) for x in found)
        )

    def slots(self, tx: Transaction, paths: Sequence[str]) -> tuple[list[Slot], str]:
        """What the typed paths stand for, and the lease scope that applies to them."""
        found = self.targets(paths)
        in_force = settings.load(targets.policy_roots(self.checkout, found))
        for problem in in_force.problems:
            output.warn(problem)
        return leases.slots_for(tx, found), in_force.values["lease_scope"]


@contextmanager
def visiting() -> Iterator[Visit]:
    here = working_checkout()
    if not os.path.isabs(os.path.expanduser(os.environ.get("APIARY_HOME") or "~")):
        output.warn("APIARY_HOME is relative, so each folder gets its own store. Make it absolute.")
    for problem in here.problems:
        output.warn(problem)
    with Store() as store:
        survey.take_census(store, confined=caller.sign_of_an_agent() is not None)
        with store.write() as tx:
            place = projects.locate(tx, here)
        if session := _calling_session(store, place):
            with suppress(OSError):  # in a sandbox, the hook after the command will do it
                survey.record_command_so_far(store, here, *session)
        survey.review_changes(store, [here])
        yield Visit(store, here, place)


def _calling_session(store: Store, place: Place) -> tuple[str, str] | None:
    try:
        who = who_calls()
    except RefusedError:
        return None
    if isinstance(who, Badge):
        return who.host, who.session
    with store.read() as tx:
        agent = agents.by_name(tx, place.project_id, who)
    return (agent.host, agent.session) if agent else None


@contextmanager
def transaction() -> Iterator[tuple[Visit, Transaction]]:
    """Report after it ends, so that nothing looks stored before it is."""
    with visiting() as visit, visit.store.write() as tx:
        yield visit, tx
