"""Many hosts on one store: python -m tests.soak.soak [PROCESSES EVENTS SEED KILLS]

They are killed at random, and the daemon is killed, frozen and upgraded under them.
"""

import itertools
import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil

from tests.support import daemons

_STORED = """SELECT summary FROM cards UNION ALL SELECT title FROM tasks
UNION ALL SELECT content FROM memories"""
_EDITS = """SELECT session, after_state FROM steps JOIN agents ON agents.id = agent_id
WHERE grade = 'observed'"""
_DENIALS = """SELECT session, count(*) FROM events JOIN agents ON agents.id = agent_id
WHERE kind = 'edit.denied' GROUP BY session"""


def soak(folder, processes=32, events=100_000, seed=1, kills=1000):
    """Counts of what happened, having checked what must hold."""
    repo, chance, numbers = folder / "repo", random.Random(seed), itertools.count()
    env = os.environ | {"APIARY_HOME": str(folder / "apiary"), "APIARY_ENFORCEMENT": "block"}
    env |= {"SOAK_PID": str(os.getpid()), "HOME": str(folder)}
    env |= daemons.own_copy_of_the_package(folder / "site")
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
                counts[_upset_the_daemon(folder, chance)] += 1
            assert not [x for x in workers if (x.poll() or 0) > 0], "a worker crashed"
            workers = [x if x.poll() is None else start() for x in workers]
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
        _wait_until_none(lambda: set(_running_in(folder)) - set(daemons.processes_in(folder)))
        daemons.end_all(folder)
    read_journals()
    _check(folder, notes)
    return counts


def _upset_the_daemon(folder, chance):
    how = chance.choice(["SIGKILL", "SIGSTOP", "upgraded"])
    if how == "upgraded":
        (folder / "site/apiary_hooks/__init__.py").touch()
        return how
    found = daemons.processes_in(folder)
    struck = chance.sample(found, chance.choice([min(len(found), 1), len(found)]))
    for number, pause in ((signal.Signals[how], chance.random()), (signal.SIGCONT, 0)):
        for process in struck:
            with suppress(psutil.Error):
                process.send_signal(number)
        time.sleep(pause)
    return how


def _check(folder, notes):
    assert not [detail for what, detail in notes if what == "twice"], "two holders of one path"
    assert not [x for what, x in notes if what == "fault" and "Unexpected" in x]
    with closing(sqlite3.connect(folder / "apiary" / "apiary.db")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert store.execute("PRAGMA foreign_key_check").fetchall() == []
        stored = Counter(words for (words,) in store.execute(_STORED))
        steps = Counter(f"{who} {state.rpartition(':')[2]}" for who, state in store.execute(_EDITS))
        logged = Counter(dict(store.execute(_DENIALS)))
    assert {steps[edit] for what, edit in notes if what == "recorded"} == {1}
    heard = Counter(session for what, session in notes if what == "denied")
    # Each is logged once. A host may be killed before it hears its last.
    assert {logged[session] - heard[session] for session in logged | heard} in ({0}, {0, 1})
    assert all(stored[words] == 1 for what, words in notes if what == "acknowledged")
    _wait_until_none(lambda: _running_in(folder))


def _wait_until_none(find):
    deadline = time.monotonic() + 30  # for a hook or a git whose host was killed
    while left := find():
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
