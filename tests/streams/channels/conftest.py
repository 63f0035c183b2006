import pytest

pytest.importorskip("sqlalchemy")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    from tests.streams.channels.world import World

    world = World(tmp_path_factory.mktemp("catalog"))
    with world.admin:
        yield world


@pytest.fixture
def channel(world, broker):
    from tests.streams.channels.world import Channel

    return Channel(world, broker.url)
