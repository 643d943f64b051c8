import pytest
from sqlalchemy import Pool, event

from tests.memory.helpers import open_home, scene, sketching, unsynced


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
def forked(theater):
    """park → beach → cave, and park → moon, which is the present."""
    story = theater.story("forked")
    for book in (scene("a park", "dog"), scene("a beach", "dog", "cat"), scene("a cave", "bat")):
        story.stage(book)
    story.goto(1)
    story.stage(scene("the moon", "dog", "owl"))
    return story
