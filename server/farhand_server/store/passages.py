"""Full-text search over titles, messages and replies."""

import re
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, text

from farhand_server.errors import Invalid
from farhand_server.store.schema import passages
from farhand_server.store.store import Change, Store

_LONGEST_QUERY = 1000
_LONGEST_PIECE = 200
# These scripts put no spaces between words, so each of their letters is indexed as one.
_UNSPACED = re.compile(
    "[\u0e01-\u0e30\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0002ffff]"
)
_GAP = "\u200b"
_MARK = "\x01"

_ADD = insert(passages)
# Newest first needs no ranking, which would have to read every hit.
_HITS = text(
    "SELECT id, conversation, number FROM words CROSS JOIN passages ON id = words.rowid "
    "WHERE words MATCH :query ORDER BY words.rowid DESC"
)
_SETTING = text(
    "SELECT snippet(words, 0, :mark, :mark, '…', 24) FROM words "
    "WHERE words MATCH :query AND rowid = :id"
)


class Found(NamedTuple):
    conversation: str
    number: int
    # Every second one matched.
    pieces: list[str]


def index(change: Change, conversation: str, number: int, words: str) -> None:
    if words:
        change.add(_ADD, {"conversation": conversation, "number": number, "text": _spaced(words)})


def index_title(change: Change, conversation: str, title: str) -> None:
    theirs = passages.c.conversation == conversation
    change.add(delete(passages).where(theirs, passages.c.number == 0))
    index(change, conversation, 0, title)


async def search(store: Store, typed: str, most: int) -> list[Found]:
    """The newest hit of each conversation, newest first."""
    query = {"query": _query(typed), "mark": _MARK}

    def read(connection: Connection) -> list[Found]:
        newest: dict[str, tuple[int, int]] = {}
        with connection.execute(_HITS, query) as hits:
            for passage, conversation, number in hits:
                newest.setdefault(conversation, (passage, number))
                if len(newest) == most:
                    break
        return [
            Found(conversation, number, _pieces(connection.scalar(_SETTING, query | {"id": id_})))
            for conversation, (id_, number) in newest.items()
        ]

    return await store.read(read)


def _spaced(words: str) -> str:
    words = words.replace(_MARK, " ").replace("\0", " ")
    return words if words.isascii() else _UNSPACED.sub(f"{_GAP}\\g<0>{_GAP}", words)


def _query(typed: str) -> str:
    """Every term is quoted, so that nothing typed is FTS5 syntax."""
    if len(typed) > _LONGEST_QUERY:
        raise Invalid(f"A search may have {_LONGEST_QUERY:,} characters.")
    found = re.findall(r'"([^"]*)"|([^\s"]+)', re.sub("[“”]", '"', typed))
    terms = [
        f'"{_spaced(phrase or word)}"' + "*" * bool(word)
        for phrase, word in found
        if any(letter.isalnum() for letter in phrase or word)
    ]
    if not terms:
        raise Invalid("Search for at least one letter or digit.")
    return " ".join(terms)


def _pieces(setting: str | None) -> list[str]:
    pieces = re.sub(r"\s+", " ", (setting or "").replace(_GAP, "")).strip().split(_MARK)
    return [p if len(p) <= _LONGEST_PIECE else f"{p[:99]}…{p[-100:]}" for p in pieces]
