"""Ranks the manual's sections for a question, with SQLite's full-text search in memory."""

import difflib
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence

from farhand_proto.manual.pages import Section, passages, without_links
from farhand_proto.plain_words import PLAIN_WORDS

_LONGEST_QUESTION = 2000
_MOST_WORDS = 32
# A table of over twice as many rows is cut down to its best.
_MOST_ROWS = 8
_WORD = re.compile(r"[^\W_]+")
# Words that frame a question more often than they are its subject. They count for little.
_FRAMING = re.compile(
    "farhand|agent|(?:any|some)(?:thing|one|body)|(?:my|it)self|possible"
    "|(?:get|give|happen|make|mean|need|see|support|tell|use|want|way|work)s?"
)
_LITTLE = 0.3
# What a match in a heading counts for, on top of what it does as part of the text.
_IN_A_HEADING = 0.5
# The same for a match in the title of the section's page.
_IN_A_TITLE = 0.5
# These pages touch on every topic and explain none, so their sections count for less.
_SURVEYS = dict.fromkeys(["architecture", "limits", "performance"], 0.8)
# Each further section of one page counts for this much of its score, so that others get a place.
_AGAIN = 0.75


class Index:
    """A section scores by BM25 on its text, its heading, its page's title and its best passage."""

    def __init__(self, sections: Sequence[Section]) -> None:
        self._sections = [section for section in sections if section.text]
        self._passages = [
            (number, passage)
            for number, section in enumerate(self._sections)
            for passage in passages(section.text)
        ]
        titles = {each.page: f"{each.page} {each.title}" for each in self._sections}
        headings = [each.heading if each.anchor else titles[each.page] for each in self._sections]
        self._pages = list(titles)
        self._db = sqlite3.connect(":memory:")
        self._fill("titles", titles.values())
        self._fill("headings", headings)
        self._fill("sections", (f"{headings[n]} {s.text}" for n, s in enumerate(self._sections)))
        self._fill("passages", (f"{headings[number]} {text}" for number, text in self._passages))

    def close(self) -> None:
        self._db.close()

    def search(self, question: str, most: int) -> list[Section]:
        """Best first."""
        words = self._words(question)
        totals, matching = self._scores("sections", words), defaultdict[int, list[str]](list)
        for number, score in self._scores("headings", words).items():
            totals[number] += score * _IN_A_HEADING
        for place in _best_first(parts := self._scores("passages", words)):
            number, text = self._passages[place]
            totals[number] += 0 if matching[number] else parts[place]
            matching[number].append(text)
        in_titles = {self._pages[n]: score for n, score in self._scores("titles", words).items()}
        for number in totals:
            totals[number] += in_titles.get(self._sections[number].page, 0) * _IN_A_TITLE
        shares = defaultdict[str, float](lambda: 1, _SURVEYS)
        for number in _best_first(totals):
            totals[number] *= shares[page := self._sections[number].page]
            shares[page] *= _AGAIN
        return [_shortened(self._sections[n], matching[n]) for n in _best_first(totals)[:most]]

    def _fill(self, table: str, texts: Iterable[str]) -> None:
        columns = "text, content='', tokenize='porter unicode61'"
        self._db.execute(f"CREATE VIRTUAL TABLE {table} USING fts5({columns})")
        rows = enumerate(map(without_links, texts))
        self._db.executemany(f"INSERT INTO {table} (rowid, text) VALUES (?, ?)", rows)

    def _scores(self, table: str, words: Iterable[str]) -> dict[int, float]:
        """By row. A word is quoted, so none is taken for syntax."""
        scores: dict[int, float] = defaultdict(float)
        for word in words:
            weight = _LITTLE if _FRAMING.fullmatch(word) else 1
            for row, rank in self._db.execute(f"SELECT rowid, rank FROM {table}(?)", [f'"{word}"']):
                scores[row] -= rank * weight
        return scores

    def _words(self, question: str) -> list[str]:
        typed = dict.fromkeys(_WORD.findall(question[:_LONGEST_QUESTION].lower()))
        telling = [word for word in typed if word not in PLAIN_WORDS and len(word) > 1] or [*typed]
        return [self._respelled(word) for word in telling[:_MOST_WORDS]]

    def _respelled(self, word: str) -> str:
        """A word that the manual lacks may be a slip for one that it has."""
        if len(word) < 5 or self._scores("sections", [word]):
            return word
        text = " ".join(f"{each.heading} {each.text}" for each in self._sections).lower()
        known = set(re.findall(rf" ({re.escape(word[0])}\w+)", text))
        return next(iter(difflib.get_close_matches(word, known, n=1, cutoff=0.85)), word)


def _best_first(scores: dict[int, float]) -> list[int]:
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _shortened(section: Section, matching: list[str]) -> Section:
    def cut(table: re.Match[str]) -> str:
        lines = table[0].split("\n")
        head, rows = lines[:2], lines[2:]
        kept = [row for row in matching if row in rows][:_MOST_ROWS]
        if len(rows) <= 2 * _MOST_ROWS or not kept:
            return table[0]
        note = f"\n(More rows: `farhand manual {section.address}`)"
        return "\n".join([*head, *(row for row in rows if row in kept), note])

    text = re.sub(r"^\|.*(?:\n\|.*)+", cut, section.text, flags=re.MULTILINE)
    return section._replace(text=text)
