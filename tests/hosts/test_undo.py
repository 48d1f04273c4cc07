"""Undoing a real host's turn."""

import pytest

from tests.hosts.stage import name_told
from tests.support.team import LINES, authors, changed, person_saves

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "opencode"])
def test_the_last_turn_is_undone_and_its_agent_is_told(stage, host):
    world, file = stage.world, stage.repo / "long.txt"
    file.write_text(LINES)
    world.git("add", ".")
    world.git("commit", "-qm", "Add a long file")
    stage.install(host)
    read = {"read": str(file)}
    first = stage.run(host, [read, {"edit": str(file), "old": "line 30", "new": "thirty"}])
    person_saves(world, "line 10\n", "ten\n")
    steps = [
        read,
        {"edit": str(file), "old": "line 20", "new": "twenty"},
        {"write": str(stage.repo / "new.txt"), "content": "new\n"},
        {"shell": "sed -i s/thirty/dreissig/ long.txt && rm src/a.py"},
        {"shell": "echo generated.txt | xargs touch"},
    ]
    stage.run(host, steps, resume=first.session_id)
    assert len(world.git("status", "--porcelain").splitlines()) == 4
    person_saves(world, "line 21\n", "beside it\n")

    world.person("undo", typing="y\n")

    assert world.git("status", "--porcelain") == " M long.txt\n"
    assert file.read_text() == changed(at_10="ten", at_21="beside it", at_30="thirty")
    assert authors(world) == {"ten": "HUMAN", "beside it": "HUMAN", "thirty": name_told(first)}
    assert stage.run(host, [read], resume=first.session_id).model_saw("undid your last turn")
    assert world.faults() == []
