"""Tokens for a story's pictures, whose own names are hashes that no link may carry.

A token is the id of the story's first turn, the start of the picture's key, and that key signed with the story's id,
which is random and never shown. So nothing is stored for it, any process can check it, and it dies with its story.
"""

import hmac
import re
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import select

from theatergen.memory.schema import stories, turns, uses
from theatergen.memory.store import Store


def signer(store: Store, owner: str, name: str) -> Callable[[Path], str]:
    own = select(turns.c.id, turns.c.story).join_from(turns, stories).filter_by(owner=owner, name=name)
    first = own.where(turns.c.parent.is_(None)).order_by(turns.c.created).limit(1)
    turn, story = store.database.read(lambda connection: connection.execute(first).first()) or ("", "")
    return lambda path: _token(turn, story, path.stem)


def signed(store: Store, token: str) -> Path | None:
    if not re.fullmatch("[0-9a-f]{66}", token):
        return None
    turn, start = token[:32], token[32:34]
    held = select(uses).join(turns, turns.c.story == uses.c.holder).where(turns.c.id == turn)
    likely = held.where(uses.c.image.between(start, start.ljust(32, "f")))
    rows = store.database.read(lambda connection: connection.execute(likely).all())
    keys = [row.image for row in rows if hmac.compare_digest(token, _token(turn, row.holder, row.image))]
    return store.images.path(keys[0]) if keys else None


def _token(turn: str, story: str, key: str) -> str:
    return turn + key[:2] + hmac.digest(story.encode(), key.encode(), "sha256").hex()[:32]
