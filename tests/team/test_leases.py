import random
from itertools import combinations

from apiary_hooks.db.store import Store
from apiary_hooks.team import agents, leases, patterns, presence, projects, waiting
from apiary_hooks.workspace import checkout, targets

PATHS = ["a.py", "b.md", "src/", "src/a.py", "src/b.md", "src/**/*.py", "**/*.md", "lib/c.py"]


def test_whatever_agents_do_no_two_hold_overlapping_paths_and_claims_are_all_or_none(world):
    dice = random.Random(7)
    here = checkout.around(str(world.repo))
    grants = refusals = 0
    with Store() as store, store.write() as tx:
        place = projects.locate(tx, here)
        for _ in range(1500):
            tx.now += dice.choice([0, 1, 100])
            agent = agents.named(tx, place, dice.choice("ABCD"))
            presence.hear_from(tx, agent)
            deed = dice.random()
            if deed < 0.15:
                leases.end_turn(tx, agent)
            elif deed < 0.25:
                presence.end(tx, agent, agents.SAID_SO)
            else:
                paths = dice.sample(PATHS, dice.randint(1, 2))
                slots = leases.slots_for(tx, [targets.typed(p, here.root, here) for p in paths])
                before = leases.in_project(tx, place.project_id)
                term, ttl = dice.choice([("edit", None), ("turn", None), ("timed", 300)])
                if leases.claim(tx, agent, slots, "checkout", term, ttl).conflicts:
                    refusals += 1
                    assert leases.in_project(tx, place.project_id) == before
                else:
                    grants += 1
                    assert set(paths) <= {lease.path for lease in leases.held_by(tx, agent)}

            for x, y in combinations(leases.in_project(tx, place.project_id), 2):
                assert x.holder == y.holder or not patterns.overlap(x.kind, x.path, y.kind, y.path)
    assert min(grants, refusals) > 200


def test_a_part_of_the_queue_says_what_the_whole_says_of_those_waits(world):
    dice, here, smaller = random.Random(3), checkout.around(str(world.repo)), 0
    with Store() as store, store.write() as tx:
        place = projects.locate(tx, here)
        for _ in range(600):
            tx.now += dice.choice([0, 1, 50])
            agent = agents.named(tx, place, dice.choice("ABCDEF"))
            path = dice.choice(PATHS if dice.random() < 0.03 else ["a.py", "b.md", "src/a.py"])
            slots = leases.slots_for(tx, [targets.typed(path, here.root, here)])
            if dice.random() < 0.3:
                leases.end_turn(tx, agent)
            elif waiting.claim(tx, agent, slots, "checkout", "turn").conflicts:
                waiting.join(tx, agent, slots, "checkout")

            of_path, of_agent = waiting.queue(tx, slots), waiting.queue(tx, agent=agent)
            whole = waiting.queue(tx)
            assert all(wait in whole for wait in of_path + of_agent)
            for wait in whole:
                assert wait in of_path or wait.slots != slots
                parties = {wait.agent_id, *(x.lease.agent_id for x in wait.blockers)}
                assert wait in of_agent or agent.id not in parties
            smaller += len(of_path) < len(whole)
    assert smaller > 50
