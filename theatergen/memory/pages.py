"""A cast in the ledger: pages named by their content, so that a turn adds only those that it changed."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from itertools import groupby

from sqlalchemy import Connection, select

from theatergen.book.model import Cast, Character
from theatergen.memory.schema import cast_pages

PAGE = 16  # characters


def paged(cast: Cast) -> list[list[Character]]:
    return [[cast[id] for id in ids] for _, ids in groupby(sorted(cast), key=lambda id: id // PAGE)]


def store_pages(connection: Connection, story: str, pages: Iterable[Sequence[Character]]) -> tuple[list[str], set[str]]:
    """Returns each page's key, and the pictures on the pages that are new."""
    keys, found = [], {}
    for page in pages:
        rows = [character.model_dump(mode="json", exclude_defaults=True) for character in page]
        keys.append(hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16])
        found[keys[-1]] = page, rows
    stored = set(connection.scalars(select(cast_pages.c.key).filter_by(story=story).where(cast_pages.c.key.in_(keys))))
    images: set[str] = set()
    for key in found.keys() - stored:
        page, rows = found[key]
        connection.execute(cast_pages.insert(), {"story": story, "key": key, "characters": rows})
        images.update(*(character.images for character in page))
    return keys, images


def read_cast(connection: Connection, story: str, keys: Sequence[str]) -> Cast:
    pages = select(cast_pages.c.characters).filter_by(story=story).where(cast_pages.c.key.in_(keys))
    return dict(sorted({row["id"]: Character(**row) for page in connection.scalars(pages) for row in page}.items()))
