"""Search over a million messages, and recall over 100,000 notes, by a real engine."""

import contextlib
import itertools
import random
import shutil
import sqlite3
import time
from functools import partial

from bench.cache import cached
from bench.figures import medians, number, table
from farhand_proto.events_pb2 import Note
from farhand_proto.library_pb2 import SearchRequest
from farhand_proto.memory_pb2 import NotesRequest
from farhand_server.memory.notes import row_of
from farhand_server.store import passages, schema
from farhand_server.store.database import open_database
from harness.machine import Machine
from harness.model import ScriptedModel, call
from harness.talk import Talk

MESSAGES, NOTES = 1_000_000, 100_000
# One conversation has four messages in five, spread evenly among those of all the others.
OTHERS = 5_000
_COMMONEST = ["the", "to", "and", "test", "file", "function", "error", "should", "configuration"]


def prepare(cache):
    return cached(cache / "memory", _fill, __file__)


def report(options, folder, _):
    words, built = Words(), prepare(options.cache)
    with Machine(folder) as machine, ScriptedModel() as model:
        small, large = built / "small", built / "large"
        shutil.copy(built / "store.db", machine.home.make(machine.home.state))
        machine.connect(model)
        model.otherwise = "Done."
        engine = _Engine(machine, model, large)
        searches = {
            "a word that only an old one has": ("quokka", 1),
            "the commonest word": ("the", 50),
            "one letter": ("t", 50),
            "three common words": ("the test function", 50),
            "a common word of 13 letters": ("configuration", 50),
            "a phrase of common words": ('"the test file"', 50),
            "a common word and a rare one": ("the quokka", 1),
            "a word with 800,000 hits in one conversation": ("hoarded", 1),
        }
        recalls = {
            "a rare word among common ones": ("test the quokka function file", "quokka"),
            "only common words": ("test file function error", "test"),
            "a message of 500 words": (words.some(500), ""),
        }
        searching, recalling = f"Search {MESSAGES:,} messages", f"Recall from {NOTES:,} notes"
        rows = [
            *((f"{searching}: {k}", partial(engine.search, *v)) for k, v in searches.items()),
            (f"{searching}: the agent, in one project of twenty", partial(engine.look, small)),
            *((f"{recalling}: {k}", partial(engine.recall, *v)) for k, v in recalls.items()),
            (f"Find part of a word in {NOTES:,} notes", engine.browse),
        ]
        times = medians(options.runs, dict(rows))
    cells = [[label, number(value, "ms"), "50 ms"] for label, value in times.items()]
    return table(["", "Measured", "Target"], cells)


class _Engine:
    """Each method gives milliseconds: of a call on the local socket, or between two events."""

    def __init__(self, machine, model, workspace):
        self._link, self._model, self._workspace = machine.link(), model, workspace

    def search(self, typed, hits):
        reply, took = self._call("library.Search", SearchRequest(words=typed))
        assert sum(hit.conversation.id.startswith(("long", "other")) for hit in reply.hits), typed
        assert len(reply.hits) >= hits, typed
        return took

    def browse(self):
        reply, took = self._call("memory.List", NotesRequest(words="quokk"))
        assert len(reply.notes) == 1
        return took

    def look(self, project):
        self._model.script(call("search_conversations", query="the"))
        events = self._turn(project, "Look")
        assert events["tool_result"].tool_result.summary == "8 conversations"
        return events["tool_result"].time - events["tool_started"].time

    def recall(self, message, best):
        events = self._turn(self._workspace, message)
        assert best in events["recalled"].recalled.notes[0].text
        return events["recalled"].time - events["turn_started"].time

    def _call(self, method, request):
        talk, began = Talk(self._link, self._workspace), time.perf_counter()
        return talk.call(method, request), 1000 * (time.perf_counter() - began)

    def _turn(self, workspace, message):
        (talk := Talk(self._link, workspace)).turn(message)
        return {event.WhichOneof("kind"): event for event in talk.events()}


class Words:
    """50,000 words, the nth commonest of them 1/n as common as the first."""

    def __init__(self):
        self._chance = chance = random.Random(6)
        letters = "eeettaaooiinnsshrrdlcumwfgypbvk"
        made = ("".join(chance.choices(letters, k=chance.randint(3, 10))) for _ in range(60_000))
        self.ranked = [*dict.fromkeys([*_COMMONEST, *made])][:50_000]
        self._weights = [*itertools.accumulate(1 / n for n in range(1, len(self.ranked) + 1))]

    def some(self, number):
        return " ".join(self._chance.choices(self.ranked, cum_weights=self._weights, k=number))


def _fill(folder):
    """With the engine's own statement and triggers. Sending that many would take hours."""
    path, words, machine = folder / "store.db", Words(), Machine(folder)
    small, large = str(machine.repository("small")), str(machine.repository("large"))

    def message(n):
        other = f"other{n * OTHERS // MESSAGES}"
        whose, text = ("long", f"{words.some(11)} hoarded") if n % 5 else (other, words.some(12))
        text += " the quokka" * (n == 5)
        return {"conversation": whose, "number": n + 1, "time": n, "text": text}

    def note(n):
        project = "/elsewhere" if n % 10 == 9 else large
        text = f"{words.some(14)} n{n}" + " quokka" * (n == 5)
        return row_of(Note(id=n, version=n, scope=Note.SCOPE_PROJECT, project=project, text=text))

    open_database(path)
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as store:
        store.executescript("PRAGMA synchronous=OFF; PRAGMA cache_size=-200000; BEGIN")
        store.execute("CREATE TEMP TABLE waiting AS SELECT * FROM notes")
        store.executemany(_inserting("waiting", note(1)), map(note, range(1, NOTES + 1)))
        store.execute("INSERT INTO notes SELECT * FROM waiting")
        index_at_once(store, map(message, range(MESSAGES)))
        blank = {column.name: column.type.python_type() for column in schema.conversations.c}
        others = ((f"other{n}", f"/p{n % 20}" if n % 20 else small) for n in range(OTHERS))
        store.executemany(
            _inserting("conversations", blank),
            (blank | {"id": name, "project": at} for name, at in [("long", large), *others]),
        )
        store.execute("COMMIT")


def index_at_once(store, messages):
    """FTS5 would write a segment for each statement."""
    [trigger] = store.execute(
        "SELECT sql FROM sqlite_master WHERE name = 'passage_added'"
    ).fetchone()
    [last] = store.execute("SELECT coalesce(max(id), 0) FROM passages").fetchone()
    store.execute("DROP TRIGGER passage_added")
    store.executemany(passages.ADD, messages)
    store.execute(
        "INSERT INTO words (rowid, text) SELECT id, text FROM passages WHERE id > ?", [last]
    )
    store.execute(trigger)


def _inserting(into, row):
    return f"INSERT INTO {into} ({', '.join(row)}) VALUES (:{', :'.join(row)})"
