"""A docx file as Markdown, by the paragraph. Tracked changes read as if they were accepted."""

import io
import re
from collections.abc import Iterator
from typing import Any

from docx.document import Document
from docx.opc.part import PartFactory
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.package import Package
from docx.parts.document import DocumentPart

from farhand_server.tools.readers.numbering import Numbering, value
from farhand_server.tools.readers.pieces import Unreadable, gather, table_row

_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "blip": "[picture]"}
# Properties, text that was deleted or moved away, and the second copy of a text box.
_SKIPPED = {"pPr", "rPr", "sdtPr", "del", "moveFrom", "Fallback"}
_NOTES = ("header", "footer", "footnotes", "endnotes", "comments")
# With macros, and templates. python-docx opens only a plain document by itself.
_KINDS = (
    "application/vnd.ms-word.document.macroEnabled.main+xml",
    "application/vnd.ms-word.template.macroEnabledTemplate.main+xml",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.template.main+xml",
)


def read(data: bytes, offset: int) -> dict[str, Any]:
    PartFactory.part_type_for.update(dict.fromkeys(_KINDS, DocumentPart))
    main: Any = Package.open(io.BytesIO(data)).main_document_part
    blocks = list(_Reader(main.document).whole())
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
        self._styles = {style.style_id: style.element for style in document.styles}
        parts = (
            r.target_part for r in document.part.rels.values() if r.reltype.endswith("/numbering")
        )
        self._numbering = Numbering(next((parse_xml(part.blob) for part in parts), ()))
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
            else:
                # An empty paragraph takes its number too, unless it was deleted.
                is_deleted = block.find(f"{qn('w:pPr')}/{qn('w:rPr')}/{qn('w:del')}") is not None
                text = self._text(block).rstrip().lstrip("\n")
                lead = self._lead(block) if text or not is_deleted else ""
                if text:
                    yield lead + text

    def _lead(self, paragraph: Any) -> str:
        # Numbering comes from the paragraph, or else from its style or one that that is based on.
        sources = [paragraph, self._styles.get(value(paragraph, "w:pPr", "w:pStyle"))]
        while sources[-1] is not None and len(sources) < 10:
            sources.append(self._styles.get(value(sources[-1], "w:basedOn")))
        list_id, depth = (
            next(filter(None, (value(each, "w:pPr", "w:numPr", name) for each in sources)), "0")
            for name in ("w:numId", "w:ilvl")
        )
        level = min(int(depth), 8)
        label = "" if list_id == "0" else self._numbering.next(list_id, level)
        label += " " * bool(label)
        if heading := re.fullmatch(r"heading ([1-9])|title", value(sources[1], "w:name").lower()):
            return f"\n{'#' * min(int(heading[1] or 1), 6)} {label}"
        return "  " * level + label if label else "\n"

    def _table(self, table: Any) -> Iterator[str]:
        for number, row in enumerate(_inside(table, "tr")):
            cells = [""] * min(int(value(row, "w:trPr", "w:gridBefore") or 0), 63)
            for cell in _inside(row, "tc"):
                span = min(int(value(cell, "w:tcPr", "w:gridSpan") or 1), 63)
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
        if name == "r" and text.strip():  # Without these, it would say something else.
            if value(node, "w:rPr", "w:vertAlign") == "superscript" and not text.startswith("["):
                text = f"<sup>{text}</sup>"
            strike = node.find(f"{qn('w:rPr')}/{qn('w:strike')}")
            if strike is not None and strike.get(qn("w:val")) not in ("0", "false", "off"):
                text = f"~~{text}~~"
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
