"""What agents and the person are told about uncommitted work."""

from __future__ import annotations

from apiary_hooks.text import inline

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.coordination.agents import Agent
    from apiary_hooks.guard.judging import Risk
    from apiary_hooks.guard.ledger import Owner, Version

_MAX_NAMED = 6
_MAX_IN_COMMAND = 400

_HARM = {
    "discard": "It would discard uncommitted work of {who}",
    "remove": "It would remove uncommitted work of {who}",
    "stash": "It would stash uncommitted work of {who}",
    "sweep": "It would stage or commit uncommitted work of {who}",
    "move": "It would move this checkout's branch under {who}",
    "rewrite": "It would rewrite or drop a commit made by {who}",
    "take": "That stash entry was made by {who}",
    "overwrite": "It would replace a file that has changes you have not read, by {who}",
}
_ADOPT = "If the person has asked you to take over that work, run `apiary adopt PATH` first."


def denial(agent: Agent, risks: list[Risk]) -> str:
    return (
        "apiary blocked this deliberately; it is not a tool error, and nothing was run or written. "
        f"{_explained(risks)} You are {agent.name}."
    )


def warning(risks: list[Risk]) -> str:
    return f"This call is not safe for others. {_explained(risks)}"


def vanished(versions: list[Version], by: str | None, kept: bool) -> str:
    cause = f" after a tool call by {by}" if by else ""
    doubt = "" if by else ", unless you replaced it yourself"  # as while its hooks were down
    step = f"To bring it back{doubt}: {_restore(versions)}" if kept else "Not all of it was kept"
    return f"Your uncommitted work in {_paths([v.path for v in versions])} vanished{cause}. {step}."


def undid(versions: list[Version], kept: bool) -> str:
    step = f" If that was a mistake: {_restore(versions)}." if kept else ""
    paths = _paths([version.path for version in versions])
    return (
        f"You undid {versions[0].author}'s uncommitted work in {paths}; they have been told.{step}"
    )


def intruded_on(agent: Agent, path: str) -> str:
    return (
        f"{inline(path)} changed while a command of {agent.name}'s ran. Read it again. "
        "`apiary restore --list PATH` shows your version."
    )


def intruded(owner: Owner, path: str) -> str:
    return (
        f"{inline(path)}, which {owner.name} is working on, changed while your command ran. "
        "They have been told."
    )


def adopted(by: Agent, paths: list[str]) -> str:
    return f"{by.name} took over your uncommitted work in {_paths(paths)}."


def incomplete(root: str, missed: list[str]) -> str:
    return (
        f"A snapshot of {root} is incomplete: {_paths(missed[:1])} and perhaps more was too "
        "large, or time ran out. It cannot be restored. Commit or ignore large and generated files."
    )


def _explained(risks: list[Risk]) -> str:
    kind = risks[0].kind
    by_owner: dict[str, list[str]] = {}
    for owner, path in (victim for risk in risks if risk.kind == kind for victim in risk.victims):
        by_owner.setdefault(f"{owner.name} ({owner.host})", []).extend(filter(None, [path]))
    named = [f"{who}: {_paths(paths)}" if paths else who for who, paths in by_owner.items()]
    return f"{_HARM[kind].format(who='; '.join(named[:_MAX_NAMED]))}. {_remedy(risks[0])}"


def _remedy(risk: Risk) -> str:
    own = _quoted(risk.own_paths)
    match risk.kind:
        case "discard" if own:
            return f"To discard only your own changes: `apiary restore --discard`. {_ADOPT}"
        case "stash" if own:
            return f"To stash only yours: `git -C {_quoted([risk.root])} stash push -u -- {own}`."
        case "sweep":
            return f'To commit only your own changes: `apiary commit -m "..."`. {_ADOPT}'
        case "move":
            return "Use a worktree of your own: `git worktree add ../NAME -b BRANCH`."
        case "rewrite":
            return 'Make a new commit instead, with `apiary commit -m "..."` or `git revert`.'
        case "take" if risk.own_stash is not None:
            return f"Yours is `git stash pop 'stash@{{{risk.own_stash}}}'`."
        case "take":
            return "You have no entry in the stash. See `git stash list`."
        case "overwrite":
            return "Read it again and keep those changes, or edit only the part that you mean to."
    return f"Leave those files out; `apiary changes` shows whose each is. {_ADOPT}"


def _restore(versions: list[Version]) -> str:
    paths = _quoted([version.path for version in versions])
    # A path in git's :/ form means the same from any folder of the checkout.
    named = " " + _quoted([f":/{version.path}" for version in versions]) if paths else ""
    return f"`apiary restore --agent {versions[0].author}{named}`"


def _quoted(words: list[str]) -> str:
    """For a command line. Empty if the words are too many, or could not be shown as they are."""
    import shlex

    line = shlex.join(words)
    return line if inline(line, _MAX_IN_COMMAND) == line and "`" not in line else ""


def _paths(paths: list[str]) -> str:
    paths = list(dict.fromkeys(paths))
    rest = f" and {len(paths) - _MAX_NAMED} more" if paths[_MAX_NAMED:] else ""
    return ", ".join(inline(path, 60) for path in paths[:_MAX_NAMED]) + rest
