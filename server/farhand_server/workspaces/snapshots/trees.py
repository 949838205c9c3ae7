"""Git trees: reading, writing, comparing and patching them. A path is relative, in bytes."""

import re
import stat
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

_ROW = re.compile(rb"([0-7]+) ([^\0]+)\0(.{20})", re.DOTALL)


def read(objects: Objects, tree: bytes | None) -> dict[bytes, Entry]:
    rows = _ROW.finditer(objects.get(b"tree", tree) if tree else b"")
    return {row[2]: Entry(int(row[1], 8), row[3]) for row in rows}


def write(objects: Objects, entries: Mapping[bytes, Entry], known: bytes | None = None) -> bytes:
    names = sorted(entries, key=lambda name: name + b"/" if _subtree(entries[name]) else name)
    rows = [b"%o %b\0%b" % (entries[name].mode, name, entries[name].oid) for name in names]
    return objects.put(b"tree", b"".join(rows), known)


def find(objects: Objects, tree: bytes | None, path: bytes) -> Entry | None:
    """The file at `path`."""
    *folders, name = path.split(b"/")
    for folder in folders:
        tree = _subtree(read(objects, tree).get(folder))
    return _file(read(objects, tree).get(name))


def diff(
    objects: Objects, before: bytes | None, after: bytes | None, prefix: bytes = b""
) -> Iterator[Change]:
    """The files that differ, apart from those that either side leaves out."""
    if before == after:
        return
    olds, news = read(objects, before), read(objects, after)
    for name in sorted(name for name in olds | news if olds.get(name) != news.get(name)):
        old, new = olds.get(name), news.get(name)
        if LEFT_OUT in (old, new):
            continue
        if _file(old) != _file(new):
            yield Change(prefix + name, _file(old), _file(new))
        yield from diff(objects, _subtree(old), _subtree(new), prefix + name + b"/")


def patch(objects: Objects, tree: bytes | None, files: Mapping[bytes, Entry | None]) -> bytes:
    """`tree` with these files set or removed."""
    entries = read(objects, tree)
    below: dict[bytes, dict[bytes, Entry | None]] = defaultdict(dict)
    for path, entry in files.items():
        name, _, rest = path.partition(b"/")
        if rest:
            below[name][rest] = entry
        elif entry:
            entries[name] = entry
        elif _file(entries.get(name)):
            del entries[name]
    for name, inner in below.items():
        subtree = _subtree(entries.get(name))
        if subtree or any(inner.values()):
            entries[name] = Entry(stat.S_IFDIR, patch(objects, subtree, inner))
    return write(objects, entries)


def parents(path: bytes) -> Iterator[bytes]:
    """The folders above `path`, nearest first, without the workspace itself."""
    while path := path.rpartition(b"/")[0]:
        yield path


def show(path: bytes) -> str:
    """The path as valid text on one line."""
    text = path.decode(errors="backslashreplace")
    return text if text.isprintable() else repr(text)[1:-1]


def _subtree(entry: Entry | None) -> bytes | None:
    return entry.oid if entry and entry.mode == stat.S_IFDIR else None


def _file(entry: Entry | None) -> Entry | None:
    return None if _subtree(entry) else entry
