import pytest

from tests.support.hub import Hub
from tests.support.postgres import Cluster

POSTGRES = pytest.param("postgres", marks=pytest.mark.postgres)


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture
def hub(world):
    return Hub(world)


@pytest.fixture(params=["sqlite", POSTGRES])
def database(request):
    """None for SQLite."""
    is_postgres = request.param == "postgres"
    return request.getfixturevalue("cluster").new_database() if is_postgres else None
