import pytest
from sqlalchemy import Pool, event

from tests.memory.helpers import SERVERS, open_home, scene, sketching, unsynced


def pytest_generate_tests(metafunc):
    """Every test runs on SQLite and a folder, and on PostgreSQL and S3, unless it chooses one."""
    if not any("backend" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize")):
        metafunc.parametrize("backend", ["sqlite", pytest.param("cluster", marks=pytest.mark.cluster)], indirect=True)


@pytest.fixture(autouse=True)
def backend(request):
    SERVERS[:] = map(request.getfixturevalue, ["postgres", "s3"] if request.param == "cluster" else [])
    yield request.param
    SERVERS.clear()


@pytest.fixture(autouse=True)
def sketches():
    event.listen(Pool, "connect", unsynced)
    with sketching():
        yield
    event.remove(Pool, "connect", unsynced)


@pytest.fixture
def theater():
    return open_home()


@pytest.fixture
def story(llm):
    return open_home(llm=llm).story("test")


@pytest.fixture
def forked(theater):
    """park → beach → cave, and park → moon, which is the present."""
    story = theater.story("forked")
    for book in (scene("a park", "dog"), scene("a beach", "dog", "cat"), scene("a cave", "bat")):
        story.stage(book)
    story.goto(1)
    story.stage(scene("the moon", "dog", "owl"))
    return story
