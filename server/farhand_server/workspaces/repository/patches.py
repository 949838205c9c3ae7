"""The difference between two trees, a page at a time."""

import itertools
import re
from dataclasses import dataclass

from farhand_proto.tasks_pb2 import FilePatch
from farhand_server.errors import Invalid
from farhand_server.workspaces.repository.git import Git
from farhand_server.workspaces.repository.names import spelt, split
from farhand_server.workspaces.repository.objects import Change, changes

_MOST_LISTED, _BATCH = 1000, 200
_PAGE_BYTES = 1 << 20
# The most content that git compares for one page. A larger file has no patch.
_MOST_READ = 16 << 20
_COMMAND = (
    *("-c", f"core.bigFileThreshold={_MOST_READ}", "-c", "core.quotePath=true", "diff-tree", "-r"),
    *("--no-ext-diff", "--no-textconv", "--ignore-submodules=none"),
)


@dataclass(frozen=True)
class Diff:
    files: list[FilePatch]
    changed: int
    next_page: str


def diff(git: Git, base: str, tree: str, page: str, patches: bool) -> Diff:
    if not re.fullmatch(r"[0-9]{0,9}", page):
        raise Invalid("That is not a page of this diff.")
    found, first = changes(git, base, tree), int(page or 0)
    paths = list(found)[first : first + (_BATCH if patches else _MOST_LISTED)]
    fitting = _fitting(git, [found[path] for path in paths]) if patches and paths else 0
    paths = paths[: fitting or 1] if patches else paths
    counts: dict[str, list[str]] = {}
    for start in range(0, len(paths), _BATCH):
        batch = paths[start : start + _BATCH]
        for record in split(git.run(*_COMMAND, "-z", "--numstat", base, tree, "--", *batch)):
            *numbers, path = record.split("\t", 2)
            counts[path] = numbers
    files = [_file(path, found[path], *counts[path]) for path in paths]
    if fitting:
        output = git.run(*_COMMAND, "--binary", base, tree, "--", *paths)
        texts = dict(zip(counts, _by_file(output), strict=True))
        files = files[: _fill(files, [texts[path] for path in paths])]
    elif patches and files:
        files[0].cut = True
    last = first + len(files)
    return Diff(files, len(found), str(last) if patches and last < len(found) else "")


def _fitting(git: Git, changed: list[Change]) -> int:
    """How many of these one page can compare."""
    ids = "".join(f"{side[7:] or 'none:'}\n" for change in changed for side in change)
    lines = git.run("cat-file", "--batch-check=%(objectsize)", feed=ids.encode()).splitlines()
    totals = [*itertools.accumulate(int(line) if line.isdigit() else 0 for line in lines)]
    return sum(total <= _MOST_READ for total in totals[1::2])


def _file(path: str, change: Change, added: str, removed: str) -> FilePatch:
    file = FilePatch(path=spelt(path), binary=added == "-")
    if not all(change):
        file.kind = FilePatch.KIND_ADDED if change.new else FilePatch.KIND_DELETED
    if not file.binary:
        file.added, file.removed = int(added), int(removed)
    return file


def _fill(files: list[FilePatch], texts: list[bytes]) -> int:
    """Give files their patches until the page is full. Returns how many have one."""
    room = _PAGE_BYTES
    for count, (file, text) in enumerate(zip(files, texts, strict=True)):
        shown = text.decode(errors="backslashreplace").encode()
        if count and len(shown) > room:
            return count
        kept = shown[: shown.rfind(b"\n", 0, room) + 1]
        # Text that is not UTF-8 can be read with its escapes, but not applied.
        file.patch, file.cut = kept.decode(), kept != text
        room -= len(kept)
    return len(files)


def _by_file(output: bytes) -> list[bytes]:
    """A file that became a link has two patches, under the same first line."""
    parts = re.split(rb"(?m)^(?=diff --git )", output)[1:]
    groups = itertools.groupby(parts, lambda part: part[: part.index(b"\n")])
    return [b"".join(group) for _, group in groups]
