"""How the journal's cost grows: with the files that a command changes, and with a file's history.

Run it as `hook_cost.py` is run. Linux only, for `sed -i`.
"""

import json
import os
import sys
import time
from collections.abc import Callable

from hooked import Scratch, medians_of

from apiary_hooks.hook import handler
from apiary_hooks.hook.reply import Reply

SIZES, MAX_PER_FILE_GROWTH = (1000, 5000, 20_000), 1.5
FEW, MANY, MAX_GROWTH = 10, 2500, 1.5
LINES, LONG_FILE, ROUNDS = 5000, 25_000, 30


def until_recorded(scratch: Scratch) -> None:
    """A hook that runs out of time leaves its call for a background process, which removes it."""
    while os.listdir(scratch.repo.parent / ".apiary" / "watches"):
        time.sleep(0.02)


def seconds_to_record(files: int) -> float:
    with Scratch(files) as scratch:
        command = "git ls-files | xargs sed -i s/x/y/"
        hooks = scratch.shell(command) / 1000
        began = time.perf_counter()
        until_recorded(scratch)
        taken = hooks + time.perf_counter() - began
        rows = json.loads(scratch.run([scratch.apiary, "changes", "--json"]).stdout)
        assert sum(row["path"].startswith("pkg") and bool(row["inferred"]) for row in rows) == files
    print(f"{files:>8,} files{taken:7.1f} s, {hooks:.1f} of them in hooks", end="")
    print(f"{1000 * taken / files:7.2f} ms a file")
    return taken


def growth_with_files() -> bool:
    per_file = [seconds_to_record(files) / files for files in SIZES]
    ratio = per_file[-1] / min(per_file)
    print(f"The most files cost {ratio:.2f} x the least a file (at most {MAX_PER_FILE_GROWTH})")
    return ratio <= MAX_PER_FILE_GROWTH


class EditedFile:
    """Each edit of its history replaced another line, and all of them are uncommitted."""

    def __init__(self, scratch: Scratch, lines: int, edits: int) -> None:
        self.scratch, self._edits = scratch, 0
        self._file, self._stride = self.scratch.repo / "long.py", lines // MANY
        self._file.write_text("".join(f"value_{number} = 0\n" for number in range(lines)))
        self.scratch.run(["git", "add", "long.py"])
        self.scratch.run(["git", "commit", "-m", "Long"])
        os.environ.update(self.scratch.env)
        for number in range(edits):
            self.edit(f"value_{number * self._stride}", self._handle_here)

    def edit(
        self, name: str, run_hook: Callable[..., float], agent: int = 0
    ) -> tuple[float, float]:
        text, self._edits = self._file.read_text(), self._edits + 1
        old = next(line for line in text.splitlines(keepends=True) if line.startswith(f"{name} "))
        change = {"file": "long.py", "old_string": old, "new_string": f"{name} = {self._edits}\n"}
        before = run_hook(*self.scratch.hook("PreToolUse", agent, **change))
        self._file.write_text(text.replace(old, change["new_string"]))
        return before, run_hook(*self.scratch.hook("PostToolUse", agent, **change))

    def times(self) -> dict[str, float]:
        scratch = self.scratch
        before, after = self.edit("value_0", scratch.milliseconds)
        return {
            "before an edit": before,
            "after an edit": after,
            "around a command": scratch.shell("./nothing || true"),
            "a prompt": scratch.milliseconds(*scratch.hook("UserPromptSubmit")),
            "apiary changes": scratch.milliseconds([scratch.apiary, "changes"]),
        }

    def lines_owned(self) -> int:
        rows = json.loads(
            self.scratch.run([self.scratch.apiary, "blame", "long.py", "--json"]).stdout
        )
        return sum(row["change"] == "added" and row["agent"] != "HUMAN" for row in rows)

    def _handle_here(self, _: list[str], stdin: bytes) -> float:
        """To build a long history without starting Python 5,000 times."""
        reply = Reply(lambda answer: None, began=time.monotonic() + 600)
        handler.handle(reply, ["claude"], stdin, os.getppid(), handler.open_store).close()
        return 0


def growth_with_edits() -> bool:
    with Scratch() as first, Scratch() as second:
        few, many = EditedFile(first, LINES, FEW), EditedFile(second, LINES, MANY)
        rounds = [(few.times(), many.times()) for _ in range(ROUNDS)]
        assert (few.lines_owned(), many.lines_owned()) == (FEW, MANY)
    with_few, with_many = (medians_of(list(each)) for each in zip(*rounds, strict=True))
    for case, taken in with_many.items():
        print(f"{case:<20}{with_few[case]:7.1f} ms{taken:7.1f} ms{taken / with_few[case]:7.2f} x")
    return all(taken <= MAX_GROWTH * with_few[case] for case, taken in with_many.items())


def long_file_after_a_commit() -> None:
    with Scratch() as scratch:
        file = EditedFile(scratch, LONG_FILE, 250)
        scratch.run(*scratch.hook("Stop"))
        file.edit("value_7", scratch.milliseconds, agent=1)
        rows = json.loads(scratch.run([scratch.apiary, "blame", "long.py", "--json"]).stdout)
        peer = next(row["agent"] for row in rows if row["text"].startswith("value_7 "))
        scratch.run([scratch.apiary, "commit", "-m", "Seven", "--agent", peer, "long.py"])
        scratch.run(*scratch.hook("Stop", agent=1))
        medians = medians_of([file.times() for _ in range(ROUNDS)])
        assert file.lines_owned() == 250
    for case, taken in medians.items():
        print(f"{case:<20}{taken:7.1f} ms")


def main() -> int:
    print("Recording one command that changes every file:")
    within_bars = growth_with_files()
    print(f"\nIn {LINES:,} lines, after {FEW} and {MANY:,} edits (at most {MAX_GROWTH} x):")
    within_bars &= growth_with_edits()
    print(f"\nIn {LONG_FILE:,} lines, after 250 edits and a peer's commit:")
    long_file_after_a_commit()
    return 0 if within_bars else 1


if __name__ == "__main__":
    sys.exit(main())
