"""Queries on the tree of turns. Each walks only as far as its answer lies."""

from typing import Any

from sqlalchemy import CTE, ColumnElement, Connection, Row, select, type_coerce

from theatergen.errors import StoreError
from theatergen.memory.records import Turn
from theatergen.memory.schema import turns
from theatergen.memory.text import Words

PLACE = type_coerce(turns.c.picture["place"].as_string(), Words).label("place")


def turn_row(connection: Connection, id: str) -> Row[*tuple[Any, ...]]:
    if (row := connection.execute(select(turns).filter_by(id=id)).first()) is None:
        raise StoreError("The story was deleted while it was in use.")
    return row


def read_turn(connection: Connection, id: str | None) -> Turn | None:
    return None if id is None else Turn(**turn_row(connection, id)._mapping)


def ancestors(last: str, *columns: ColumnElement[Any], first: int = 1) -> CTE:
    """`last` and the turns before it, back to the number `first`."""
    step = select(turns.c.id, turns.c.parent, turns.c.number, *columns)
    chain = step.filter_by(id=last).cte(recursive=True)
    return chain.union_all(step.join(chain, turns.c.id == chain.c.parent).where(chain.c.number > first))


def ancestor(connection: Connection, last: str | None, number: int) -> str | None:
    """The turn with this number on the way to `last`."""
    if last is None:
        return None
    chain = ancestors(last, first=number)
    found: str | None = connection.scalar(select(chain.c.id).filter_by(number=number))
    return found


def next_turn(connection: Connection, story: str, head: Turn | None, tip: str | None) -> Turn | None:
    """The child of `head` that leads to `tip`, or else its newest."""
    children = select(turns.c.id).filter_by(story=story, parent=head and head.id).order_by(turns.c.created.desc())
    ids = connection.scalars(children).all()
    if len(ids) > 1 and (known := ancestor(connection, tip, head.number + 1 if head else 1)) in ids:
        return read_turn(connection, known)
    return read_turn(connection, ids[0] if ids else None)
