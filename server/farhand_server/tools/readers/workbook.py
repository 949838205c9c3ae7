"""The sheets of an xlsx file as tables, with their own row numbers and column letters."""

import functools
import io
import json
import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape

from farhand_proto.words import count
from farhand_server.tools.readers.pieces import PIECE, Unreadable, shortened, table_row

_LONGEST_CELL = 4000

# Its number, and the text of each column that has any.
Row = tuple[int, dict[int, str]]


def read(data: bytes, offset: int, sheet: str) -> dict[str, Any]:
    sheets = _open(data, values=True).worksheets
    names = [_quoted(s.title) + " (hidden)" * (s.sheet_state != "visible") for s in sheets]
    listed = shortened(", ".join(names), PIECE // 4)
    if sheet:
        sheets = [s for s in sheets if s.title.strip().casefold() == sheet.strip().casefold()]
        if not sheets:
            raise Unreadable(f"has no sheet {_quoted(sheet)}, only {listed}.")
    parts, room, shown = [f"[Sheets: {listed}]"], PIECE, 0
    for each in sheets:
        rows, onward = _take(_rows(data, each, offset), room)
        none = f"[There is nothing from row {offset} on.]" if offset > 1 else "[It is empty.]"
        if rows or not onward:
            parts.append(f"## {each.title}\n\n{_table(rows) if rows else none}")
        shown, room, offset = shown + len(rows), room - len(parts[-1]), 1
        if onward:
            place = f"sheet={_quoted(each.title)}, offset={onward}"
            parts.append(f"[There is more. Go on with {place}.]")
            break
    return {"text": "\n\n".join(parts), "summary": count(shown, "row")}


@functools.lru_cache(2)
def _open(data: bytes, *, values: bool) -> Any:
    return openpyxl.load_workbook(
        io.BytesIO(data), read_only=True, data_only=values, keep_links=False
    )


def _numbered(sheet: Any, first: int) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # Some programs state a size that leaves cells out.
    return enumerate(sheet.iter_rows(min_row=first), first)


def _rows(data: bytes, sheet: Any, first: int) -> Iterator[Row]:
    """Those that are not empty."""
    # openpyxl gives values or formulas. A file that no spreadsheet has saved has only the latter.
    formulas = None
    for number, cells in _numbered(sheet, first):
        texts = {n: _spelled(cell) for n, cell in enumerate(cells, 1) if cell.value is not None}
        blank = [
            n
            for n, cell in enumerate(cells, 1)
            if cell is not EMPTY_CELL and cell.value is None and cell.data_type == "n"
        ]
        if blank:
            formulas = formulas or _numbered(_open(data, values=False)[sheet.title], number)
            written = next(row for at, row in formulas if at == number)
            for column in blank:
                if formula := written[column - 1].value:
                    texts[column] = f"{getattr(formula, 'text', formula)} [not calculated]"
        if texts := {
            n: shortened(text, _LONGEST_CELL) for n, text in texts.items() if text.strip()
        }:
            yield number, texts


def _take(rows: Iterator[Row], room: int) -> tuple[list[Row], int]:
    """The rows that fit, and the number of the first that does not, or 0."""
    taken: list[Row] = []
    columns: set[int] = set()
    size = 0
    for number, texts in rows:
        columns.update(texts)
        size += sum(map(len, texts.values())) + 10
        if size + 3 * len(columns) * (len(taken) + 1) > room and (taken or room < PIECE):
            return taken, number
        taken.append((number, texts))
    return taken, 0


def _table(rows: list[Row]) -> str:
    columns = sorted({column for _, texts in rows for column in texts})
    lines = [["Row", *map(get_column_letter, columns)], ["---"] * (len(columns) + 1)]
    lines += [[str(number), *(texts.get(c, "") for c in columns)] for number, texts in rows]
    return shortened("\n".join(map(table_row, lines)), 4 * PIECE)


def _spelled(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if not isinstance(value, int | float):
        return unescape(str(value))  # Excel writes a carriage return as _x000D_.
    # What is quoted or escaped in a format is only shown.
    form = re.sub(r'"[^"]*"|\\.', "", cell.number_format or "")
    if "%" in form:
        return f"{value * 100:.15g}%"
    if isinstance(value, int):
        return str(value).zfill(len(form) if re.fullmatch("0+", form) else 0)
    return f"{value:.15g}"  # As many digits as a spreadsheet shows.


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
