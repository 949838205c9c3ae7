"""Full-text search over titles, messages and replies.

A passage's id is a stretch and a place in it, and a stretch belongs to one conversation. So a
search can leap over the rest of a conversation's hits, however many they are.
"""

import contextlib
import itertools
import re
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple, cast

from sqlalchemy import Connection, delete, text

from farhand_proto.wire import now
from farhand_server.errors import Invalid
from farhand_server.store.schema import passages
from farhand_server.store.store import Change, Store

_LONGEST_QUERY = 1000
# These scripts put no spaces between words, so each of their letters is indexed as one.
UNSPACED = re.compile("[\u0e01-\u0e30\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0002ffff]")
_GAP = "\u200b"
_MARK = "\x01"

_PLACE_BITS = 20
# Only the newest stretches grow, so the order of ids is that of time, give or take this many.
_GROWING = 256
# Reading this many hits costs about as much as a leap.
_WORTH_A_LEAP = 400

ADD = f"""
    WITH top(stretch) AS (SELECT coalesce(max(id), 0) >> {_PLACE_BITS} FROM passages),
    own(next) AS (SELECT max(id) + 1 FROM passages WHERE conversation = :conversation)
    INSERT INTO passages (id, conversation, number, time, text)
    SELECT CASE WHEN next % {1 << _PLACE_BITS} AND next >> {_PLACE_BITS} > stretch - {_GROWING}
        THEN next ELSE (stretch + 1) << {_PLACE_BITS} END, :conversation, :number, :time, :text
    FROM top, own
"""
_ADD = text(ADD)
# Newest first needs no ranking, which would have to read every hit.
_HITS = """SELECT rowid FROM words
    WHERE words MATCH ? AND rowid >= ? AND rowid < ? ORDER BY rowid DESC"""
_LAST_WRITTEN = "SELECT time FROM passages WHERE id >= ? AND id < ? ORDER BY id DESC LIMIT 1"
_PASSAGE = "SELECT time, id, conversation, number FROM passages WHERE id = ?"
_IN_PROJECT = "SELECT 1 FROM conversations WHERE id = ? AND project = ?"
# FTS5's own snippet() takes time by the square of a passage's matches.
_MARKED = "SELECT highlight(words, 0, ?1, ?1) FROM words WHERE words MATCH ?2 AND rowid = ?3"
_NEXT = """SELECT substr(text, 1, ?) FROM passages
    WHERE conversation = ? AND number > ? ORDER BY number LIMIT 1"""


class Found(NamedTuple):
    conversation: str
    number: int
    time: int
    # Every second one matched.
    pieces: list[str]


def index(change: Change, conversation: str, number: int, words: str) -> None:
    if words:
        row = {"conversation": conversation, "number": number, "time": now()}
        change.add(_ADD, row | {"text": spaced(words)})


def index_title(change: Change, conversation: str, title: str) -> None:
    theirs = passages.c.conversation == conversation
    change.add(delete(passages).where(theirs, passages.c.number == 0))
    index(change, conversation, 0, title)


async def search(
    store: Store, typed: str, most: int, *, project: str | None = None, length: int = 200
) -> list[Found]:
    """The newest hit of each conversation, newest first, with about `length` characters of it."""
    query = _query(typed)

    def read(connection: Connection) -> list[Found]:
        database = driver(connection)
        newest: dict[str, tuple[int, int, str, int]] = {}

        def take(hit: int) -> None:
            row = database.execute(_PASSAGE, [hit]).fetchone()
            if project is None or database.execute(_IN_PROJECT, [row[2], project]).fetchone():
                newest.setdefault(row[2], row)

        for hit in _newest_of_each_stretch(database, query):
            take(hit)
            if len(newest) == most:
                oldest = min(newest.values())[0]
                for late in _written_since(database, query, hit >> _PLACE_BITS, oldest):
                    take(late)
                break
        found = []
        for time, hit, conversation, number in sorted(newest.values(), reverse=True)[:most]:
            [marked] = database.execute(_MARKED, [_MARK, query, hit]).fetchone()
            found.append(Found(conversation, number, time, _pieces(marked, length)))
        return found

    return await store.read(read)


async def following(store: Store, hits: list[Found], length: int) -> list[str]:
    """The beginning of what was said next after each, or ""."""

    def read(connection: Connection) -> list[str]:
        database = driver(connection)
        rows = (database.execute(_NEXT, [length, h.conversation, h.number]) for h in hits)
        return [_flat("".join(row.fetchone() or ())) for row in rows]

    return await store.read(read)


def driver(connection: Connection) -> sqlite3.Connection:
    """For many small reads of one state of the store: SQLAlchemy would take most of the time."""
    database = cast(sqlite3.Connection, connection.connection.driver_connection)
    database.execute("BEGIN")
    return database


def spaced(words: str) -> str:
    words = words.replace(_MARK, " ").replace("\0", " ")
    return words if words.isascii() else UNSPACED.sub(f"{_GAP}\\g<0>{_GAP}", words)


def _newest_of_each_stretch(database: sqlite3.Connection, query: str) -> Iterator[int]:
    below = 2**63 - 1
    while below:
        with contextlib.closing(database.execute(_HITS, [query, 0, below])) as hits:
            below = 0
            for stretch, rows in itertools.groupby(hits, lambda row: row[0] >> _PLACE_BITS):
                some = list(itertools.islice(rows, _WORTH_A_LEAP))
                yield some[0][0]
                if len(some) == _WORTH_A_LEAP:
                    below = stretch << _PLACE_BITS
                    break


def _written_since(
    database: sqlite3.Connection, query: str, stretch: int, time: int
) -> Iterator[int]:
    """The newest hit of each stretch before this one that was still growing at that time."""
    for earlier in range(stretch - 1, max(0, stretch - _GROWING), -1):
        ids = [earlier << _PLACE_BITS, (earlier + 1) << _PLACE_BITS]
        if (last := database.execute(_LAST_WRITTEN, ids).fetchone()) and last[0] > time:
            yield from database.execute(f"{_HITS} LIMIT 1", [query, *ids]).fetchone() or ()


def _query(typed: str) -> str:
    """Every term is quoted, so that nothing typed is FTS5 syntax."""
    if len(typed) > _LONGEST_QUERY:
        raise Invalid(f"A search may have {_LONGEST_QUERY:,} characters.")
    found = re.findall(r'"([^"]*)"|([^\s"]+)', re.sub("[“”]", '"', typed))
    terms = [
        f'"{spaced(phrase or word)}"' + "*" * bool(word)
        for phrase, word in found
        if any(letter.isalnum() for letter in phrase or word)
    ]
    if not terms:
        raise Invalid("Search for at least one letter or digit.")
    return " ".join(dict.fromkeys(terms))


def _pieces(marked: str, length: int) -> list[str]:
    """From a little before the first match."""
    start = max(0, min(marked.find(_MARK) - length // 4, len(marked) - length))
    part = marked[start : start + length]
    if start:
        part = "…" + re.sub(rf"^[^ {_MARK}]{{0,20}} ", "", part)
    if start + length < len(marked):
        part = re.sub(rf" [^ {_MARK}]{{0,20}}$", "", part)
        part += _MARK * (part.count(_MARK) % 2) + "…"
    return _flat(part).split(_MARK)


def _flat(words: str) -> str:
    return " ".join(words.replace(_GAP, "").split())
