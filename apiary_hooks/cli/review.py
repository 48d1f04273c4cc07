"""`apiary review`."""

from collections import defaultdict
from contextlib import suppress

import click

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context
from apiary_hooks.cli.options import json_option
from apiary_hooks.errors import ApiaryError, RefusedError
from apiary_hooks.text import counted
from apiary_hooks.verbs import review as api
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.review import HunkView

_CHOICES = ("accept", "reject", "comment", "skip", "quit")
_QUESTION = "[a]ccept, [r]eject, [c]omment, [s]kip or [q]uit"


@click.command()
@click.argument("name", required=False)
@json_option
def review(name: str | None, as_json: bool) -> None:
    """Go through an agent's uncommitted hunks: accept, reject or comment. --json lists them."""
    with open_context() as ctx:
        hunks = api.listing(ctx, name or "")
        if as_json or not hunks:
            output.report(as_json, hunks, "There is nothing to review. See `apiary changes`.")
            return
        ctx.require_person("review an agent's work", "`apiary review --json` lists the hunks.")
        session = _Review(ctx)
        try:
            for number, hunk in enumerate(hunks, start=1):
                if not session.decide(hunk, f"{number} of {len(hunks)}"):
                    break
            session.commit()
        finally:  # only now, or the agent would be changing the files under review
            session.send_comments()


class _Review:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._accepted: dict[str, list[str]] = defaultdict(list)
        self._comments: list[tuple[HunkView, str]] = []

    def decide(self, hunk: HunkView, place: str) -> bool:
        """False to stop."""
        output.say(f"\n{hunk['agent']}, {hunk['path']}:{hunk['line']} ({place})", "cyan")
        output.diff(hunk["diff"])
        choice = click.prompt(_QUESTION, value_proc=_choice)
        if choice == "accept":
            self._accepted[hunk["agent"]].append(hunk["id"])
        elif choice == "comment" and (words := _line("Comment")):
            self._comments.append((hunk, words))
        elif choice == "reject":
            try:
                output.say(api.reject(self._ctx, hunk["agent"], [hunk["id"]]).text)
            except RefusedError as error:
                output.warn(str(error))
        return bool(choice != "quit")

    def commit(self) -> None:
        for agent, ids in self._accepted.items():
            what = f"the {counted(len(ids), 'accepted hunk')} of {agent}"
            with suppress(click.Abort):
                if message := _line(f"\nA message to commit {what}, or Enter to leave them"):
                    output.say(api.commit(self._ctx, agent, ids, message).text)

    def send_comments(self) -> None:
        for hunk, words in self._comments:
            place, agent = f"{hunk['path']}:{hunk['line']}", hunk["agent"]
            try:
                sent = api.comment(
                    self._ctx, agent, hunk["path"], hunk["line"], words, hunk["diff"]
                )
                output.say(sent.text)
            except ApiaryError as error:
                output.warn(f"{error} This was not sent to {agent}, on {place}: {words}")


def _choice(typed: str) -> str:
    if found := [x for x in _CHOICES if typed.strip() and x.startswith(typed.strip().lower())]:
        return found[0]
    raise click.BadParameter("Type a, r, c, s or q.")


def _line(question: str) -> str:
    return str(click.prompt(question, default="", show_default=False)).strip()
