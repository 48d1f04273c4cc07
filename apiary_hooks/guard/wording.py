"""What an agent is told of a call that puts others' work at risk."""

from __future__ import annotations

from apiary_hooks.text import shell_words, some_paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.coordination.agents import Agent
    from apiary_hooks.guard.judging import Risk

_MAX_NAMED = 6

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


def _explained(risks: list[Risk]) -> str:
    kind = risks[0].kind
    by_owner: dict[str, list[str]] = {}
    for owner, path in (victim for risk in risks if risk.kind == kind for victim in risk.victims):
        by_owner.setdefault(f"{owner.name} ({owner.host})", []).extend(filter(None, [path]))
    named = [f"{who}: {some_paths(paths)}" if paths else who for who, paths in by_owner.items()]
    return f"{_HARM[kind].format(who='; '.join(named[:_MAX_NAMED]))}. {_remedy(risks[0])}"


def _remedy(risk: Risk) -> str:
    own = shell_words(risk.own_paths)
    match risk.kind:
        case "discard" if own:
            return f"To discard only your own changes: `apiary restore --discard`. {_ADOPT}"
        case "stash" if own:
            return (
                f"To stash only yours: `git -C {shell_words([risk.root])} stash push -u -- {own}`."
            )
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
