"""Who runs this command, and where."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import click

from apiary_hooks import names
from apiary_hooks.cli import output
from apiary_hooks.db.store import Store, Transaction
from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.hosts import caller
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.team import agents
from apiary_hooks.verbs import context as contexts
from apiary_hooks.verbs.context import ASK_THEM, Caller, Context
from apiary_hooks.workspace import checkout, targets
from apiary_hooks.workspace.checkout import Checkout


def who_calls() -> SessionFile | str:
    """The session of the agent whose shell this is, or else the name that the caller goes by."""
    if name := names.from_environment():
        _refuse_if_a_peers(name)
        return name
    if caller.sign_of_an_agent():
        return caller.find_agent()
    return names.PERSON if caller.has_terminal() else names.SCRIPT


def _refuse_if_a_peers(name: str) -> None:
    """In an agent's shell the variable may name that agent, or one that has no session."""
    if not (own := caller.possible_agents()) or name in (x.name for x in own):
        return
    with Store() as store, store.read() as tx:
        named = agents.by_name(tx, own[0].project_id, name)
    is_own = named and [named.host, named.session] in ([x.host, x.session] for x in own)
    if named and named.host not in agents.BY_NAME and not is_own:
        raise RefusedError(
            f"This is {own[0].name}'s shell, and an agent cannot act as {named.name}. Leave "
            f"APIARY_AGENT out, and ask with `apiary say --to {named.name}`."
        )


def require_person(action: str, instead: str = ASK_THEM, *, or_script: bool = False) -> None:
    is_attended = or_script or caller.has_terminal()
    if sign := caller.sign_of_an_agent() or (None if is_attended else "it has no terminal"):
        raise RefusedError(
            f"Only the person can {action}, at their own terminal, and this command is not theirs: "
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
    began_above = isinstance(who, SessionFile) and targets.contains(who.root, cwd)
    return checkout.around(who.root if isinstance(who, SessionFile) and began_above else cwd)


@contextmanager
def open_context(
    elsewhere: Checkout | None = None, *, even_if_unwritable: bool = False
) -> Iterator[Context]:
    here = elsewhere or working_checkout()
    if not os.path.isabs(os.path.expanduser(os.environ.get("APIARY_HOME") or "~")):
        output.warn("APIARY_HOME is relative, so each folder gets its own store. Make it absolute.")
    is_agent = caller.sign_of_an_agent() is not None
    asking = Caller(
        cache(who_calls),
        os.getcwd(),
        here,
        is_agent,
        output.warn,
        False,
        require_person,
        output.with_progress,
    )
    with contexts.open_context(asking, even_if_unwritable=even_if_unwritable) as ctx:
        click.get_current_context().meta[output.CONTEXT] = ctx
        yield ctx


@contextmanager
def transaction() -> Iterator[tuple[Context, Transaction]]:
    """Report after it ends, so that nothing looks stored before it is."""
    with open_context() as ctx, ctx.store.write() as tx:
        yield ctx, tx
