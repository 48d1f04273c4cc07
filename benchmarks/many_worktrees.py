"""What `apiary status` takes with 20 worktrees of a large repository, beside its time with one."""

import json
import statistics
import sys

from hooked import Scratch

FILES, WORKTREES, ROUNDS, MAX_RATIO = 20_000, 20, 9, 2


def add_worktree(scratch: Scratch, number: int) -> None:
    """With an agent, and a commit that conflicts with the others'."""
    root = scratch.repo.with_name(f"tree{number}")
    scratch.run(["git", "worktree", "add", "-q", str(root)])
    (root / "pkg0/mod0/f0.py").write_text(f"x = 'tree {number}'\n")
    scratch.run(["git", "-C", str(root), "commit", "-qam", "Work"])
    command, payload = scratch.hook("SessionStart", 100 + number)
    scratch.run(command, json.dumps(json.loads(payload) | {"cwd": str(root)}).encode())


def status_takes(scratch: Scratch) -> tuple[float, float]:
    """Just after main has moved, and later."""
    scratch.run(["git", "commit", "--allow-empty", "-qm", "Move"])
    first, *later = (scratch.milliseconds([scratch.apiary, "status"]) for _ in range(ROUNDS + 1))
    return first, statistics.median(later)


def main() -> int:
    with Scratch(FILES) as scratch:
        add_worktree(scratch, 0)
        _, one = status_takes(scratch)
        for number in range(1, WORKTREES):
            add_worktree(scratch, number)
        first, many = status_takes(scratch)
        listed = json.loads(scratch.run([scratch.apiary, "status", "--json"]).stdout)["branches"]
        assert len(listed) == WORKTREES
    print(f"status: {one:.0f} ms with one worktree, {many:.0f} ms with {WORKTREES}, ", end="")
    print(f"{many / one:.2f} x (at most {MAX_RATIO}); {first:.0f} ms just after main has moved")
    return 0 if many <= MAX_RATIO * one else 1


if __name__ == "__main__":
    sys.exit(main())
