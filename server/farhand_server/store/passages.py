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
# So does passing over this many stretches of other projects.
_STRANGERS = 20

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
_PASSAGE = """SELECT time, id, conversation, number FROM passages WHERE id = ?1 AND (?2 IS NULL
    OR ?2 = (SELECT project FROM conversations WHERE conversations.id = conversation))"""
_NEXT_IN_PROJECT = """SELECT 1 + max((SELECT max(passages.id) FROM passages
    WHERE conversation = conversations.id AND passages.id < ?))
    FROM conversations WHERE project = ?"""
_NEXT = """SELECT substr(text, 1, ?) FROM passages
    WHERE conversation = ? AND number > ? ORDER BY number LIMIT 1"""


class _Hit(NamedTuple):
    time: int
    id: int
    conversation: str
    number: int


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
        newest: dict[str, _Hit] = {}
        for hit in _newest_of_each_stretch(database, query, project):
            newest.setdefault(hit.conversation, hit)
            if len(newest) == most:
                oldest = min(newest.values()).time
                for late in _written_since(database, query, project, hit, oldest):
                    newest.setdefault(late.conversation, late)
                break
        hits = sorted(newest.values(), reverse=True)[:most]
        return [
            Found(hit.conversation, hit.number, hit.time, _pieces(marked, length))
            for hit, marked in zip(hits, _marked(database, query, hits), strict=True)
        ]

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


def _newest_of_each_stretch(
    database: sqlite3.Connection, query: str, project: str | None
) -> Iterator[_Hit]:
    below = 2**63 - 1
    while below:
        with contextlib.closing(database.execute(_HITS, [query, 0, below])) as hits:
            below = strangers = 0
            for stretch, rows in itertools.groupby(hits, lambda row: row[0] >> _PLACE_BITS):
                some = list(itertools.islice(rows, _WORTH_A_LEAP))
                if own := database.execute(_PASSAGE, [some[0][0], project]).fetchone():
                    yield _Hit(*own)
                strangers = 0 if own else strangers + 1
                if len(some) == _WORTH_A_LEAP or strangers == _STRANGERS:
                    below = stretch << _PLACE_BITS
                    if not own:
                        [below] = database.execute(_NEXT_IN_PROJECT, [below, project]).fetchone()
                    break


def _written_since(
    database: sqlite3.Connection, query: str, project: str | None, last: _Hit, time: int
) -> Iterator[_Hit]:
    """The newest hit of each stretch before the last one's that was still growing at that time."""
    stretch = last.id >> _PLACE_BITS
    for earlier in range(stretch - 1, max(0, stretch - _GROWING), -1):
        ids = [earlier << _PLACE_BITS, (earlier + 1) << _PLACE_BITS]
        written = database.execute(_LAST_WRITTEN, ids).fetchone()
        if written and written[0] > time:
            for (hit,) in database.execute(f"{_HITS} LIMIT 1", [query, *ids]):
                yield from map(_Hit._make, database.execute(_PASSAGE, [hit, project]))


def _marked(database: sqlite3.Connection, query: str, hits: list[_Hit]) -> list[str]:
    """Their texts, with a mark on each side of each match.

    An index of these alone is quicker to build than the whole one is to enter once for each. FTS5's
    snippet() would take time by the square of a passage's matches.
    """
    texts = (database.execute("SELECT text FROM passages WHERE id = ?", [h.id]) for h in hits)
    with contextlib.closing(sqlite3.connect(":memory:")) as few:
        few.execute(
            "CREATE VIRTUAL TABLE few USING fts5(text, tokenize='unicode61 remove_diacritics 2')"
        )
        few.executemany("INSERT INTO few VALUES (?)", (text.fetchone() for text in texts))
        marking = "SELECT highlight(few, 0, ?1, ?1) FROM few WHERE few MATCH ?2 ORDER BY rowid"
        return [marked for (marked,) in few.execute(marking, [_MARK, query])]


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
