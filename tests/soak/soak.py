"""Many hosts on one store, killed at random: python -m tests.soak.soak [PROCESSES EVENTS SEED]"""

import itertools
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil

_STORED = """SELECT summary FROM cards UNION ALL SELECT title FROM tasks
UNION ALL SELECT content FROM memories"""


def soak(folder, processes=32, events=100_000, seed=1, kills=1000):
    """Counts of what happened, having checked what must hold."""
    repo, chance, numbers = folder / "repo", random.Random(seed), itertools.count()
    env = os.environ | {"APIARY_HOME": str(folder / "apiary"), "APIARY_ENFORCEMENT": "block"}
    env |= {"SOAK_PID": str(os.getpid()), "HOME": str(folder)}
    subprocess.run(["git", "init", "-q", repo], check=True, env=env)
    subprocess.run([sys.executable, "-m", "apiary_hooks", "agents"], cwd=repo, env=env, check=True)
    notes, offsets, counts = [], Counter(), Counter()

    def start():
        command = [sys.executable, Path(__file__).with_name("worker.py")]
        return subprocess.Popen([*command, f"s{seed}-{next(numbers)}", folder], cwd=repo, env=env)

    def read_journals():
        for journal in folder.glob("*.journal"):
            if journal.stat().st_size > offsets[journal]:
                with journal.open("rb") as stream:
                    stream.seek(offsets[journal])
                    lines = [line for line in stream if line.endswith(b"\n")]
                offsets[journal] += sum(map(len, lines))
                notes.extend(new := [line.decode().rstrip("\n").split("\t") for line in lines])
                counts.update(what for what, _ in new)

    workers = [start() for _ in range(processes)]
    try:
        while counts["event"] < events:
            time.sleep(0.1)
            read_journals()
            if counts["killed"] < kills * counts["event"] / events:
                victim = chance.choice(workers)
                victim.kill()
                victim.wait()
                counts["killed"] += 1
            assert not [x for x in workers if (x.poll() or 0) > 0], "a worker crashed"
            workers = [x if x.poll() is None else start() for x in workers]
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
    read_journals()
    _check(folder, notes)
    return counts


def _check(folder, notes):
    assert not [detail for what, detail in notes if what == "twice"], "two holders of one path"
    assert not [x for what, x in notes if what == "fault" and "Unexpected" in x]
    with closing(sqlite3.connect(folder / "apiary" / "apiary.db")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert store.execute("PRAGMA foreign_key_check").fetchall() == []
        stored = Counter(words for (words,) in store.execute(_STORED))
    assert all(stored[words] == 1 for what, words in notes if what == "acknowledged")
    deadline = time.monotonic() + 30  # for a git whose hook was killed
    while left := _running_in(folder):
        assert time.monotonic() < deadline, left
        time.sleep(0.1)


def _running_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * (process.environ().get("HOME") == str(folder))
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        began, found = time.monotonic(), soak(Path(scratch), *map(int, sys.argv[1:]))
    print(f"All held, over {time.monotonic() - began:.0f} s: {dict(found)}")
