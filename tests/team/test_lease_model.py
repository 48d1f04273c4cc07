"""The lease operations, held against a model that is simple enough to be right."""

import tempfile

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from apiary_hooks.db.store import Store
from apiary_hooks.team import agents, leases, presence, projects
from apiary_hooks.workspace import checkout
from apiary_hooks.workspace.targets import Target

# Each path, with the files that it stands for.
PATHS = {
    ("file", "a/x.py"): {1},
    ("file", "a/y.md"): {2},
    ("file", "a/b/z.py"): {3},
    ("file", "w.py"): {4},
    ("folder", "a/"): {1, 2, 3},
    ("folder", "./"): {1, 2, 3, 4},
    ("glob", "**/*.py"): {1, 3, 4},
    ("glob", "a/*.md"): {2},
}
names = st.sampled_from(["ADA", "BOB", "CY"])


class Leases(RuleBasedStateMachine):
    """The model: for each path its holder, when it lapses, and when its timed claim ends."""

    def __init__(self, tx, folder):
        super().__init__()
        self.tx, self.here, self.held = tx, checkout.around(folder), {}
        tx.mark("example")
        self.place = projects.locate(tx, self.here)

    def teardown(self):
        self.tx.settle("example", keep=False)

    def hear_from(self, name):
        presence.hear_from(self.tx, agent := agents.named(self.tx, self.place, name))
        for lease in self.held.values():
            if lease["by"] == name and not lease["timed"]:
                lease["until"] = self.tx.now + 900
        return agent

    @rule(
        name=names,
        paths=st.sets(st.sampled_from(list(PATHS)), min_size=1, max_size=3),
        ttl=st.sampled_from([None, 60, 2000]),
    )
    def claim(self, name, paths, ttl):
        agent, now = self.hear_from(name), self.tx.now
        taken = {file for path, x in self.held.items() if x["by"] != name for file in PATHS[path]}
        is_free = not any(PATHS[path] & taken for path in paths)
        slots = leases.slots_for(
            self.tx, [Target(checkout=self.here, kind=k, path=p) for k, p in paths]
        )
        outcome = leases.claim(self.tx, agent, slots, "checkout", "timed" if ttl else "turn", ttl)
        assert is_free == (not outcome.conflicts)
        for path in paths if is_free else ():
            if not ttl and self.held.get(path, {}).get("timed"):
                self.held[path]["until"] = max(self.held[path]["until"], now + 900)
            else:
                self.held[path] = {
                    "by": name,
                    "until": now + (ttl or 900),
                    "timed": ttl and now + ttl,
                }

    @rule(name=names)
    def end_turn(self, name):
        leases.end_turn(self.tx, self.hear_from(name))
        for lease in (x for x in self.held.values() if x["by"] == name):
            lease["until"] = lease["timed"] or 0
        self.let_time_pass(0)

    @rule(name=names)
    def end_session(self, name):
        presence.end(self.tx, self.hear_from(name), agents.SAID_SO)
        self.held = {path: x for path, x in self.held.items() if x["by"] != name}

    @rule(seconds=st.sampled_from([1, 59, 60, 500, 899, 900]))
    def let_time_pass(self, seconds):
        self.tx.now += seconds
        self.held = {path: x for path, x in self.held.items() if x["until"] > self.tx.now}

    @invariant()
    def the_store_agrees(self):
        stored = leases.in_project(self.tx, self.place.project_id)
        expected = {path: (x["by"], x["until"]) for path, x in self.held.items()}
        assert {(x.kind, x.path): (x.holder, x.expires_at) for x in stored} == expected


def test_leases_follow_the_model():
    with Store() as store, store.write() as tx, tempfile.TemporaryDirectory() as folder:
        tx.now = 1e9
        run_state_machine_as_test(lambda: Leases(tx, folder), settings=settings(max_examples=60))
