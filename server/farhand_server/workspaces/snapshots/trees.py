"""Git trees: reading, writing and comparing them. A path is relative, in bytes."""

import re
import stat
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from farhand_server.workspaces.snapshots.objects import Objects


class Entry(NamedTuple):
    """A file's mode has all nine permission bits. Git reads such a tree, and rounds them."""

    mode: int
    oid: bytes


class Change(NamedTuple):
    """None stands for no file."""

    path: bytes
    old: Entry | None
    new: Entry | None


# The mode of a submodule, whose id git does not look up, marks what is there but is not stored.
UNSTORED = 0o160000
# Without this mark, a file that stops being ignored would look new, and an undo would delete it.
LEFT_OUT = Entry(UNSTORED, b"\xff" * 20)

_ROW = re.compile(rb"[0-7]+ [^\0]+\0.{20}", re.DOTALL)


class Tree:
    """One folder. A row is parsed only when it is needed, as there may be tens of thousands."""

    def __init__(self, objects: Objects, oid: bytes | None) -> None:
        self._objects = objects
        self._oid = oid
        self.rows: list[bytes] = _ROW.findall(objects.get(b"tree", oid)) if oid else []

    def get(self, name: bytes) -> Entry | None:
        place = self._place(name)
        return None if place is None else _parse(self.rows[place])[1]

    def amend(self, entries: Mapping[bytes, Entry | None]) -> bytes:
        """Store a tree with these names set or removed, and return its id."""
        rows = self.rows.copy()
        for name in entries:
            if (place := self._place(name)) is not None:
                rows[place] = b""
        added = (b"%o %b\0%b" % (e.mode, name, e.oid) for name, e in entries.items() if e)
        amended, start = [], 0
        for row in sorted(added, key=_order):
            end = bisect_left(self.rows, _order(row), start, key=_order)
            amended += [*rows[start:end], row]
            start = end
        return self._objects.put(b"tree", b"".join(amended + rows[start:]), self._oid)

    def _place(self, name: bytes) -> int | None:
        for key in (name, name + b"/"):
            place = bisect_left(self.rows, key, key=_order)
            if place < len(self.rows) and _order(self.rows[place]) == key:
                return place
        return None


def find(objects: Objects, tree: bytes | None, path: bytes) -> Entry | None:
    """The file at `path`."""
    *folders, name = path.split(b"/")
    for folder in folders:
        tree = _subtree(Tree(objects, tree).get(folder))
    return _file(Tree(objects, tree).get(name))


def diff(
    objects: Objects, before: bytes | None, after: bytes | None, prefix: bytes = b""
) -> Iterator[Change]:
    """The files that differ, apart from those that either side leaves out."""
    if before == after:
        return
    old_rows, new_rows = set(Tree(objects, before).rows), set(Tree(objects, after).rows)
    olds, news = dict(map(_parse, old_rows - new_rows)), dict(map(_parse, new_rows - old_rows))
    for name in sorted(olds | news):
        old, new = olds.get(name), news.get(name)
        if LEFT_OUT in (old, new):
            continue
        if _file(old) != _file(new):
            yield Change(prefix + name, _file(old), _file(new))
        yield from diff(objects, _subtree(old), _subtree(new), prefix + name + b"/")


def build(objects: Objects, files: Mapping[bytes, Entry | None]) -> bytes:
    """Store a tree of just these files."""
    entries: dict[bytes, Entry] = {}
    below: dict[bytes, dict[bytes, Entry]] = defaultdict(dict)
    for path, entry in files.items():
        name, _, rest = path.partition(b"/")
        if entry and rest:
            below[name][rest] = entry
        elif entry:
            entries[name] = entry
    for name, inner in below.items():
        entries[name] = Entry(stat.S_IFDIR, build(objects, inner))
    return Tree(objects, None).amend(entries)


def parents(path: bytes) -> Iterator[bytes]:
    """The folders above `path`, nearest first, without the workspace itself."""
    while path := path.rpartition(b"/")[0]:
        yield path


def show(path: bytes) -> str:
    """The path as valid text on one line."""
    text = path.decode(errors="backslashreplace")
    return text if text.isprintable() else repr(text)[1:-1]


def _parse(row: bytes) -> tuple[bytes, Entry]:
    mode, _, name = row[:-21].partition(b" ")
    return name, Entry(int(mode, 8), row[-20:])


def _order(row: bytes) -> bytes:
    """Git sorts a folder as if its name ended in a slash."""
    return row[6:-21] + b"/" if row.startswith(b"40000 ") else row[7:-21]


def _subtree(entry: Entry | None) -> bytes | None:
    return entry.oid if entry and entry.mode == stat.S_IFDIR else None


def _file(entry: Entry | None) -> Entry | None:
    return None if _subtree(entry) else entry
