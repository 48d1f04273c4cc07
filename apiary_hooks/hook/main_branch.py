"""Tells an agent in a worktree, once, that the main branch has moved into conflict with it."""

from contextlib import suppress

from apiary_hooks.db.store import Store
from apiary_hooks.errors import ApiaryError
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.session.report import Report
from apiary_hooks.team import agents, notices
from apiary_hooks.text import quoted, some_paths
from apiary_hooks.workspace import git_files

_GIT_TAKES = 0.4  # seconds, for each of five calls. `apiary status` shows what this had no time for


def follow(store: Store, report: Report, known: SessionFile | None) -> str:
    """Returns main's commit, as far as the agent has now been told of it."""
    here, seen = report.checkout, known.main if known else ""
    if (
        here.root == here.main_root
        or not here.branch
        or report.moment not in ("prompt", "after_tool")
    ):
        return seen

    from apiary_hooks.worktrees import forecast  # which most checkouts never need
    from apiary_hooks.worktrees.repository import Repository, names_for_main

    tips = ((x, git_files.commit_of(here.root, f"refs/heads/{x}")) for x in names_for_main(here))
    name, main = next(((name, tip) for name, tip in tips if tip), ("", seen))
    if main == seen or name == here.branch or not known:
        return seen
    with suppress(ApiaryError, OSError):
        with forecast.trial(here.root, timeout=_GIT_TAKES) as trial:
            paths = trial.merge(main, trial.commit_of(here.root))[1]
        if paths and not Repository(here).has_landed(here.branch):
            told = (
                f"The branch {quoted(name, 40)} has moved, and now conflicts with your work in "
                f"{some_paths(paths)}. Commit, and rebase onto it, before your branch is landed."
            )
            with store.write() as tx:
                if agent := agents.by_session(tx, report.host, report.session):
                    notices.add(tx, agent.id, f"main {some_paths(paths)}", told, once=True)
    return main
