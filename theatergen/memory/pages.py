"""A cast in the ledger: pages named by their content, so that a turn adds only those that it changed.

A page lists characters, or the keys of other pages, which keeps a turn's own list short however large its cast.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, select

from theatergen.book.model import Cast, Character
from theatergen.memory.schema import cast_pages

PAGE = 16  # characters or keys
Page = Sequence[Any]


def store_cast(connection: Connection, story: str, cast: Cast) -> tuple[list[str], set[str]]:
    """Returns the keys that stand for the cast, and the pictures on those of its pages that are new."""
    groups = [[cast[id] for id in ids] for _, ids in groupby(sorted(cast), key=lambda id: id // PAGE)]
    keys, new = store_pages(connection, story, map(page_of, groups))
    changed = (character for key, group in zip(keys, groups, strict=True) if key in new for character in group)
    return folded(connection, story, keys), {image for character in changed for image in character.images}


def page_of(characters: Iterable[Character]) -> Page:
    return [character.model_dump(mode="json", exclude_defaults=True) for character in characters]


def store_pages(connection: Connection, story: str, pages: Iterable[Page]) -> tuple[list[str], set[str]]:
    """Returns each page's key, and which of those are new."""
    keyed = [(hashlib.sha256(json.dumps(page).encode()).hexdigest()[:16], page) for page in pages]
    if not (found := dict(keyed)):
        return [], set()
    stored = select(cast_pages.c.key).filter_by(story=story).where(cast_pages.c.key.in_(found))
    new = found.keys() - connection.scalars(stored)
    for key in new:
        connection.execute(cast_pages.insert(), {"story": story, "key": key, "content": found[key]})
    return [key for key, _ in keyed], new


def folded(connection: Connection, story: str, keys: Sequence[str]) -> list[str]:
    full = len(keys) - len(keys) % PAGE
    lists, _ = store_pages(connection, story, (keys[start : start + PAGE] for start in range(0, full, PAGE)))
    return [*lists, *keys[full:]]


def unfolded(keys: Iterable[str], pages: Mapping[str, Page]) -> list[str]:
    return [inner for key in keys for inner in (pages[key] if lists_keys(pages[key]) else [key])]


def lists_keys(page: Page) -> bool:
    return any(isinstance(item, str) for item in page[:1])


def read_pages(connection: Connection, story: str, keys: Iterable[str] | None = None) -> dict[str, Page]:
    own = select(cast_pages.c.key, cast_pages.c.content).filter_by(story=story)
    rows = connection.execute(own if keys is None else own.where(cast_pages.c.key.in_(keys)))
    return {row.key: row.content for row in rows}


def read_cast(connection: Connection, story: str, keys: Sequence[str]) -> Cast:
    pages = read_pages(connection, story, keys)
    if inner := set(keys := unfolded(keys, pages)) - pages.keys():
        pages |= read_pages(connection, story, inner)
    return {row["id"]: Character(**row) for key in keys for row in pages[key]}
