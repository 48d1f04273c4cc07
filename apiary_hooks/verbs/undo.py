"""Taking back an author's last turns."""

import os
from dataclasses import dataclass
from itertools import islice
from typing import Any

from typing_extensions import TypedDict

from apiary_hooks import names
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.formats.records import build
from apiary_hooks.journal import calls, causes, changes, undoing, wording, writing
from apiary_hooks.journal.blame import Mark
from apiary_hooks.journal.causes import Cause
from apiary_hooks.journal.journal import Journal
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.journal.undoing import Turn
from apiary_hooks.journal.writing import WritePlan, Written
from apiary_hooks.team import notices
from apiary_hooks.team.agents import Agent
from apiary_hooks.text import counted, some_paths
from apiary_hooks.verbs import authors, rewrites
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.rewrites import RewrittenFile
from apiary_hooks.workspace import checkout

_MAX_DIFF_SHOWN = 200  # lines, unless it is asked for


class UndoneFile(RewrittenFile):
    checkout: str


class UndoView(TypedDict):
    agent: str
    turns: list[int]
    files: list[UndoneFile]
    commits: list[str]
    done: bool


@dataclass
class _Part:
    """The steps to undo in one checkout, by path."""

    journal: Journal
    steps: dict[str, list[Any]]


class Undoing:
    """The turns are chosen once, so that what is done is what was shown."""

    def __init__(self, ctx: Context, name: str | None, count: int) -> None:
        ctx.git_root()
        self._ctx, journal = ctx, ctx.journal()
        with ctx.store.write() as tx:
            self._caller = ctx.actor(tx)
            self._agent = _whose(ctx, tx, self._caller, name)
            turns = undoing.turns_of(tx, self._agent, ctx.project_id)
            self._turns: list[Turn] = list(islice(turns, count))
        self._name = self._agent.name if self._agent else names.PERSON
        if not self._turns:
            done = "changed a file" if self._agent else "had apiary write a file"
            raise InputError(
                f"There is nothing to undo: {self._name} has no turn left that {done}."
            )
        self._notes: list[str] = []
        self._numbers = {step["seq"] for turn in self._turns for step in turn.steps}
        self._parts = self._by_checkout(journal)
        self._committed: set[str] = set()
        self._touched: set[str] = set()  # where others' lines lie next to the turns'

    @property
    def numbers(self) -> list[int]:
        return [turn.number for turn in self._turns]

    def preview(self, *, with_diff: bool) -> Result[UndoView]:
        results = self._run(Cause(causes.UNDO), previews=True)
        lines = [f"This takes back {self._which()}:", *map(self._summary, _changed(results))]
        diffs = [result.diff for _, result in _changed(results)]
        is_short = sum(diff.count("\n") + 1 for diff in diffs) <= _MAX_DIFF_SHOWN
        lines += ["", *diffs, ""] if with_diff or is_short else ["Add --diff to see the lines."]
        if touched := sorted(self._touched & {result.path for _, result in _changed(results)}):
            lines.append(
                f"Others have lines next to these, in {some_paths(touched)}. Those stay, so check "
                "that they still make sense."
            )
        if self._agent and self._agent.status == "active" and self._agent.id != self._caller.id:
            lines.append(f"{self._name} may still be at work.")
        return self._result(results, lines if diffs else [], is_done=False)

    def carry_out(self) -> Result[UndoView]:
        self.preview(with_diff=False)  # if it is refused, the turn's lost work must stay listed
        author = authors.of_caller(self._caller)
        with self._ctx.store.write() as tx:
            for part in self._parts:
                rewrites.refuse_if_held(tx, part.journal, self._caller, part.steps)
            # In a turn of its own, so that it can be undone by itself.
            tx.run("agents.begin_turn", id=author.id if author else "")
            cause = authors.cause(tx, author, causes.UNDO, "apiary undo")
            tx.run("agents.begin_turn", id=author.id if author else "")
        results = self._run(cause, previews=False)
        lines = []
        if paths := [result.path for _, result in _changed(results)]:
            self._tell(results, paths)
            again = f"apiary undo {author.name if author else names.PERSON}"
            lines = [
                f"Undid {self._which()}, in {some_paths(paths)}. To take that back: `{again}`."
            ]
            if staged := [x.path for part, x in _changed(results) if _is_staged(part, x.path)]:
                lines.append(
                    f"What was staged of {some_paths(staged)} still is. "
                    "`git restore --staged PATH` takes it out."
                )
        return self._result(results, lines, is_done=True)

    def _by_checkout(self, here: Journal) -> list[_Part]:
        parts: dict[str, _Part | None] = {}
        running, unsure = (
            {call.id for call in calls.everywhere() if call.is_shell and not call.ended_at},
            [],
        )
        for step in sorted((x for turn in self._turns for x in turn.steps), key=lambda x: x["seq"]):
            if step["checkout_id"] not in parts:
                journal = self._journal_of(step["checkout_id"], here)
                parts[step["checkout_id"]] = _Part(journal, {}) if journal else None
            # A command that calls `apiary undo` is known to be running.
            if step["call_id"] in running and step["agent_id"] != self._caller.id:
                unsure.append(step["path"])
            elif part := parts[step["checkout_id"]]:
                with here.store.read() as tx:
                    path = undoing.present_path(tx, step, self._numbers)
                part.steps.setdefault(path, []).append(step)
        if unsure:
            self._notes.append(
                f"What changed in {some_paths(unsure)} during a command that has not ended is "
                "left, since that command may never have run."
            )
        return list(filter(None, parts.values()))

    def _journal_of(self, checkout_id: str, here: Journal) -> Journal | None:
        if checkout_id == here.place.checkout_id:
            return here
        with here.store.read() as tx:
            root = tx.one("projects.root", checkout_id=checkout_id)["root"]
        if (found := checkout.holding(root)) and found.root == root and found.is_git:
            return Journal(here.store, found)
        self._notes.append(f"What it did in {root} is left, since that is no git checkout now.")
        return None

    def _run(self, cause: Cause, *, previews: bool) -> list[tuple[_Part, Written]]:
        results = []
        for part in self._parts:

            def plan(file: TrackedFile, _: Mark, part: _Part = part) -> WritePlan:
                entry = part.journal.status.dirty.get(file.path)
                by_git = any(step["kind"] == causes.GIT for step in part.steps[file.path])
                if by_git and entry and "U" in entry.code:
                    raise RefusedError("git left a conflict in it. Resolve or abort that with git")
                undo = undoing.Undo(file, part.steps[file.path], self._numbers)
                self._committed |= {file.path} if undo.is_committed else set()
                others = file.blame.touching(lambda mark: mark.step in self._numbers)
                self._touched |= {file.path} if others else set()
                return undo.plan()

            written = writing.rewrite(part.journal, part.steps, plan, cause, previews=previews)
            results += [(part, result) for result in written]
        return results

    def _tell(self, results: list[tuple[_Part, Written]], paths: list[str]) -> None:
        with self._ctx.store.write() as tx:
            owner = changes.owner_of(tx, self._agent.id if self._agent else None)
            if owner.id not in ("", self._caller.id):
                told = wording.undone(self._caller.name, len(self._turns), paths)
                notices.add(tx, owner.id, f"undone {self._turns[-1].number}", told)
        for part in self._parts:
            written = [result for each, result in results if each is part]
            rewrites.announce(part.journal, self._caller, written, "change.undone", skip=[owner.id])

    def _which(self) -> str:
        if not self._agent:
            commands = ", ".join(f"`{turn.steps[0]['cause']}`" for turn in reversed(self._turns))
            return f"{self._name}'s last {commands}"
        numbers = [str(turn.number) for turn in reversed(self._turns)]
        return f"{self._name}'s {'turns' if numbers[1:] else 'turn'} {', '.join(numbers)}"

    def _summary(self, found: tuple[_Part, Written]) -> str:
        part, result = found
        is_here = part.journal.root == self._ctx.checkout.root
        path = result.path if is_here else os.path.join(part.journal.root, result.path)
        is_guess = any(
            step["grade"] == "inferred" and step["kind"] != causes.DISCARD
            for step in part.steps[result.path]
        )
        return f"  {path}" + (
            " (it changed while a command ran; check that you did not save it then)"
            if is_guess
            else ""
        )

    def _result(
        self, results: list[tuple[_Part, Written]], lines: list[str], *, is_done: bool
    ) -> Result[UndoView]:
        commits = [oid for turn in self._turns for oid in turn.commits]
        problems = rewrites.left_alone([result for _, result in results])
        notes = [*problems, *self._notes]
        if commits or self._committed or not is_done:
            notes.append(_about_commits(commits, sorted(self._committed)))
        if not lines:
            further = (
                f"`apiary undo {self._name} --turns {len(self._turns) + 1}` reaches further back."
            )
            is_barred = bool(commits or self._committed or problems or self._notes)
            lines = [
                f"Nothing of {self._which()} {'can be' if is_barred else 'is left to be'} undone."
            ]
            if is_barred:
                raise RefusedError("\n".join([*lines, *notes, further]))
            lines.append("Run this again for the turn before.")
        view: UndoView = {
            "agent": self._name,
            "turns": self.numbers,
            "files": [
                {**rewrites.view(x), "checkout": part.journal.root}
                for part, x in results
                if x.diff or x.problem
            ],
            "commits": commits,
            "done": is_done,
        }
        return Result(view, "\n".join(lines + notes), ok=not problems)


def _whose(ctx: Context, tx: Transaction, caller: Agent, name: str | None) -> Agent | None:
    """Unless named: the calling agent, or for the person the agent that last changed a file."""
    if name:
        agent = authors.named(ctx, tx, name)
    elif authors.is_agent(caller):
        agent = caller
    elif last := tx.one("steps.last_author", checkout_id=ctx.place.checkout_id):
        lineage = tx.one("agents.by_id", id=last["agent_id"])["lineage"]
        agent = build(Agent, tx.one("agents.by_id", id=lineage.split("/")[1]))
    else:
        raise InputError(
            "There is nothing to undo: no agent has a turn left that changed a file here."
        )
    if authors.is_agent(caller) and not (agent and agent.lineage.startswith(caller.lineage)):
        raise RefusedError("An agent can undo only its own turns. Ask the person to run this.")
    return agent


def _changed(results: list[tuple[_Part, Written]]) -> list[tuple[_Part, Written]]:
    return [(part, result) for part, result in results if result.diff]


def _is_staged(part: _Part, path: str) -> bool:
    entry = part.journal.status.dirty.get(path)
    return entry is not None and not entry.is_untracked and entry.in_index != entry.in_head


def _about_commits(commits: list[str], paths: list[str]) -> str:
    told = "Commits are left alone"
    if commits:
        short = " ".join(oid[:12] for oid in reversed(commits))
        made = counted(len(commits), "commit")
        return f"{told}: it made {made}, which `git revert {short}` takes back."
    if paths:
        return f"{told}, and so is what has been committed of {some_paths(paths)}."
    return f"{told}."
