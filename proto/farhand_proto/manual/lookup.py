"""What the manual gives for some words: a page, one section of it, or the best sections."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from farhand_proto.manual.pages import Page, Section

HITS = 3


class Found(NamedTuple):
    markdown: str
    sections: list[Section]


def named(pages: Sequence[Page], words: str) -> Found | None:
    """If the words are PAGE or PAGE#SECTION, as a link may spell them too."""
    name, _, anchor = words.strip().lower().partition("#")
    name = name.removeprefix("docs/").removesuffix(".md").replace(" ", "-")
    for page in pages:
        if page.name == name:
            sections = [each for each in page.sections if anchor and each.anchor == anchor]
            if sections and sections[0].text:
                return _joined(sections)
            return Found(page.text.strip(), page.sections)
    return None


def look_up(pages: Sequence[Page], words: str, hits: int = HITS) -> Found | None:
    if found := named(pages, words):
        return found
    from farhand_proto.manual.search import Index

    with contextlib.closing(Index([each for page in pages for each in page.sections])) as index:
        sections = index.search(words, hits)
    return _joined(sections) if sections else None


def _joined(sections: list[Section]) -> Found:
    parts = (f"# {each.heading} · `{each.address}`\n\n{each.text}" for each in sections)
    return Found("\n\n".join(parts), sections)
