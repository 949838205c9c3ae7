"""Search over a million messages, and recall over 100,000 notes, timed in the engine's own code."""

import asyncio
import contextlib
import itertools
import random
import sqlite3
import statistics
import time

from bench.figures import single_table
from farhand_proto.events_pb2 import Note
from farhand_server.memory.notes import Notes, row_of
from farhand_server.memory.ranking import relevant
from farhand_server.store import passages
from farhand_server.store.database import open_database
from farhand_server.store.store import Store

MESSAGES, NOTES = 1_000_000, 100_000
# One conversation has four messages in five, spread evenly among those of all the others.
OTHERS = 5_000
_COMMONEST = ["the", "to", "and", "test", "file", "function", "error", "should", "configuration"]


def report(options, folder, model):
    words = Words()
    fill(path := folder / "store.db", words)
    return single_table(asyncio.run(measure(path, words, options.runs)))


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


def fill(path, words):
    """With the engine's own statement and triggers. Sending that many would take hours."""

    def message(n):
        other = f"other{n * OTHERS // MESSAGES}"
        whose, text = ("long", f"{words.some(11)} hoarded") if n % 5 else (other, words.some(12))
        text += " the quokka" * (n == 5)
        return {"conversation": whose, "number": n + 1, "time": n, "text": text}

    def note(n):
        project = "/elsewhere" if n % 10 == 9 else "/app"
        text = f"{words.some(14)} n{n}" + " quokka" * (n == 5)
        return row_of(Note(id=n, version=n, project=project, text=text))

    open_database(path)
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as store:
        store.executescript("PRAGMA synchronous=OFF; PRAGMA cache_size=-200000; BEGIN")
        store.execute("CREATE TEMP TABLE waiting AS SELECT * FROM notes")
        names = note(1).keys()
        store.executemany(
            f"INSERT INTO waiting ({', '.join(names)}) VALUES (:{', :'.join(names)})",
            map(note, range(1, NOTES + 1)),
        )
        store.execute("INSERT INTO notes SELECT * FROM waiting")
        # FTS5 would write a segment for each statement, so it is handed many messages at once.
        [trigger] = store.execute(
            "SELECT sql FROM sqlite_master WHERE name = 'passage_added'"
        ).fetchone()
        store.execute("DROP TRIGGER passage_added")
        store.executemany(passages.ADD, map(message, range(MESSAGES)))
        store.execute("INSERT INTO words (rowid, text) SELECT id, text FROM passages")
        store.execute(trigger)
        store.executemany(
            "INSERT INTO conversations (id, title, project, workspace, model, reasoning, state, "
            "created, updated, pinned, archived) VALUES (?1, '', ?2, ?2, '', '', 1, 1, 1, 0, 0)",
            [("long", "/app"), *((f"other{n}", f"/p{n % 20}") for n in range(OTHERS))],
        )
        store.execute("COMMIT")


async def measure(path, words, runs, clock=time.perf_counter):
    store = Store(path)
    notes = Notes(store, lambda *_: None)

    async def timed(label, work, holds):
        times = []
        for _ in range(runs):
            began = clock()
            found = await work()
            times.append(1000 * (clock() - began))
            assert holds(found), (label, found)
        return label, statistics.median(times), "ms", "50 ms"

    def search(label, typed, hits, most=51, **options):
        return timed(
            f"Search {MESSAGES:,} messages: {label}",
            lambda: passages.search(store, typed, most, **options),
            lambda found: len(found) == hits,
        )

    def recall(label, message, first=""):
        return timed(
            f"Recall from {NOTES:,} notes: {label}",
            lambda: relevant(store, "/app", message, 50),
            lambda found: first in found[0][0].text,
        )

    rows = [
        await search("a word that only an old one has", "quokka", 1),
        await search("the commonest word", "the", 51),
        await search("one letter", "t", 51),
        await search("three common words", "the test function", 51),
        await search("a common word of 13 letters", "configuration", 51),
        await search("a phrase of common words", '"the test file"', 51),
        await search("a common word and a rare one", "the quokka", 1),
        await search("a word with 800,000 hits in one conversation", "hoarded", 1),
        await search("the commonest word, in one project of twenty", "the", 8, 8, project="/p3"),
        await recall("a rare word among common ones", "test the quokka function file", "quokka"),
        await recall("only common words", "test file function error configuration"),
        await recall("a message of 500 words", words.some(500)),
        await timed(
            f"Search {NOTES:,} notes for part of a word that only an old one has",
            lambda: notes.page("/app", "quokk", 0, 201),
            lambda found: len(found) == 1,
        ),
    ]
    await store.close()
    return rows
