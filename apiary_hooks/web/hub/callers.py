"""Who a client says that it is, held against its token."""

from collections.abc import Sequence
from dataclasses import dataclass

from apiary_hooks import names
from apiary_hooks.db.store import Transaction
from apiary_hooks.hosts.caller import UnidentifiedError
from apiary_hooks.hub.messages import CallerId
from apiary_hooks.hub.tokens import Token
from apiary_hooks.team import agents, presence
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.projects import Place
from apiary_hooks.verbs.context import Context


def known(tx: Transaction, place: Place, who: CallerId) -> Agent | None:
    if who.host:
        return agents.by_session(tx, who.host, who.session)
    return agents.by_name(tx, place.project_id, who.name)


def admit(tx: Transaction, place: Place, who: CallerId, token: Token) -> Agent:
    """Registered if new. At a terminal with an agent's token, a person is that agent."""
    if not who.host:
        is_pretender = (name := names.check(who.name)) == names.PERSON and token.role != "person"
        return agents.own(tx, agents.named(tx, place, token.name if is_pretender else name))
    if agent := known(tx, place, who):
        return agents.own(tx, agent)
    parent = agents.by_session(tx, who.host, who.parent) if who.parent else None
    parent = parent and agents.own(tx, parent)
    return agents.enrol(tx, place, who.host, who.session, names.check(who.name), parent)


@dataclass(kw_only=True)
class RemoteContext(Context):
    token: Token
    who: CallerId | str
    scope: str
    shared: Sequence[str]
    agent: Agent | None = None  # once a verb has asked who calls

    def actor(self, tx: Transaction) -> Agent:
        if isinstance(self.who, str):
            raise UnidentifiedError(self.who)
        self.agent = admit(tx, self.place, self.who, self.token)
        presence.hear_from(tx, self.agent)
        return self.agent

    def viewer(self, tx: Transaction) -> Agent | None:
        return None if isinstance(self.who, str) else known(tx, self.place, self.who)

    def shared_files(self) -> Sequence[str]:
        return self.shared

    def lease_scope(self, found: object = ()) -> str:
        return self.scope
