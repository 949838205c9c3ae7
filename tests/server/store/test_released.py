"""A store that a release wrote opens whole in this version."""

import contextlib
import os
import sqlite3
import tempfile
from pathlib import Path

import pytest

from farhand_server.store import schema
from farhand_server.store.database import open_database
from harness.machine import Machine
from harness.waiting import until

each_release = pytest.mark.parametrize(
    "dump", sorted(Path(__file__).with_name("released").glob("*.sql")), ids=lambda path: path.stem
)


@pytest.fixture
def machine():
    """Its path is as long as the recorded one, so that it can take that one's place in a blob."""
    with tempfile.TemporaryDirectory(prefix="", dir="/tmp") as folder:
        if len(os.path.realpath(folder)) != len("/tmp/released"):
            pytest.skip("needs a /tmp that is no link")
        with Machine(f"{folder}/box") as made:
            yield made


@each_release
def test_migration_keeps_every_value_of_every_row(dump, tmp_path):
    with contextlib.closing(sqlite3.connect(path := tmp_path / "store.db")) as store:
        store.executescript(dump.read_text())
        before = {}
        for [table] in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            rows = store.execute(f"SELECT * FROM {table}")
            columns = ", ".join(f'{table}."{column[0]}"' for column in rows.description)
            before[f"SELECT {columns} FROM {table}"] = rows.fetchall()
        revision = 'SELECT alembic_version."version_num" FROM alembic_version'
        assert before.pop(revision) == [(dump.stem,)]
        open_database(path).dispose()
        assert store.execute(revision).fetchall() == [(schema.REVISION,)]
        assert {query: store.execute(query).fetchall() for query in before} == before
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@each_release
def test_all_in_it_is_shown_and_the_turn_that_waited_goes_on(dump, machine, model):
    machine.repository()
    path = machine.home.make(machine.home.state) / "store.db"
    with contextlib.closing(sqlite3.connect(path)) as store:
        then, now = "/tmp/released/box", str(machine.user_home)
        script = dump.read_text().replace(then.encode().hex(), now.encode().hex())
        store.executescript(script.replace(then, now))
    machine.connect(model)

    waiting, pinned = sorted(machine.json("conversations"), key=lambda row: row["title"])
    assert (waiting["title"], waiting["state"]) == ("Make two things", "waiting")
    assert [row["id"] for row in machine.json("conversations", "--pinned")] == [pinned["id"]]
    assert "It subtracts." in machine.run("conversations", "show", pinned["id"]).stdout
    assert [hit["id"] for hit in machine.json("search", "subtr")] == [pinned["id"]]
    assert "run touch" in machine.run("permissions").stdout
    assert "a running Redis" in machine.run("memory").stdout
    assert "Never push" in machine.run("standing").stdout
    assert [(row["name"], row["role"]) for row in machine.json("devices")] == [
        ("laptop", "control")
    ]

    model.script("Both are made.")
    [question] = machine.json("inbox")
    machine.run("answer", question["id"], "allow")
    until(lambda: {row["state"] for row in machine.json("conversations")} == {"idle"})
    assert (machine.cwd / "two").is_dir()
    assert len(model.messages("tool")) == 2
    assert "Make two things" in str(model.messages("user"))
