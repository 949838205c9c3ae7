"""Ranks the manual's sections for a question, with SQLite's full-text search in memory."""

import difflib
import re
import sqlite3
from collections import Counter
from collections.abc import Sequence

from farhand_proto.manual.pages import Section, passages, without_links
from farhand_proto.plain_words import PLAIN_WORDS

_LONGEST_QUESTION = 2000
_MOST_TERMS = 32
_MOST_OF_A_PAGE = 2
# A longer table is cut down to its best rows.
_MOST_ROWS = 8
_WORD = re.compile(r"[^\W_]+")


class Index:
    """A section scores as a whole, and again by its best passage, such as one row of a table."""

    def __init__(self, sections: Sequence[Section]) -> None:
        self._sections = [section for section in sections if section.text]
        self._passages = [
            (number, passage)
            for number, section in enumerate(self._sections)
            for passage in passages(section.text)
        ]
        self._db = sqlite3.connect(":memory:")
        self._fill("sections", [(each, each.text) for each in self._sections])
        self._fill("passages", [(self._sections[at], text) for at, text in self._passages])

    def close(self) -> None:
        self._db.close()

    def search(self, question: str, most: int) -> list[Section]:
        """Best first."""
        if not (query := self._query(question)):
            return []
        whole, parts = self._scores("sections", query), self._scores("passages", query)
        best: dict[int, float] = {}
        for place, score in parts.items():
            best.setdefault(self._passages[place][0], score)
        ranked = sorted(whole, key=lambda number: -whole[number] - best.get(number, 0))
        hits, of_page = [], Counter[str]()
        for number in ranked:
            section = self._sections[number]
            of_page[section.page] += 1
            if of_page[section.page] <= _MOST_OF_A_PAGE:
                hits.append(number)
        found = [self._passages[place] for place in parts]
        return [
            _shortened(self._sections[number], [text for at, text in found if at == number])
            for number in hits[:most]
        ]

    def _fill(self, table: str, rows: list[tuple[Section, str]]) -> None:
        self._db.execute(
            f"CREATE VIRTUAL TABLE {table} USING "
            "fts5(title, heading, text, content='', tokenize='porter unicode61')"
        )
        self._db.executemany(
            f"INSERT INTO {table} (rowid, title, heading, text) VALUES (?, ?, ?, ?)",
            (
                (place, f"{each.page} {each.title}", each.heading, without_links(text))
                for place, (each, text) in enumerate(rows)
            ),
        )

    def _scores(self, table: str, query: str) -> dict[int, float]:
        """By row, best first."""
        scored = f"SELECT rowid, -bm25({table}, 1, 3, 1) AS score FROM {table}(?)"
        return dict(self._db.execute(f"{scored} ORDER BY score DESC", [query]))

    def _query(self, question: str) -> str:
        """Any of its words, and each two that stand together. All is quoted, so none is syntax."""
        typed = _WORD.findall(question[:_LONGEST_QUESTION].lower())
        telling = [word for word in typed if word not in PLAIN_WORDS and len(word) > 1]
        words = {word: self._respelled(word) for word in (telling or typed)[:_MOST_TERMS]}
        pairs = [
            f"{words.get(one, one)} {words.get(other, other)}"
            for one, other in zip(typed, typed[1:_MOST_TERMS], strict=False)
            if one in words and other in words
        ]
        return " OR ".join(f'"{term}"' for term in dict.fromkeys([*words.values(), *pairs]))

    def _respelled(self, word: str) -> str:
        """A word that the manual lacks may be a slip for one that it has."""
        if len(word) < 5 or self._scores("sections", f'"{word}"'):
            return word
        text = " ".join(f"{each.heading} {each.text}" for each in self._sections).lower()
        known = set(re.findall(rf" ({re.escape(word[0])}\w+)", text))
        return next(iter(difflib.get_close_matches(word, known, n=1, cutoff=0.85)), word)


def _shortened(section: Section, matching: list[str]) -> Section:
    def cut(table: re.Match[str]) -> str:
        head, rule, *rows = table[0].split("\n")
        kept = [row for row in matching if row in rows][:_MOST_ROWS]
        if len(rows) <= _MOST_ROWS or not kept:
            return table[0]
        note = f"\n(More rows: `farhand manual {section.address}`)"
        return "\n".join([head, rule, *(row for row in rows if row in kept), note])

    text = re.sub(r"^\|.*(?:\n\|.*)+", cut, section.text, flags=re.MULTILINE)
    return section._replace(text=text)
