"""One agent's host: it runs the real hook, event after event, until it is killed.

It notes each event and each acknowledged write in its journal. While it holds a file it keeps a
mark beside it, so that another who is granted that file finds out.
"""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

from apiary_hooks.errors import StoreError
from apiary_hooks.hosts import session_files
from apiary_hooks.install import entries
from apiary_hooks.journal import snapshots
from apiary_hooks.verbs import board, memory_writes, tasks
from apiary_hooks.verbs.context import Caller, open_context
from apiary_hooks.workspace import checkout, processes

FILES = 48
HOOK = entries.program()


class Worker:
    def __init__(self, seed, folder):
        self.seed, self.random, self.folder = seed, random.Random(seed), Path(folder)
        self.journal = (self.folder / f"{seed}.journal").open("a", buffering=1)
        self.held, self.writes = set(), 0
        self.token = processes.find(os.getpid()).token

    def run(self):
        self.hook("SessionStart")
        deeds = [self.edit] * 10 + [self.read] * 4 + [self.next_turn] * 3 + [self.write]
        while os.getppid() == int(os.environ["SOAK_PID"]):
            self.random.choice(deeds)()

    def hook(self, event, **fields):
        payload = json.dumps({"session_id": self.seed, "cwd": os.getcwd(), **fields}).encode()
        self.note("event", event)
        answer = json.loads(subprocess.check_output([HOOK, "claude", event], input=payload) or "{}")
        if "doctor" in (fault := answer.get("systemMessage", "")):
            self.note("fault", fault)
            sys.exit()  # a session hears of each kind once, so a new one takes over
        return answer

    def edit(self):
        name = f"{self.random.randrange(FILES)}.txt"
        call = {"tool_name": "Edit", "tool_input": {"file_path": os.path.abspath(name)}}
        answer = self.hook("PreToolUse", **call)
        if "deny" in json.dumps(answer):
            self.note("denied", self.seed)
            return
        if name not in self.held:
            mark = self.folder / f"{name}.{self.seed}.held"
            mark.write_text(self.token)
            self.held.add(name)
            for other in set(self.folder.glob(f"{name}.*.held")) - {mark}:
                self.check(other)
        Path(name).write_bytes(content := f"{self.seed} {self.random.random()}\n".encode())
        self.hook("PostToolUse", **call)
        self.note("recorded", f"{self.seed} {snapshots.digest(content)}")

    def check(self, mark):
        try:
            if (token := mark.read_text()) and processes.is_alive(token):
                self.note("twice", mark.name)
            elif token:
                mark.unlink()
        except FileNotFoundError:
            return

    def read(self):
        file = os.path.abspath(f"{self.random.randrange(FILES)}.txt")
        self.hook("PostToolUse", tool_name="Read", tool_input={"file_path": file})

    def next_turn(self):
        while self.held:
            (self.folder / f"{self.held.pop()}.{self.seed}.held").unlink()
        self.hook("Stop", stop_hook_active=True)
        self.hook("UserPromptSubmit", prompt="Go on")

    def write(self):
        self.writes += 1
        words, here = f"{self.seed} wrote {self.writes}", checkout.around(".")
        caller = Caller(
            lambda: session_files.read("claude", self.seed) or "SCRIPT", ".", here, False, id
        )
        deed = self.random.choice(["card"] * 18 + ["task", "memory"])
        try:
            with open_context(caller) as visit:
                if deed == "card":
                    board.say(visit, words)
                elif deed == "task":
                    tasks.add(visit, words, status="done")
                else:
                    memory_writes.propose(visit, memory_writes.NewMemory(words))
            self.note("acknowledged", words)
        except StoreError:
            self.note("refused", words)

    def note(self, what, detail):
        self.journal.write(f"{what}\t{detail}\n")


if __name__ == "__main__":
    os.environ["CLAUDE_PID"] = str(os.getpid())
    Worker(*sys.argv[1:]).run()
