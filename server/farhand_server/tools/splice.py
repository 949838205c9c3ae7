"""Puts the model's text, written with \\n, into a file that may end its lines otherwise."""

import codecs
import re
from array import array
from bisect import bisect_left

from farhand_server.tools.diffs import changes
from farhand_server.tools.disk import check_size
from farhand_server.tools.tool import Failure


def restyle(content: bytes, before: bytes) -> bytes:
    """Whole new content, with the old file's BOM and CRLF, which `read` did not show."""
    if b"\r" not in content and 2 * before.count(b"\r\n") > before.count(b"\n"):
        content = content.replace(b"\n", b"\r\n")
    if before.startswith(codecs.BOM_UTF8) and not content.startswith(codecs.BOM_UTF8):
        return codecs.BOM_UTF8 + content
    return content


def replace(data: bytes, old: bytes, new: bytes, every: bool) -> tuple[bytes, int]:
    """The data with `old` replaced, and the number of places."""
    # A model that writes \r itself means exactly those bytes.
    exact = b"\r\n" not in data or (b"\r" in old and old in data)
    if not exact and b"\r\n" in old:
        old, new = old.replace(b"\r\n", b"\n"), new.replace(b"\r\n", b"\n")
    text = data if exact else data.replace(b"\r\n", b"\n")
    first = text.find(old)
    if first < 0:
        hint = " \ufffd stands for bytes that are not UTF-8: match the text beside it."
        raise Failure(
            "old_string is not in the file. Read the file again and copy the text exactly, with "
            "its indentation and without line numbers." + hint * ("\ufffd".encode() in old)
        )
    places = text.count(old)
    if not every and text.find(old, first + 1) >= 0:
        raise Failure(
            f"old_string is in the file {max(places, 2)} times. Add the lines around the one "
            "that you mean, or set replace_all."
        )
    check_size(len(data) + places * (len(new) - len(old)))
    return data.replace(old, new) if exact else _splice(data, text, old, new), places


def _splice(data: bytes, text: bytes, old: bytes, new: bytes) -> bytes:
    """Replace what matches in `text`, which is `data` with plain line ends, in `data` itself."""
    # For each line end: where it is in `text`, and how many \r were dropped before it.
    ends, dropped = array("q"), array("q", [0])
    for end in re.finditer(rb"\r?\n", data):
        ends.append(end.start() - dropped[-1])
        dropped.append(dropped[-1] + len(end[0]) - 1)

    *lines, last = new.split(b"\n")
    origins = _origins(old.split(b"\n"), [*lines, last])
    result = bytearray()
    done = 0
    at = text.find(old)
    while at >= 0:
        row = bisect_left(ends, at)
        result += data[done : at + dropped[row]]
        for line, origin in zip(lines, origins, strict=False):
            source = min(row + origin, len(ends) - 1)
            crlf = dropped[source + 1] > dropped[source] and not line.endswith(b"\r")
            result += line + (b"\r\n" if crlf else b"\n")
        result += last
        at += len(old)
        done = at + dropped[bisect_left(ends, at)]
        at = text.find(old, at)
    return bytes(result + data[done:])


def _origins(old: list[bytes], new: list[bytes]) -> list[int]:
    """For each new line, the old line whose ending it takes: itself, or the one in its place."""
    origins: list[int] = []
    at = 0
    for change in changes(old, new):
        origins += range(at, change.old.start)
        nearest = max(change.old.stop - 1, 0)
        origins += (min(change.old.start + n, nearest) for n in range(len(change.new)))
        at = change.old.stop
    return [*origins, *range(at, len(old))]
