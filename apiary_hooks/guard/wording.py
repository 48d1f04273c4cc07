"""What an agent and the person are told of a call that puts work at risk."""

import os

from apiary_hooks.guard.judging import Risk, Victims
from apiary_hooks.journal.wording import possessive
from apiary_hooks.text import inline, shell_words, some_paths

_MAX_NAMED = 6

BLOCKED = (
    "apiary blocked this deliberately; it is not a tool error, and nothing was run or written."
)
_OVERRIDE = "The person can override this by doing it in their own terminal."
_ADOPT = "If the person has asked you to take over that work, run `apiary adopt PATH` first."
_RETRY = "Run `git status`, and try again, naming the files if you can."

UNCHECKED_DENIAL = (
    f"{BLOCKED} It may discard uncommitted work, and the check did not finish. {_RETRY} If it is "
    f"stopped again, tell the person to run `apiary doctor`. {_OVERRIDE}"
)
UNCHECKED_QUESTION = (
    "apiary: This may discard uncommitted work, and the check did not finish. What it discards may "
    "be gone for good."
)
RAN_UNCHECKED = "A command that may discard work ran unchecked, and not all of that may be kept."

_HARM = {
    "discard": "It would discard uncommitted work of {who}",
    "remove": "It would remove uncommitted work of {who}",
    "rename": "It would move away uncommitted work of {who}",
    "stash": "It would stash uncommitted work of {who}",
    "autostash": "It would stash uncommitted work of {who}",
    "sweep": "It would stage or commit uncommitted work of {who}",
    "move": "It would move this checkout's branch under {who}",
    "rewrite": "It would rewrite or drop a commit made by {who}",
    "take": "That stash entry was made by {who}",
    "overwrite": "It would replace a file that has changes you have not read, by {who}",
}
_DEEDS = {"stash": "stash", "overwrite": "replace", "remove": "remove"}


def denial(risks: list[Risk]) -> str:
    return f"{BLOCKED} {_explained(risks)} {_OVERRIDE}"


def warning(risks: list[Risk]) -> str:
    return f"This call is not safe for others. {_explained(risks)}"


def denial_for_good(risks: list[Risk]) -> str:
    if unkept := _unkept(risks):
        step = "Do the rest and leave those alone, as `git clean -e PATH` and `cp -n` do."
        return f"{BLOCKED} It would destroy {unkept}, which apiary cannot keep. {step} {_OVERRIDE}"
    return f"{BLOCKED} It may discard uncommitted work, {_doubt(risks)} {_RETRY} {_OVERRIDE}"


def not_kept(risks: list[Risk]) -> str:
    if unkept := _unkept(risks):
        return f"A call destroys {unkept}, of which apiary has kept no copy."
    return f"A call may discard uncommitted work, {_doubt(risks)}"


def dropped_commits(risks: list[Risk]) -> str:
    tips = [risk.persons_commits[0][:10] for risk in risks if risk.persons_commits]
    return " ".join(
        f"This call drops commits that no agent made and no other branch has, up to {tip}. "
        f"To bring them back: `git branch rescued-{tip[:4]} {tip}`"
        for tip in tips
    )


def question(risks: list[Risk]) -> str:
    """For the host's permission dialog, where the person reads it."""
    sentences = ["apiary:"]
    may = "may" if any(risk.threat.is_guess or risk.threat.doubt for risk in risks) else "would"
    if kept := [(x, path) for risk in risks for x, path in risk.others if path not in risk.unkept]:
        action = _DEEDS.get(next(risk for risk in risks if risk.others).threat.kind, "discard")
        whose = (
            f"{possessive(name)} uncommitted work in {some_paths(paths)}"
            for name, paths in _by_owner(kept, with_host=False).items()
        )
        sentences.append(f"This {may} {action} {', and '.join(whose)}.")
    if unkept := _unkept(risks):
        sentences.append(f"This {may} destroy {unkept} for good: apiary cannot keep a copy.")
    elif any(risk.is_for_good for risk in risks):
        sentences.append(f"This may discard uncommitted work for good, {_doubt(risks)}")
    elif kept:
        sentences.append("A copy is kept, and `apiary status` will say how to bring it back.")
    return " ".join(filter(None, [*sentences, dropped_commits(risks)]))


def _unkept(risks: list[Risk]) -> str:
    first = risks[0].threat.checkout.root
    return some_paths(
        [
            path if root == first else f"{os.path.basename(root)}/{path}"
            for risk in risks
            for root, path in ((risk.threat.checkout.root, path) for path in risk.unkept)
        ]
    )


def _doubt(risks: list[Risk]) -> str:
    doubt = next(risk.threat.doubt for risk in risks if risk.threat.doubt)
    return f"and apiary could not check or keep it: {inline(doubt, 400).rstrip('.')}."


def _by_owner(victims: Victims, *, with_host: bool) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for owner, path in victims:
        who = f"{owner.name} ({owner.host})" if with_host else owner.name
        found.setdefault(who, []).extend(filter(None, [path]))
    return dict(list(found.items())[:_MAX_NAMED])


def _explained(risks: list[Risk]) -> str:
    threat = risks[0].threat
    victims = [victim for risk in risks if risk.threat.kind == threat.kind for victim in risk.peers]
    by_owner = _by_owner(victims, with_host=True)
    named = (f"{who}: {some_paths(paths)}" if paths else who for who, paths in by_owner.items())
    guess = (
        "Its paths could not be worked out, so it counts for all that they may be. Spell them out."
    )
    return f"{_HARM[threat.kind].format(who='; '.join(named))}. " + (
        guess if threat.is_guess else _remedy(risks[0])
    )


def _remedy(risk: Risk) -> str:
    own, root = shell_words([*risk.own_paths]), shell_words([risk.threat.checkout.root])
    match risk.threat.kind:
        case "discard" if risk.has_own_lines:
            return f"To discard only your own changes: `apiary restore --discard`. {_ADOPT}"
        case "stash" if own:
            return f"To stash only yours: `git -C {root} stash push -u -- {own}`."
        case "sweep":
            return f'To commit only your own changes: `apiary commit -m "..."`. {_ADOPT}'
        case "move" | "autostash":
            return (
                "Commit your work with `apiary commit`, and go on in a worktree of your own: "
                "`git worktree add ../NAME BRANCH`, with -b before a new branch."
            )
        case "rewrite":
            return 'Make a new commit instead, with `apiary commit -m "..."` or `git revert`.'
        case "take" if risk.own_stash is not None:
            return f"Yours is `git stash pop 'stash@{{{risk.own_stash}}}'`."
        case "take":
            return "You have no entry in the stash. See `git stash list`."
        case "overwrite":
            return "Read it again and keep those changes, or edit only the part that you mean to."
    return f"Leave those files out; `apiary changes` shows whose each is. {_ADOPT}"
