"""How the hooks' cost grows with memories, files and agents. `make bench` runs it."""

import argparse
import json
import os
import platform
import subprocess
import sys
import time
from contextlib import ExitStack

import recall_sets
from hooked import Scratch, events, medians_of

from apiary_hooks.db import log
from apiary_hooks.db.store import Store
from apiary_hooks.team import agents, leases, presence, projects
from apiary_hooks.workspace import checkout, processes
from apiary_hooks.workspace.targets import Target

MAX_GROWTH = 1.2
AGENTS, LEASES, EVENTS = 100, 10_000, 1_000_000
MAX_STATUSES = 3
MAX_PROMPT_RATIO = 1.6
MEMORIES = 5000
LARGE = 20_000
JUDGED = "before an edit"


def prompt_with_memories(scratch: Scratch, rounds: int) -> bool:
    facts = list(recall_sets.memories("shop").values())
    texts = (f"{facts[number % len(facts)]} (service {number})" for number in range(MEMORIES))
    rows = [{"id": f"mem_{n:08}", "state": "confirmed", "content": x} for n, x in enumerate(texts)]
    (export := scratch.repo.parent / "export.json").write_text(json.dumps({"memories": rows}))
    screen, keyboard = os.openpty()  # only the person may import
    command = [scratch.apiary, "memory", "import", export]
    subprocess.run(command, stdin=keyboard, env=scratch.env, cwd=scratch.repo, capture_output=True)
    os.close(screen)

    def one_round(number: int) -> dict[str, float]:
        prompt = scratch.hook("UserPromptSubmit", prompt=facts[number % len(facts)][:70])
        return {
            JUDGED: scratch.edit(0, "src/busy.py")[0],
            "a prompt": scratch.milliseconds(*prompt),
        }

    medians = medians_of([one_round(number) for number in range(rounds)])
    assert (
        b"bears on this" in scratch.run(*scratch.hook("UserPromptSubmit", prompt=facts[-1])).stdout
    )
    ratio = medians["a prompt"] / medians[JUDGED]
    print(f"a prompt that recalls some: {medians['a prompt']:.1f} ms, ", end="")
    print(f"{ratio:.2f} x the hook before an edit (at most {MAX_PROMPT_RATIO})")
    return ratio <= MAX_PROMPT_RATIO


def fill(scratch: Scratch, hosts: list[subprocess.Popen]) -> None:
    """Each agent has a real process, and a tenth of the leases are folders and globs."""
    os.environ["APIARY_HOME"] = str(scratch.repo.parent / ".apiary")
    here = checkout.around(str(scratch.repo))
    with Store() as store, store.write() as tx:
        place = projects.locate(tx, here)
        for number, host in enumerate(hosts):
            agent = agents.register(tx, place, "codex", f"crowd{number}")
            agent.process = processes.find(host.pid).token
            presence.hear_from(tx, agent)
            for step in range(EVENTS // AGENTS):
                kind = ("lease.taken", "change.observed", "lease.released")[step % 3]
                log.append(tx, kind, place.project_id, agent.id, detail=f"pkg{number}/{step}.py")
            forms = [("folder", "{}/"), ("glob", "{}/*.py"), *[("file", "{}.py")] * 18]
            targets = [
                Target(checkout=here, kind=kind, path=form.format(f"pkg{number}/m{n}"))
                for n, (kind, form) in enumerate(forms * (LEASES // AGENTS // len(forms)))
            ]
            for slot in leases.slots_for(tx, targets):  # none overlap, so none need be checked
                leases._take(tx, agent, slot, "timed", tx.now + 3600, None)
        assert len(leases.in_project(tx, place.project_id)) >= LEASES


def growth(fresh: Scratch, full: Scratch, rounds: int) -> bool:
    def one_round() -> dict[str, float]:
        times = {}
        for name, scratch in (("fresh", fresh), ("full", full)):
            before, after = scratch.edit(0, "src/busy.py")
            scratch.edit(1, f"src/{time.time()}.py")  # so that the prompt has news
            prompt = scratch.milliseconds(*scratch.hook("UserPromptSubmit"))
            cases = {JUDGED: before, "after an edit": after, "a prompt": prompt}
            times |= {f"{case}, {name}": taken for case, taken in cases.items()}
        return times

    with ExitStack() as stack:
        sleepers = (subprocess.Popen(["cat"], stdin=subprocess.PIPE) for _ in range(AGENTS))
        fill(full, [stack.enter_context(sleeper) for sleeper in sleepers])
        medians = medians_of([one_round() for _ in range(rounds)])
        assert len(json.loads(full.run([full.apiary, "agents", "--json"]).stdout)) > AGENTS
    ratios = []
    for case in (JUDGED, "after an edit", "a prompt"):
        few, many = medians[f"{case}, fresh"], medians[f"{case}, full"]
        ratios.append(many / few)
        print(f"{case:<32}{few:6.1f} ms fresh,{many:6.1f} ms full{many / few:7.2f} x")
    return max(ratios) <= MAX_GROWTH


def shell_hooks(scratch: Scratch, rounds: int) -> bool:
    def one_round(number: int) -> dict[str, float]:
        return {
            "git status": scratch.milliseconds(["git", "status", "--porcelain"]),
            "around an edit": sum(scratch.edit(0, "src/busy.py")),
            "around a writing command": scratch.shell(f"cd src && echo {number} >> busy.py"),
            "around a read-only command": scratch.shell("grep -c x src/busy.py | wc -l || true"),
        }

    medians = medians_of([one_round(number) for number in range(rounds)])
    assert events(scratch, "change.observed") == 20 + 2 * rounds
    for case, median in medians.items():
        print(f"{case:<32}{median:6.1f} ms")
    allowed = medians["around an edit"] + MAX_STATUSES * medians["git status"]
    print(f"around a writing command: at most {allowed:.1f} ms")
    return medians["around a writing command"] <= allowed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=60)
    rounds = parser.parse_args().rounds
    print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, ", end="")
    print(f"{os.cpu_count()} cores; medians of {rounds} rounds")
    with Scratch() as scratch:
        print(f"\nWith {MEMORIES:,} memories:")
        within_bars = prompt_with_memories(scratch, rounds)
    with Scratch(LARGE) as scratch:
        print(f"\nIn a repository of {LARGE:,} files:")
        within_bars &= shell_hooks(scratch, rounds)
    with Scratch() as fresh, Scratch() as full:
        print(f"\nWith {AGENTS} agents, {LEASES:,} leases and {EVENTS:,} events:")
        within_bars &= growth(fresh, full, rounds)
    return 0 if within_bars else 1


if __name__ == "__main__":
    sys.exit(main())
