import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from theatergen import StoreError, Theater
from theatergen.memory.database import Database
from theatergen.memory.schema import metadata


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgres", marks=pytest.mark.cluster)])
def test_the_migrations_build_the_schema(tmp_path, request, kind):
    place = tmp_path / "ledger.sqlite" if kind == "sqlite" else request.getfixturevalue("ledger_url")
    with Database(place).transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_ledger_from_a_later_release_is_refused_untouched(planner):
    path = planner.home / "ledger.sqlite"
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = path.read_bytes()
    with pytest.raises(StoreError, match="newer TheaterGen"):
        Theater()
    assert path.read_bytes() == before


def test_a_damaged_ledger_is_named(tmp_path):
    (tmp_path / "ledger.sqlite").write_text("not a database" * 100)
    with pytest.raises(StoreError, match=r"ledger\.sqlite"):
        Theater(home=tmp_path)
