"""Finds the notes that share the most telling words with a message.

FTS5's own ranking reads every note that has any of the words. This reads only the newest for each
word and for each pair of common ones, so its time does not grow with the number of notes.
"""

import contextlib
import itertools
import math
import re
import sqlite3
from collections import Counter, defaultdict

from sqlalchemy import Connection, select

from farhand_proto.events_pb2 import Note
from farhand_proto.plain_words import PLAIN_WORDS
from farhand_server.memory.notes import note_of, shelf
from farhand_server.memory.wording import folded
from farhand_server.store.passages import UNSPACED, driver, spaced
from farhand_server.store.schema import notes as table
from farhand_server.store.store import Store

# Of a long message only the two ends count, as a paste is usually between them.
_END = 2000
_MOST_TERMS = 32
_PER_TERM, _PER_PAIR, _PAIRED = 100, 30, 5
# A note with less than this share of the best one's score is left out.
_LEAST_SHARE = 0.25
_HAVING = """SELECT version, project FROM note_words CROSS JOIN notes ON version = note_words.rowid
    WHERE note_words MATCH ? ORDER BY note_words.rowid DESC"""
_NEWEST = "SELECT version FROM notes WHERE project = ? ORDER BY version DESC LIMIT ?"


async def relevant(
    store: Store, project: str, message: str, most: int
) -> tuple[list[Note], list[Note]]:
    """Of the notes that reach a project: the best matches, best first, and the newest."""
    reach = {"", project}

    def read(connection: Connection) -> tuple[list[Note], list[Note]]:
        database = driver(connection)
        rows = (row for each in reach for row in database.execute(_NEWEST, [each, most]))
        if not (newest := sorted((version for (version,) in rows), reverse=True)[:most]):
            return [], []
        best = _ranked(database, reach, terms(message), newest[0])[:most]
        query = select(table).where(table.c.version.in_([*best, *newest]))
        found = {row.version: note_of(row) for row in connection.execute(query)}
        return [found[each] for each in best], [found[each] for each in newest]

    return await store.read(read)


def terms(message: str) -> list[str]:
    """The words worth looking for, from both ends inwards. Unspaced letters go in twos."""
    text = message if len(message) <= 2 * _END else f"{message[:_END]} {message[-_END:]}"
    words: list[str] = []
    for run in re.findall(r"[^\W_]+", folded(text)):
        for unspaced, letters in itertools.groupby(run, lambda each: bool(UNSPACED.match(each))):
            word = "".join(letters)
            if unspaced:
                words += [*map("".join, itertools.pairwise(word))] or [word]
            elif len(word) > 1 and word not in PLAIN_WORDS:
                words.append(word)
    inwards = itertools.chain.from_iterable(zip(words, reversed(words), strict=True))
    return list(dict.fromkeys(inwards))[:_MOST_TERMS]


def _ranked(
    database: sqlite3.Connection, reach: set[str], words: list[str], newest: int
) -> list[int]:
    shelves = " OR ".join(map(shelf, reach))

    def having(most: int, *some: str) -> list[int]:
        phrases = " ".join(f'"{spaced(word)}"' for word in some)
        # Passing over other projects' notes is the quicker way, unless they are most of the hits.
        with contextlib.closing(database.execute(_HAVING, [phrases])) as rows:
            near = (row[0] for row in itertools.islice(rows, 2 * most) if row[1] in reach)
            found = list(itertools.islice(near, most))
            if len(found) == most or next(rows, None) is None:
                return found
        own = database.execute(f"{_HAVING} LIMIT ?", [f"{phrases} AND ({shelves})", most])
        return [version for version, _ in own]

    weights: dict[str, float] = {}
    holders: dict[str, set[int]] = defaultdict(set)
    for word in words:
        if found := having(_PER_TERM, word):
            # The share of notes that have it is taken from as far back as was read.
            among = newest - found[-1] + 1 if len(found) == _PER_TERM else newest
            weights[word], holders[word] = math.log(1 + among / len(found)), set(found)
    common = [word for word in weights if len(holders[word]) == _PER_TERM]
    common = sorted(common, key=weights.__getitem__, reverse=True)[:_PAIRED]
    for size in range(2, len(common) + 1):
        for some in itertools.combinations(common, 2) if size == 2 else [tuple(common[:size])]:
            for version, word in itertools.product(having(_PER_PAIR, *some), some):
                holders[word].add(version)
    scores: Counter[int] = Counter()
    for word, versions in holders.items():
        scores.update(dict.fromkeys(versions, round(1000 * weights[word])))
    least = _LEAST_SHARE * max(scores.values(), default=0)
    kept = [(score, version) for version, score in scores.items() if score >= least]
    return [version for _, version in sorted(kept, reverse=True)]
