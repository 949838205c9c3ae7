"""The manual's pages, cut into sections and those into passages."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).parents[1]
_COMMENT = re.compile(r"^<!--.*?-->\n", re.MULTILINE | re.DOTALL)
# A code block, a heading, a table's row, or else a paragraph or a list's item.
_PASSAGE = re.compile(
    r"^ *```.*?^ *```$|^[#|][^\n]*|^ *\S[^\n]*(?:\n(?! *(?:```|[-*] |\d+\. )|[#|]) *\S[^\n]*)*",
    re.MULTILINE | re.DOTALL,
)
_LINK = re.compile(r"\[([^\]]*)\]\([^)]*\)")


class Section(NamedTuple):
    page: str
    title: str
    # The page's title, for what stands before its first other heading.
    heading: str
    # As in a link to it; "" for a page's opening.
    anchor: str
    # Markdown, without the heading.
    text: str

    @property
    def address(self) -> str:
        return f"{self.page}#{self.anchor}" if self.anchor else self.page


class Page(NamedTuple):
    name: str
    text: str

    @property
    def title(self) -> str:
        return self.text.partition("\n")[0].lstrip("# ")

    @property
    def sections(self) -> list[Section]:
        headings = [each for each in _PASSAGE.finditer(self.text) if each[0].startswith("#")]
        ends = [*(each.start() for each in headings[1:]), len(self.text)]
        sections: list[Section] = []
        taken = []
        for found, end in zip(headings, ends, strict=False):
            heading = found[0].lstrip("# ")
            # As GitHub makes them.
            anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            taken.append(anchor)
            anchor += f"-{taken.count(anchor) - 1}" if taken.count(anchor) > 1 else ""
            text = self.text[found.end() : end].strip("\n")
            sections.append(
                Section(self.name, self.title, heading, anchor if sections else "", text)
            )
        return sections


def folder() -> Path:
    """A wheel has the manual in this package, and an editable install in its clone."""
    packed = _PACKAGE / "docs"
    return packed if packed.is_dir() else _PACKAGE.parents[1] / "docs"


def installed() -> list[Page]:
    paths = sorted(folder().glob("*.md"))
    return [Page(path.stem, _COMMENT.sub("", path.read_text("utf-8"))) for path in paths]


def passages(text: str) -> Iterator[str]:
    return (found[0] for found in _PASSAGE.finditer(text))


def without_links(text: str) -> str:
    return _LINK.sub(r"\1", text)


def unwrapped(text: str) -> str:
    """With each paragraph on one line, for a screen of any width."""

    def joined(found: re.Match[str]) -> str:
        is_code = found[0].lstrip().startswith("```")
        return found[0] if is_code else re.sub(r"\n *", " ", found[0])

    return _PASSAGE.sub(joined, text)
