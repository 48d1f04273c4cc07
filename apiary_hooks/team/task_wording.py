"""What agents are told about tasks, the plan and decisions."""

from collections.abc import Iterator

from apiary_hooks.db.store import Transaction
from apiary_hooks.team import ids, tasks
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.plans import Decision, Plan
from apiary_hooks.team.tasks import Leftover, Task
from apiary_hooks.text import inline, listing, quoted


def task_line(task: Task, reader: Agent) -> str:
    owner = "yours" if task.owner_id == reader.id else task.owner
    state = "ready" if tasks.is_ready(task) else "waiting" if task.status == "todo" else task.status
    facts = filter(None, (owner, None if owner and state == "in_progress" else state))
    return f"{ids.short(task.id)} ({', '.join(facts)}) {quoted(task.title, 60)}"


def plan_line(plan: Plan, room: int) -> str:
    words = quoted(f"{plan.title}: {plan.body}" if plan.body else plan.title, room)
    return f"Plan (`apiary plan show`): {words}"


def decision_line(latest: Decision, total: int) -> str:
    count = f"{total:,}, " if total > 1 else ""
    return f"Decided ({count}`apiary decision list`): {quoted(latest.title, 60)}"


def last_note(tx: Transaction, task: Task, room: int) -> str:
    found = tasks.notes(tx, task, limit=1)
    return f" Last note, by {found[0].author}: {quoted(found[0].body, room)}." if found else ""


def handed_over(tx: Transaction, task: Task, by: Agent, to: Agent) -> str:
    """Short enough to fit among the notices of a briefing."""
    name = ids.short(task.id)
    left = leftovers(tasks.left_behind(tx, task), to.checkout_id, 60)[:1]
    return (
        f"{by.name} handed you a task: {quoted(task.title, 60)} (`apiary task show {name}`)."
        + " ".join([last_note(tx, task, 120), *left])
    )


def waits_to_land(task: Task) -> str:
    need = task.unlanded[0]
    return (
        f"{ids.short(task.id)} needs {ids.short(need.needed_id)}, whose code is on the branch "
        f"{quoted(need.branch or '', 80)}. It is ready once that has landed."
    )


def in_full(tx: Transaction, task: Task) -> str:
    """For an agent that was started for this task, and may have no leave to run apiary."""
    name, paths = ids.short(task.id), [inline(path) for _, path, _ in task.paths]
    told = f"Your task is {name}, by {task.author}: {quoted(task.title, 200)}."
    told += f" {quoted(task.body, 3500)}" if task.body else ""
    told += f" Its paths: {listing(paths, 300)}." if paths else ""
    return f"{told}{last_note(tx, task, 1500)} (`apiary task show {name}`)"


def changes(
    tx: Transaction, by: Agent, before: Task, task: Task, has_note: bool
) -> Iterator[tuple[str, str]]:
    """Topics and notices, for the owner of a task that someone else has changed."""
    name = ids.short(task.id)
    deeds = {}
    if has_note:
        (note,) = tasks.notes(tx, task, limit=1)
        deeds[f"note {note.created_at}"] = (
            f"added a note to your task {name}: {quoted(note.body, 600)}"
        )
    if task.title != before.title:
        deeds["title"] = f"renamed your task {name} to {quoted(task.title, 200)}"
    if task.body != before.body:
        deeds["body"] = f"rewrote your task {name}"
    if task.paths != before.paths:
        deeds["paths"] = f"changed the paths of your task {name}"
    if task.unmet > before.unmet:
        deeds["needs"] = f"made your task {name} depend on one that is unfinished"
    if task.status != before.status and task.status not in tasks.CLOSED:
        deeds["task"] = f"moved your task {name} to {task.status}"
    return ((x, f"{by.name} {deed} (`apiary task show {name}`).") for x, deed in deeds.items())


def leftovers(left: list[Leftover], readers_checkout: str | None, room: int) -> list[str]:
    groups: dict[tuple[str, str], list[Leftover]] = {}
    for leftover in left:
        groups.setdefault((leftover.agent, leftover.checkout_id), []).append(leftover)
    sentences = []
    for (name, checkout_id), group in groups.items():
        paths = listing([inline(leftover.path) for leftover in group], room)
        where = "" if checkout_id == readers_checkout else f"in {inline(group[0].root)}, "
        step = f"{where}`apiary adopt --agent {name}` takes them over"
        sentences.append(f"{name} left uncommitted changes in {paths}; {step}.")
    return sentences
