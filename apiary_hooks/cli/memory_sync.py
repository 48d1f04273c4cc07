"""`apiary memory sync`."""

import click

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context
from apiary_hooks.cli.options import json_option
from apiary_hooks.verbs import memory_sync
from apiary_hooks.verbs.context import Result
from apiary_hooks.verbs.memory_sync import Incoming

_CHOICES = ("accept", "keep", "skip", "quit")


@click.command()
@click.option("--yes", is_flag=True, help="Accept what came in, except where it conflicts.")
@json_option
def sync(yes: bool, as_json: bool) -> None:
    """Share this project's memories through git, in .apiary/memory, and take in others'."""
    with open_context() as ctx:
        first = memory_sync.sync(ctx).view
        chosen: dict[str, list[str]] = {"a": [], "k": [], "s": []}
        for change in first["waiting"]:
            _show(change, to_errors=as_json)
            if yes or as_json:
                answer = "a" if yes and not change["conflict"] else "s"
            elif (answer := _asked(change)) == "q":
                break
            chosen[answer].append(change["key"])
        done = memory_sync.sync(ctx, chosen["a"], chosen["k"]).view
        done["written"] += first["written"]
        done["deleted"] += first["deleted"]
        is_stuck = done["problems"] or (yes and done["waiting"])
        hint = " To decide, run `apiary memory sync`." if done["waiting"] else ""
        output.finish(as_json, Result(done, memory_sync.summary(done) + hint, ok=not is_stuck))


def _show(change: Incoming, *, to_errors: bool) -> None:
    both = ", in conflict with your version" if change["conflict"] else ""
    output.say(f"\n{change['file']}: {change['change']}{both}", "cyan", to_errors=to_errors)
    output.diff(change["diff"], to_errors=to_errors)


def _asked(change: Incoming) -> str:
    keep = "(k)eep yours" if change["mine"] else "(k)eep it out and delete the file"
    return output.choice(f"(a)ccept, {keep}, (s)kip or (q)uit", _CHOICES)
