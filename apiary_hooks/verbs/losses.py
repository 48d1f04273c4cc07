"""The work that was lost on this machine and is not back, as the person sees it."""

from collections import defaultdict

from apiary_hooks.db.store import Transaction
from apiary_hooks.journal import changes, losses, removals, snapshots
from apiary_hooks.journal.removals import Removal
from apiary_hooks.text import shell_words
from apiary_hooks.verbs import views
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.views import View


def listing(ctx: Context) -> list[View]:
    """One for each author and command, newest first."""
    here, groups = ctx.checkout.root, defaultdict[tuple[int, str], list[Removal]](list)
    with ctx.store.read() as tx:
        for checkout in tx.all("projects.on_this_machine", project_id=ctx.project_id):
            for loss in removals.find(tx, "removals.lost", checkout_id=checkout["id"]):
                if loss.notice:
                    groups[loss.notice, here if checkout["is_gone"] else checkout["root"]].append(
                        loss
                    )
        return [_view(tx, groups[key], key[1], here) for key in sorted(groups, reverse=True)]


def _view(tx: Transaction, lost: list[Removal], root: str, here: str) -> View:
    author, step = changes.name_of(tx, lost[0].agent_id), tx.one("steps.by_seq", seq=lost[0].step)
    command = (f"cd {shell_words([root])} && " if root != here else "") + losses.remedy_for(
        author, lost
    )
    return {
        "agent": author,
        "paths": sorted({loss.path for loss in lost}),
        "checkout": root,
        "removed_by": step["author"] if step else None,
        "removed_with": step["cause"] or None if step else None,
        "removed_at": views.iso(lost[0].created_at),
        "restore_with": command if any(snapshots.has(x.before_state) for x in lost) else None,
    }
