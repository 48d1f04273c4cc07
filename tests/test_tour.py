"""The commands of docs/tour.md, run as they are written, while two agents do what it says."""

import re
import shlex

from tests.support.world import ROOT, posix_only


@posix_only
def test_the_tour_works_as_written(world):
    page = (ROOT / "docs/tour.md").read_text("utf-8")
    blocks, names = iter(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)), {}

    def run_next_block():
        typed = re.sub("MAPLE|GRANITE", lambda match: names[match[0]], next(blocks))
        commands = (shlex.split(line)[1:] for line in typed.splitlines())
        return "".join(world.person(*words, typing="y\ny\n").out for words in commands)

    (world.home / ".claude").mkdir()
    assert "Claude Code: installed" in run_next_block()
    run_next_block()
    maple, granite = world.agent(), world.agent()
    names |= {"MAPLE": maple.name, "GRANITE": granite.name}
    for agent in (maple, granite):
        agent.shell("apiary task claim")
    assert re.search(f"billing/ +{maple.name}", run_next_block())

    maple.create("billing/vat.py", "RATE = 19\n")
    assert maple.name in granite.create("billing/other.py", "\n").denial
    run_next_block()
    assert "old rounding" in granite.prompt().context
    granite.create("docs/vat.md", "A mess\n")
    assert "+RATE = 19" in run_next_block()
    run_next_block()
    assert not (world.repo / "docs/vat.md").exists()

    world.run(["sh", "-c", "git stash -u && git stash drop"])
    assert "To bring it back" in run_next_block()
    run_next_block()
    assert world.git("show", "HEAD:billing/vat.py") == "RATE = 19\n"
    assert "Nothing waits for review" in run_next_block()
    assert next(blocks, None) is None
