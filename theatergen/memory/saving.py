"""A whole story, out of the ledger's rows and into them."""

import time

from sqlalchemy import Connection, select

from theatergen.memory.leases import batches
from theatergen.memory.pages import folded, lists_keys, page_of, read_pages, store_pages, unfolded
from theatergen.memory.records import SavedStory, random_id
from theatergen.memory.schema import jobs, stories, turns


def save(connection: Connection, owner: str, name: str) -> SavedStory | None:
    if not (story := connection.execute(select(stories).filter_by(owner=owner, name=name)).first()):
        return None
    own = select(turns).filter_by(story=story.id).order_by(turns.c.created, turns.c.number)
    pages = read_pages(connection, story.id)
    done = select(jobs).filter_by(owner=owner, story_name=name, status="done")
    parts = {
        "turns": [
            {**row, "cast_pages": unfolded(row["cast_pages"], pages)} for row in connection.execute(own).mappings()
        ],
        "cast_pages": {key: page for key, page in pages.items() if not lists_keys(page)},
        "jobs": connection.execute(done).mappings().all(),
    }
    return SavedStory.model_validate({**story._mapping, **parts})


def restore(connection: Connection, owner: str, name: str, saved: SavedStory) -> str:
    """Returns the new story's id. Turns keep theirs, unless another copy of the story has them."""
    story, now, old = random_id(), time.time(), [turn.id for turn in saved.turns]
    taken = any(connection.scalar(select(turns.c.id).where(turns.c.id.in_(batch))) for batch in batches(old))
    ids: dict[str | None, str | None] = {None: None, **{id: random_id() if taken else id for id in old}}

    ends = {"head": ids[saved.head], "tip": ids[saved.tip]}
    connection.execute(stories.insert().values(id=story, owner=owner, name=name, seed=saved.seed, created=now, **ends))
    pages = {key: store_pages(connection, story, [page_of(page)])[0][0] for key, page in saved.cast_pages.items()}
    parents_first = sorted(enumerate(saved.turns), key=lambda pair: pair[1].number)
    rows = [
        turn.model_dump(mode="json")
        | {"id": ids[turn.id], "parent": ids[turn.parent], "story": story, "token": random_id()}
        | {"cast_pages": folded(connection, story, [pages[key] for key in turn.cast_pages])}
        | {"page": turn.page and turn.page.model_dump() | {"shows": ids[turn.page.shows]}}
        | {"created": now - (len(old) - place) * 1e-5}
        for place, turn in parents_first
    ]
    connection.execute(turns.insert(), rows)
    if saved.jobs:
        done = {"owner": owner, "story_name": name, "status": "done", "progress": "", "updated": now}
        connection.execute(jobs.insert(), [job.model_dump() | done | {"turn": ids[job.turn]} for job in saved.jobs])
    return story
