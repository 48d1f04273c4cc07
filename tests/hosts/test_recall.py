import pytest

from tests.hosts.stage import DRIVERS
from tests.knowledge.memory.test_recall import INVOICES, add, crowd_out

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize("host", DRIVERS)
def test_a_memory_reaches_the_model_with_its_file_and_another_with_the_prompt(stage, host):
    stage.install(host)
    add(stage.world, "The cron job reads x", "--path", "src/a.py")
    add(stage.world, INVOICES)
    crowd_out(stage.world)

    run = stage.run(host, [{"read": str(stage.repo / "src/a.py")}], prompt="Fix invoice rounding")

    assert run.model_saw(INVOICES) == (host != "droid")  # which reports no prompt when headless
    assert run.model_saw("The cron job reads x")
    run.requests.pop()
    assert not run.model_saw("The cron job reads x")
