"""Three agents and a person share files, in any order. The oracle uses none of apiary's code.

Every line is unique, and is known by its key whatever a formatter does to it. For a long run:
python -m pytest tests/journal/test_random_days.py --days 200
"""

import random
import re
from collections import defaultdict
from itertools import count

from tests.journal.in_process import InProcessWorld
from tests.support.world import posix_only

pytestmark = posix_only

OPERATIONS = 100
PERSON = "HUMAN"
COMMITTED, NEW = ["one.txt", "deep/two.txt"], ["new.txt", "deep/er/new.txt"]
KEY = re.compile(r"\bk\d+\b")


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(metafunc.config.getoption("--days")))


def keys(text):
    return set(KEY.findall(text))


class Day:
    def __init__(self, world, seed):
        self.world, self.dice, self.numbers = world, random.Random(seed), count()
        self.author = {}  # of each line
        self.born_in = {}  # the turn in which an agent wrote it
        self.stands_for = {}  # the line that it replaced
        self.deleters = defaultdict(set)
        self.rejected = {}  # with the turn that removed it, if an undo may bring it back
        self.wiped = set()  # by someone else's reset or stash, and not seen since
        self.seen = set()
        self.saved_after = {}  # how many lines had been seen when the person saved each
        for path in COMMITTED:
            self.save(path, [self.line(PERSON) for _ in range(12)])
        self.git("add", ".")
        self.git("commit", "-qm", "Files")
        self.agents = [world.agent() for _ in range(3)]
        self.turn = {agent.name: (agent.name, 0) for agent in self.agents}

    # What is there.

    def git(self, *arguments):
        return self.world.run(["git", *arguments]).out

    def read(self, path):
        file = self.world.repo / path
        return file.read_text().splitlines(keepends=True) if file.exists() else []

    def save(self, path, lines):
        (self.world.repo / path).parent.mkdir(parents=True, exist_ok=True)
        (self.world.repo / path).write_text("".join(lines))

    def on_disk(self):
        return {KEY.search(x)[0]: x for path in COMMITTED + NEW for x in self.read(path)}

    def in_head(self):
        return keys(self.git("grep", "-h", "k", "HEAD"))

    def uncommitted(self):
        return self.on_disk().keys() - self.in_head()

    def line(self, author):
        key = f"k{next(self.numbers)}"
        self.author[key] = author
        self.born_in[key] = self.turn[author] if author != PERSON else None
        self.saved_after[key] = len(self.seen) if author == PERSON else key
        value = self.dice.choice(["same words as others", f"v{key[1:]}"])
        return f"{key}={value}\n"

    # What they do.

    def changed(self, lines, author, spared=()):
        """A random line, and what `author` makes of it."""
        old = self.dice.choice([line for line in lines if line not in spared])
        key, roll = KEY.search(old)[0], self.dice.random()
        if roll < 0.4:
            return old, self.dice.choice([old + (new := self.line(author)), new + old])
        if self.author[key] == author and key in self.uncommitted():
            self.rejected[key] = self.turn.get(author)
        if roll < 0.55 and lines[2:]:
            self.deleters[key].add(author)
            return old, ""
        self.stands_for[KEY.search(new := self.line(author))[0]] = key
        return old, new

    def some_file(self):
        return self.dice.choice([x for x in COMMITTED + NEW if len(self.read(x)) > 1] or [None])

    def person_saves(self, path=None, spared=()):
        if path := path or self.some_file():
            old, new = self.changed(lines := self.read(path), PERSON, spared)
            self.save(path, [new if line == old else line for line in lines])

    def edit(self, agent, path=None, spared=(), **between):
        if path := path or self.some_file():
            self.note_hook()
            assert not agent.edit(path, *self.changed(self.read(path), agent.name, spared)).denial
            self.note_hook()

    def edit_with_company(self, agent):
        """The person saves, or a peer edits, between the two hooks of an edit."""
        if not (path := self.some_file()) or len(self.read(path)) < 4:
            return
        self.note_hook([path])
        old, new = self.changed(self.read(path), agent.name)
        peer, spared = self.dice.choice(self.agents), (old, *new.splitlines(keepends=True))

        def company():
            self.person_saves(path, spared) if peer is agent else self.edit(peer, path, spared)

        agent.edit(path, old, new, **{self.dice.choice(["before", "after"]): company})
        self.note_hook()

    def write(self, agent):
        path = self.dice.choice(NEW + COMMITTED)
        self.note_hook()
        agent.read(path)
        agent.create(
            path, "".join([*self.read(path), self.line(agent.name), self.line(agent.name)])
        )
        self.note_hook()

    def shell(self, agent, command):
        self.note_hook()
        assert not agent.shell(command).denial
        self.note_hook()

    def run(self, who, command):
        self.shell(who, command) if who else self.world.run(["sh", "-c", command])

    def append(self, agent):
        path = self.dice.choice(NEW + COMMITTED)
        command = f"mkdir -p deep/er; echo '{self.line(agent.name).strip()}' >> {path}"
        if self.dice.random() < 0.5:  # then it can only be inferred
            (script := self.world.home / "script.sh").write_text(command)
            command = f"sh {script}"
        self.shell(agent, command)

    def format(self, who):
        """Only uncommitted lines, as a formatter does in a repository that it has been through."""
        for path in self.some_file(), self.some_file():
            rules = "".join(f"s/^{key}=/{key} = /\n" for key in self.uncommitted())
            (script := self.world.home / "format.sed").write_text(rules)
            if path:
                self.note_hook() if who else self.look()
                self.run(who, f"echo {path} | xargs sed -i.bak -f {script}; rm -f {path}.bak")

    def wipe(self, who):
        path = self.dice.choice(COMMITTED)
        commands = ["git reset -q --hard", f"git checkout -- {path}", "git clean -fdq"]
        command = self.dice.choice([*commands, "git stash -q", "git stash -qu"])
        before, name = self.uncommitted(), who.name if who else PERSON
        self.run(who, command)
        for key in before - self.on_disk().keys():
            if self.author[key] != name:
                self.wiped.add(key)
            elif "stash" not in command:
                self.rejected[key] = self.turn.get(name)

    def unstash(self, who):
        if self.git("stash", "list") and not self.git("status", "--porcelain"):
            if who is None:
                self.look()
            self.run(who, "git stash pop -q || { git reset -q --hard; git clean -fdq; }")
            self.look()

    def person_commits(self):
        self.git("add", "-A", self.dice.choice([".", "deep"]))
        self.git("commit", "-qm", "By the person")

    def next_turn(self, agent):
        self.note_hook()
        if self.dice.random() < 0.8:  # or else it was interrupted
            agent.stop()
        agent.prompt()
        self.turn[agent.name] = (agent.name, self.turn[agent.name][1] + 1)

    def look(self):
        self.note_hook()
        self.world.cli("changes", "--json")

    def note_hook(self, paths=COMMITTED + NEW):
        self.seen |= keys("".join(line for path in paths for line in self.read(path)))

    # What apiary is asked to do, and what must hold of it.

    def command(self, *arguments, agent=None, may_remove=(), may_revive=lambda key: False):
        self.note_hook()
        before, uncommitted = self.on_disk(), self.uncommitted()
        done = self.world.cli(*arguments, agent=agent, code=None)
        assert done.code in (0, 1), done
        after = self.on_disk()
        removed = uncommitted - after.keys()
        assert {self.author[key] for key in removed} <= set(may_remove), (arguments, removed)
        revived = (after.keys() - before.keys() - self.in_head()) & self.rejected.keys()
        assert not [key for key in revived if not may_revive(key)], (arguments, revived)
        self.rejected |= dict.fromkeys(removed, self.turn.get(agent))
        return done

    def commit(self, name):
        disk, head = self.on_disk(), self.in_head()
        own = {key: disk[key] for key in disk.keys() - head if self.author[key] == name}
        caller = name if name != PERSON and self.dice.random() < 0.5 else None
        options = ["--inferred", *([] if caller else ["--agent", name])]
        done = self.command("commit", "-m", "Work", *options, agent=caller)
        assert self.on_disk() == disk
        assert done.code == 0 or not own, done
        if done.code == 0:
            now = {
                KEY.search(x)[0]: f"{x}\n" for x in self.git("grep", "-h", "k", "HEAD").splitlines()
            }
            assert {key: now[key] for key in now.keys() - head} == own
            for key in head - now.keys():
                assert key not in disk
                assert name in self.deleters[key] | {self.author[x] for x in self.heirs(key)}, key
            assert not [
                key
                for key in own
                if self.stands_for.get(key) in now.keys() - disk.keys() - self.contested(key)
            ]

    def heirs(self, key):
        """What has replaced a line. Of lines saved between the same two hooks, any may have."""
        found, new = set(), {key}
        while new:
            moments = {self.saved_after[x] for x, old in self.stands_for.items() if old in new}
            new = {x for x, moment in self.saved_after.items() if moment in moments} - found
            found |= new
        return found

    def contested(self, key):
        """The line that it replaced, if anybody else has ever deleted or replaced that."""
        old = self.stands_for.get(key)
        return (
            {old} if self.deleters[old] or list(self.stands_for.values()).count(old) > 1 else set()
        )

    def restore(self, agent):
        name = self.dice.choice([*self.turn, PERSON])
        what = self.dice.choice([["."], ["--agent", name]])
        done = self.command("restore", *what, agent=agent and agent.name)
        if done.code == 0 and "is still listed" not in done.out:
            due = {
                key for key in self.wiped & self.seen if what == ["."] or self.author[key] == name
            }
            missing = due - self.on_disk().keys() - self.rejected.keys() - self.in_history()
            assert not missing, (missing, what, done)

    def discard(self, agent):
        self.command("restore", "--discard", agent=agent.name, may_remove=[agent.name])

    def undo(self, agent):
        name, before = agent.name, self.on_disk()
        own = {key for key in self.uncommitted() if self.author[key] == name}

        def was_removed_by_a_turn(key):
            return bool(self.rejected[key]) and self.rejected[key][0] == name

        done = self.command(
            "undo", name, "--yes", "--json", may_remove=[name], may_revive=was_removed_by_a_turn
        )
        if "turns" in done.json:  # even if a conflict left one file alone
            (number,) = done.json["turns"]
            of_turn = {key for key in self.author if self.born_in[key] == (name, number - 1)}
            self.wiped -= of_turn
        if done.code == 0:
            assert own - self.on_disk().keys() == own & of_turn
            if before != self.on_disk() and self.dice.random() < 0.3:
                self.world.cli("undo", PERSON, "--yes")
                assert self.on_disk() == before

    def in_history(self):
        return keys(self.git("log", "-p", "--branches"))

    def check_all_is_restorable(self):
        missing = self.seen - self.on_disk().keys() - self.in_history()
        for version in self.world.cli("restore", "--list", "--diff", "--json").json:
            if missing & keys("".join(re.findall(r"(?m)^\+.*", version["diff"]))):
                self.world.cli("restore", "--version", version["version"])
                missing -= self.on_disk().keys()
        assert not missing

    def play(self):
        agent = self.dice.choice(self.agents)
        anyone = self.dice.choice([*self.agents, None])
        choices = [
            (18, self.edit, agent),
            (8, self.edit_with_company, agent),
            (10, self.person_saves),
            (4, self.write, agent),
            (6, self.append, agent),
            (4, self.format, anyone),
            (7, self.wipe, anyone),
            (4, self.unstash, anyone),
            (1, self.person_commits),
            (10, self.next_turn, agent),
            (8, self.commit, anyone.name if anyone else PERSON),
            (10, self.restore, anyone),
            (2, self.discard, agent),
            (8, self.undo, agent),
        ]
        ((_, action, *arguments),) = self.dice.choices(choices, [x[0] for x in choices])
        print(action.__name__, [getattr(x, "name", x) for x in arguments])
        action(*arguments)
        present = self.on_disk().keys()
        self.wiped -= present
        self.rejected = {key: turn for key, turn in self.rejected.items() if key not in present}


def test_nothing_is_lost_wrongly_committed_or_revived(home, monkeypatch, seed):
    monkeypatch.setenv("APIARY_ENFORCEMENT", "nag")
    with InProcessWorld(home) as world:
        monkeypatch.chdir(world.repo)
        day = Day(world, seed)
        for _ in range(OPERATIONS):
            day.play()
        day.check_all_is_restorable()
        assert world.faults() == []
