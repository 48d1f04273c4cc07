"""Who calls a verb, from where, and on which store."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import Any, Generic, TypeVar

from apiary_hooks import names, settings
from apiary_hooks.db.store import Store, StoreCopy, Transaction, store_file
from apiary_hooks.errors import (
    ForbiddenError,
    InputError,
    NotFoundError,
    RefusedError,
    UnreachableError,
    UnwritableError,
)
from apiary_hooks.hosts.caller import UnidentifiedError
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.hub import links
from apiary_hooks.hub.links import Link
from apiary_hooks.journal import recording
from apiary_hooks.journal.journal import Journal
from apiary_hooks.knowledge.memory.keyrings import Keyring, ServerKeys
from apiary_hooks.session import housekeeping, liveness
from apiary_hooks.team import agents, leases, patterns, presence, projects
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.leases import Slot
from apiary_hooks.team.projects import Place
from apiary_hooks.text import real_path
from apiary_hooks.workspace import targets
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.targets import Target

ASK_THEM = "Ask them to run it."

_QUICK_LOOK = 1.0  # seconds

Shown = TypeVar("Shown", covariant=True)


def _refuse_an_agent(action: str, instead: str) -> None:
    raise ForbiddenError(f"Only the person can {action}. {instead}")


@dataclass(frozen=True)
class Caller:
    # A session or a name. It may refuse, so it is asked only where the answer matters.
    identify: Callable[[], SessionFile | str]
    cwd: str
    checkout: Checkout
    may_be_sandboxed: bool
    warn: Callable[[str], None]
    is_remote: bool = False  # it names paths in this one checkout, and in no other repository
    # Takes what is to be done and what to do instead, and raises unless the person calls.
    require_person: Callable[[str, str], None] = _refuse_an_agent
    progress: Callable[[Sequence[Any]], Iterable[Any]] = iter  # shows how far a long job is
    gave_up: Event = field(default_factory=Event)  # so that nothing waits on for it


@dataclass(frozen=True)
class Result(Generic[Shown]):
    """As JSON and in words. It is not `ok` if something stood in the way."""

    view: Shown
    text: str
    ok: bool = True


@dataclass
class Context:
    """The first argument of every verb."""

    store: Store
    caller: Caller
    place: Place
    keyring: Keyring = field(default_factory=ServerKeys)
    hub: Link | None = None  # it runs the verbs, and `store` keeps only the guard's record
    mode: str = "local"  # or remote, once the hub has answered
    outage: str = ""  # why it could not

    @property
    def checkout(self) -> Checkout:
        return self.caller.checkout

    @property
    def project_id(self) -> str:
        return self.place.project_id

    def require_person(self, action: str, instead: str = ASK_THEM) -> None:
        self.caller.require_person(action, instead)

    def locally(self) -> Context:
        return replace(self, hub=None)

    def actor(self, tx: Transaction) -> Agent:
        """The caller, heard from. A script with no name of its own acts as SCRIPT."""
        who = self.caller.identify()
        if not isinstance(who, SessionFile):
            agent = agents.own(tx, agents.named(tx, self.place, who))
        elif not (known := agents.by_session(tx, who.host, who.session)):
            raise UnidentifiedError(f"the store has no record of {who.name}")
        else:
            agent = known
        presence.hear_from(tx, agent)
        return agent

    def viewer(self, tx: Transaction) -> Agent | None:
        """The caller, if it is known already. Nothing is written."""
        with suppress(RefusedError):
            if isinstance(who := self.caller.identify(), SessionFile):
                return agents.by_session(tx, who.host, who.session)
            return agents.by_name(tx, self.project_id, who)
        return None

    def holder(self, tx: Transaction) -> Agent:
        """The caller, who must be someone in particular: two scripts could not share a lease."""
        if (agent := self.actor(tx)).name == names.SCRIPT:
            raise UnidentifiedError("this is neither an agent's shell nor a terminal")
        return agent

    def agent_named(self, tx: Transaction, name: str) -> Agent:
        if agent := agents.by_name(tx, self.place.project_id, names.check(name)):
            return agent
        raise NotFoundError(f"This project has no agent called {name}. See `apiary agents --all`.")

    def git_root(self) -> str:
        if not self.checkout.is_present:
            raise InputError("That checkout's folder is not on this machine. Name another.")
        if not self.checkout.is_git:
            raise InputError("This needs a git repository, and there is none here. Run `git init`.")
        return self.checkout.root

    def journal(self, paths: Sequence[str] | None = None) -> Journal:
        """The checkout's journal, brought up to date with these files or with all."""
        journal = Journal(self.store, self.checkout, self.place)
        journal.look(paths)
        return journal

    def targets(self, paths: Sequence[str]) -> list[Target]:
        targets.check_count(len(paths))
        if not self.checkout.is_present:
            return [targets.spelt(path, self.checkout) for path in paths]
        for path in paths if self.caller.is_remote else ():
            targets.check_inside(path, self.checkout)
        return [targets.typed(path, self.caller.cwd, self.checkout) for path in paths]

    def own_targets(self, paths: Sequence[str]) -> list[Target]:
        """As `targets`, for work that is confined to the caller's checkout."""
        found = self.targets(paths)
        if stray := [x for x in found if x.checkout.root != self.checkout.root]:
            raise InputError(f"{stray[0].path} is in {stray[0].checkout.root}. Run this there.")
        return found

    def selector(self, paths: Sequence[str]) -> Callable[[str], bool]:
        """Tells whether the typed paths take in a file of this checkout. None take in all."""
        found = self.own_targets(paths)
        files = {target.path for target in found if target.kind == "file"}
        others = [target for target in found if target.kind != "file"]

        def is_wanted(file: str) -> bool:
            path = targets.recorded(real_path(file))
            return path in files or any(
                patterns.overlap(x.kind, x.path, "file", path) for x in others
            )

        return is_wanted if found else lambda _: True

    def lease_scope(self, found: Sequence[Target] = ()) -> str:
        in_force = settings.load(targets.policy_roots(self.checkout, list(found)))
        for problem in in_force.problems:
            self.caller.warn(problem)
        return in_force.values["lease_scope"]

    def shared_files(self) -> Sequence[str]:
        return settings.load(self.checkout.policy_roots).shared_files

    def slots(self, tx: Transaction, found: Sequence[Target]) -> tuple[list[Slot], str]:
        """With the lease scope that applies to them."""
        return leases.slots_for(tx, found), self.lease_scope(found)

    def warn_of_unborn_folders(self, found: Sequence[Target]) -> None:
        for target in (
            target for target in found if target.kind == "file" and target.checkout.is_present
        ):
            file = Path(target.checkout.root, target.path)
            if "." not in file.name and not os.path.lexists(file):
                self.caller.warn(
                    f"That is a file which does not exist yet; {target.path}/ is a folder."
                )

    def tell_of_redaction(self, kinds: Sequence[str]) -> None:
        if kinds:
            self.caller.warn(
                f"Redacted before storing: {', '.join(kinds)}. "
                "Say where a secret is, not what it is."
            )

    def end_absent_agents(self) -> None:
        liveness.end_absent_agents(self.store, confined=self.caller.may_be_sandboxed)


@contextmanager
def open_light_context(caller: Caller) -> Iterator[Context]:
    """A context that does not first catch up on who is alive and what is uncommitted."""
    for problem in caller.checkout.problems + links.left_behind(caller.checkout):
        caller.warn(problem)
    if (link := links.find(caller.checkout)) and _is_new_here(caller.checkout):
        from apiary_hooks.hub import rpc

        with suppress(UnreachableError):  # so that a token which is refused leaves nothing here
            rpc.greet(link, caller.checkout)
    with Store() as store:
        yield Context(store, caller, projects.find(store, caller.checkout), hub=link)


@contextmanager
def open_context(caller: Caller, *, even_if_unwritable: bool = False) -> Iterator[Context]:
    """`even_if_unwritable` is for getting work back, which a full disk must not prevent."""
    if even_if_unwritable and (problem := _why_unwritable()):
        caller.warn(f"{problem} This command goes on without recording anything.")
        with StoreCopy() as store:
            yield Context(store, caller, projects.find(store, caller.checkout))
        return
    with open_light_context(caller) as ctx:
        ctx.end_absent_agents()
        if not even_if_unwritable:  # those commands take a full look
            recording.quick_look(ctx.store, caller.checkout, time.monotonic() + _QUICK_LOOK)
        with suppress(OSError):
            housekeeping.tidy_if_due(ctx.store)
        yield ctx


def _why_unwritable() -> str:
    try:
        with Store(durable=False) as store:
            store.check_room()
    except UnwritableError as error:
        return str(error)
    return ""


def _is_new_here(checkout: Checkout) -> bool:
    if not os.path.exists(store_file()):
        return True
    with Store() as store, store.read() as tx:
        return not projects.known(tx, checkout)
