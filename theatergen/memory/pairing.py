"""A ledger and its image store belong together.

With a second store some pictures could not be found, and a second ledger would remove those that only the first needs.
So the store bears the ledger's id. A home's own ledger and folder are a pair without it.
"""

from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Row, select, update

from theatergen.errors import StoreError
from theatergen.memory.database import Database
from theatergen.memory.records import random_id
from theatergen.memory.schema import pairing, uses

if TYPE_CHECKING:
    from theatergen.memory.images import Files


class Pairing:
    def __init__(self, database: Database, files: "Files", at_home: bool) -> None:
        self._database, self._files = database, files
        self._paired = database.read(self._check) or at_home

    def claim(self) -> None:
        """Before the first picture is stored. The id is committed first, so that a crash leaves no stray one."""
        if not self._paired:
            for step in (self._name, self._mark):
                self._database.write(step, ("pairing",))
            self._paired = True

    def _check(self, connection: Connection) -> bool:
        """Whether they are a pair already."""
        row, marker = _row(connection), self._files.marker()
        if marker is not None and not (row and row.id == marker):
            # It may have been marked since this transaction began.
            row = self._database.read(_row)
            if not (row and row.id == marker):
                raise StoreError(f"The image store {self._files.name} belongs to another ledger. Give each its own.")
        if row and row.images and marker is None:
            raise StoreError(
                f"The ledger {self._database.name} keeps its pictures in {row.images}, not in {self._files.name}. "
                "Name that store in THEATERGEN_IMAGES."
            )
        return bool(row and row.images)

    def _name(self, connection: Connection) -> None:
        if _row(connection):
            return
        if connection.scalar(select(uses.c.image).limit(1)):
            raise StoreError(
                f"The ledger {self._database.name} has pictures in its home, not in {self._files.name}. "
                "`theatergen migrate` moves a home."
            )
        connection.execute(pairing.insert(), {"id": random_id()})

    def _mark(self, connection: Connection) -> None:
        if self._check(connection):
            return
        self._files.mark(id := connection.scalars(select(pairing.c.id)).one())
        if self._files.marker() != id:
            raise StoreError(f"The image store {self._files.name} holds another ledger's pictures. Give each its own.")
        connection.execute(update(pairing).values(images=self._files.name))


def _row(connection: Connection) -> Row[*tuple[Any, ...]] | None:
    return connection.execute(select(pairing)).first()
