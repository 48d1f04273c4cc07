"""What agents and the person are told about lost, undone and adopted work."""

from apiary_hooks.journal import causes
from apiary_hooks.names import PERSON
from apiary_hooks.text import inline, some_paths

_NOT_KEPT = "Not all of it was kept."


def vanished(paths: list[str], by: str | None, kind: str, remedy: str | None) -> str:
    """`remedy` is the command that brings it back, if it was all kept."""
    what = f"Your uncommitted work in {some_paths(paths)} vanished"
    if not by:
        step = f"If they want it back: `{remedy}`." if remedy else _NOT_KEPT
        return (
            f"{what} outside any tool call. The person may have removed it on purpose, so ask "
            f"before you redo it. {step}"
        )
    is_guess = kind == causes.INFERRED
    when = f"while a command of {by}'s ran" if is_guess else f"after a tool call by {by}"
    return f"{what} {when}. " + (f"To bring it back: `{remedy}`." if remedy else _NOT_KEPT)


def undid(author: str, paths: list[str], remedy: str | None) -> str:
    step = f" If that was a mistake: `{remedy}`." if remedy else ""
    return f"You undid {author}'s uncommitted work in {some_paths(paths)}.{step}"


def possessive(name: str) -> str:
    """For the person to read."""
    return "your" if name == PERSON else f"{name}'s"


def loss_for_person(
    author: str, paths: list[str], by: str | None, how: str, remedy: str | None
) -> str:
    what = f"{possessive(author)} uncommitted work in {some_paths(paths)}"
    means = f"with `{inline(how, 80)}`" if by else "outside any tool call"
    step = f"To bring it back: `{remedy}`" if remedy else _NOT_KEPT
    return f"{by or 'Something'} removed {what}, {means}. {step}"


def undone(by: str, turns: int, paths: list[str]) -> str:
    which = "your last turn" if turns == 1 else f"your last {turns} turns"
    return (
        f"{by} undid {which}, in {some_paths(paths)}. Read these files again, and do not redo "
        "that work unless you are asked to."
    )


def rewritten(by: str, paths: list[str]) -> str:
    return (
        f"{by} had apiary bring back or take out uncommitted lines of yours, in "
        f"{some_paths(paths)}. Read again before you go on, and ask before you redo anything."
    )


def intruded_on(by: str, path: str) -> str:
    return (
        f"{inline(path)} changed while a command of {by}'s ran. Read it again. "
        "`apiary blame PATH` shows whose each line is."
    )


def intruded(owner: str, path: str) -> str:
    return (
        f"{inline(path)}, which {owner} is working on, changed while your command ran. "
        "They have been told."
    )


def committed(by: str | None, paths: list[str], oid: str) -> str:
    if not by:
        return f"Your work in {some_paths(paths)} has been committed, and HEAD is now {oid[:12]}."
    return f"{by} committed your work in {some_paths(paths)}, as {oid[:12]}."


def adopted(by: str, paths: list[str]) -> str:
    return f"{by} took over your uncommitted work in {some_paths(paths)}."


def too_large(root: str, paths: list[str]) -> str:
    return (
        f"A snapshot of {root} is incomplete: {some_paths(paths[:1])} and perhaps more is too "
        "large, and cannot be restored. Commit or ignore large and generated files."
    )


def replaced_by_fetched(paths: list[str], command: str) -> str:
    return (
        f"A commit that `{command}` fetched has replaced the ignored {some_paths(paths)}. "
        "apiary keeps no copy of secrets, so look in your editor's history or a backup."
    )


def switched(old: str | None, new: str | None) -> str:
    was, now = (f"the branch {inline(x)}" if x else "a detached HEAD" for x in (old, new))
    return (
        f"This checkout has been switched from {was} to {now} since your last step. A commit "
        "would now go there. Read files again, and ask the person if you are not sure."
    )


def rewound(old: str, new: str, own: list[str]) -> str:
    yours = f" Your commit {own[0][:12]} was amended, rebased or dropped." if own else ""
    return (
        f"Your branch has been moved from {old[:12]} to {new[:12]}, which does not follow "
        f"from it.{yours} See `git log` before you commit or amend."
    )
