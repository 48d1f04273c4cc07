"""The small process that a host keeps, in front of the SDK."""

import signal

import psutil
import pytest

from tests.support.world import posix_only

pytestmark = posix_only


def test_the_sdk_is_started_only_for_a_tool_and_again_if_it_dies(world):
    first = world.mcp()
    listed = first.ask("tools/list")
    server = world.mcp()
    front = psutil.Process(server.process.pid)
    assert (server.hello, server.ask("tools/list")) == (first.hello, listed)
    assert front.children() == []

    assert server.name()
    (sdk,) = front.children()
    sdk.kill()
    world.until(lambda: not sdk.is_running())
    assert server.name()
    (sdk,) = front.children()
    assert server.close() == 0
    assert not sdk.is_running()


@pytest.mark.parametrize("asking", ["SIGTERM", "SIGHUP"])
def test_a_server_that_is_asked_to_end_leaves_nothing_running(world, asking):
    server = world.mcp()
    server.name()
    (sdk,) = psutil.Process(server.process.pid).children()
    server.process.send_signal(signal.Signals[asking])
    server.process.wait(timeout=30)
    world.until(lambda: not sdk.is_running() or sdk.status() == psutil.STATUS_ZOMBIE)
