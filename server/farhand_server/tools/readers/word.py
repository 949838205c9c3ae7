"""A docx file as Markdown, by the paragraph. Tracked changes read as if they were accepted."""

import io
import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.document import Document
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from farhand_server.tools.readers.pieces import Unreadable, gather, table_row

_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "blip": "[picture]"}
# Properties, text that was deleted or moved away, and the second copy of a text box.
_SKIPPED = {"pPr", "rPr", "sdtPr", "del", "moveFrom", "Fallback"}
_NOTES = ("header", "footer", "footnotes", "endnotes", "comments")


def read(data: bytes, offset: int) -> dict[str, Any]:
    blocks = list(_Reader(docx.Document(io.BytesIO(data))).whole())
    if not blocks:
        raise Unreadable("has no text.")
    if offset > len(blocks):
        raise Unreadable(f"ends at paragraph {len(blocks)}.")
    piece = gather(blocks[offset - 1 :])
    last = offset + len(piece) - 1
    if last < len(blocks):
        piece.append(f"\n[There is more. Go on with offset={last + 1}.]")
    summary = f"paragraphs {offset:,} to {last:,} of {len(blocks):,}"
    return {"text": "\n".join(piece).strip("\n"), "summary": summary}


class _Reader:
    """python-docx's own `text` leaves out insertions, content controls and text boxes."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._styles = {style.style_id: (style.name or "").lower() for style in document.styles}
        self._links = {i: r.target_ref for i, r in document.part.rels.items() if r.is_external}

    def whole(self) -> Iterator[str]:
        yield from self._blocks(self._document.element.body)
        self._links = {}  # Each part has its own.
        for relation in self._document.part.rels.values():
            if relation.reltype.rpartition("/")[2] in _NOTES:
                part = parse_xml(relation.target_part.blob)
                for note in [part] if _name(part) in ("hdr", "ftr") else part:
                    if text := self._line(note):
                        kind = {"hdr": "header", "ftr": "footer"}.get(_name(note), _name(note))
                        label = f"{kind} {note.get(qn('w:id'), '')}".strip()
                        yield f"\n[{label}]: {text}"

    def _blocks(self, holder: Any) -> Iterator[str]:
        """One that stands apart from the last begins with an empty line."""
        for block in _inside(holder, "p", "tbl"):
            if _name(block) == "tbl":
                yield from self._table(block)
            elif text := self._text(block).strip():
                yield self._lead(block) + text

    def _lead(self, paragraph: Any) -> str:
        style = self._styles.get(_value(paragraph, "w:pPr", "w:pStyle"), "")
        if heading := re.fullmatch(r"heading ([1-9])|title", style):
            return f"\n{'#' * min(int(heading[1] or 1), 6)} "
        numbered = _value(paragraph, "w:pPr", "w:numPr", "w:numId") not in ("", "0")
        if numbered or style.startswith(("list bullet", "list number")):
            return "  " * min(int(_value(paragraph, "w:pPr", "w:numPr", "w:ilvl") or 0), 8) + "- "
        return "\n"

    def _table(self, table: Any) -> Iterator[str]:
        for number, row in enumerate(_inside(table, "tr")):
            cells = [""] * min(int(_value(row, "w:trPr", "w:gridBefore") or 0), 63)
            for cell in _inside(row, "tc"):
                span = min(int(_value(cell, "w:tcPr", "w:gridSpan") or 1), 63)
                cells += [self._line(cell), *[""] * (span - 1)]
            line = table_row(cells)
            yield line if number else f"\n{line}\n{table_row(['---'] * len(cells))}"

    def _line(self, holder: Any) -> str:
        return "\n".join(block.strip() for block in self._blocks(holder))

    def _text(self, node: Any) -> str:
        name = _name(node)
        if name == "t":
            return str(node.text or "")
        if name in _SKIPPED or name in _MARKS:
            return _MARKS.get(name, "")
        if name.endswith("Reference"):
            return f"[{name.removesuffix('Reference')} {node.get(qn('w:id'))}]"
        text = "".join(map(self._text, node))
        if name == "hyperlink" and (link := self._links.get(node.get(qn("r:id")))):
            return f"[{text}]({link})"
        return f"{text}\n" if name == "p" else text


def _inside(holder: Any, *names: str) -> Iterator[Any]:
    """The outermost elements of these names, through any wrappers."""
    for child in holder:
        if _name(child) in names:
            yield child
        elif _name(child) not in _SKIPPED:
            yield from _inside(child, *names)


def _name(node: Any) -> str:
    return str(node.tag).rpartition("}")[2]


def _value(node: Any, *path: str) -> str:
    found = node.find("/".join(map(qn, path)))
    return "" if found is None else str(found.get(qn("w:val"), ""))
