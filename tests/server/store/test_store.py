"""The store: its schema, its migrations and its writer."""

import asyncio
import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import insert, select

from farhand_server.errors import Refusal
from farhand_server.store import schema
from farhand_server.store.database import open_database
from farhand_server.store.store import Change, Store, WriteFailed


def is_not_the_index(name, kind, _):
    return not (kind == "table" and name.startswith(("words", "note_words")))


def test_the_migrations_make_the_schema_that_the_code_uses(tmp_path):
    with open_database(tmp_path / "store.db").connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_not_the_index})
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2


def test_a_migration_that_fails_leaves_nothing_half_done(tmp_path):
    with sqlite3.connect(path := tmp_path / "store.db") as raw:
        raw.execute("CREATE TABLE devices (in_the_way)")
    with pytest.raises(Refusal, match="already exists"):
        open_database(path)
    assert raw.execute("SELECT name FROM sqlite_master").fetchall() == [("devices",)]


def test_a_newer_or_damaged_store_is_named_and_left_alone(tmp_path):
    open_database(newer := tmp_path / "newer.db")
    with sqlite3.connect(newer) as raw:
        raw.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Refusal, match="newer Farhand"):
        open_database(newer)
    (damaged := tmp_path / "damaged.db").write_bytes(b"not a database" * 100)
    with pytest.raises(Refusal, match=r"damaged\.db: file is not a database"):
        open_database(damaged)
    assert damaged.read_bytes() == b"not a database" * 100


async def test_a_change_is_whole_or_absent_and_fails_no_other(tmp_path):
    store = Store(tmp_path / "store.db")

    def change(*rules):
        made = Change()
        for rule in rules:
            made.add(insert(schema.rules), {"workspace": "w", "rule": rule, "fingerprint": ""})
        return store.commit(made)

    outcomes = await asyncio.gather(
        change("a"), change("b", "a"), change("c"), return_exceptions=True
    )
    assert [type(outcome) for outcome in outcomes] == [type(None), WriteFailed, type(None)]
    assert [row.rule for row in store.rows(select(schema.rules))] == ["a", "c"]
    await store.close()
