"""Hook events as a client sends them to a hub, for loads that real hooks are too slow to make."""

import os
from functools import cache

from apiary_hooks.guard.work import Work
from apiary_hooks.hosts.model import ACTIONS
from apiary_hooks.hub import messages
from apiary_hooks.hub.messages import Backlog, EventRequest, LocalEvent, MemoryCursor
from apiary_hooks.session.report import Report
from apiary_hooks.workspace import checkout
from apiary_hooks.workspace.targets import Target


def body_of(who, machine, moment, path, *, origin, seq):
    """After an edit it carries the change, as number `seq` in the log of the store `origin`."""
    here = _clone()
    report = Report(
        host=who.host,
        entry=who.host,
        session=who.session,
        parent_session=who.parent,
        moment=moment,
        source="",
        actions=ACTIONS[moment],
        context="dropped" if moment == "turn_end" else "delivered",
        kin_unknown=False,
        running_subagents=None,
        checkout=here,
        level="block",
        lease_scope="checkout",
    )
    backlog = Backlog(origin)
    if moment.endswith("tool"):
        kind = "glob" if "*" in path else "file"
        report.targets, report.work = [Target(checkout=here, kind=kind, path=path)], Work()
    else:
        backlog.copied = MemoryCursor()
    if moment == "after_tool":
        report.spent = report.touched = report.targets
        backlog.events = [LocalEvent(seq, 0, "change.observed", who, None, path)]
    return messages.pack(EventRequest(report, who, backlog), machine, here.identities[0])


@cache
def _clone():
    here = checkout.around(os.getcwd())
    here.identities, here.branch = ["example.com/team/shop", here.root], "main"
    return here
