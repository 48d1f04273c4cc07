import socket

import pytest

from tests.hosts.stage import Stage


@pytest.fixture
def stage(world, tmp_path_factory):
    if [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))]:
        pytest.fail("Real hosts run only with a loopback-only network. Use `make test-hosts`.")
    cache = tmp_path_factory.getbasetemp() / "cache"
    with Stage(world, cache) as stage:
        yield stage
