"""Works out one conversation's share of each file: what to commit, and what then stays staged."""

import contextlib
import re
import stat
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from farhand_server.workspaces.snapshots import Step
from farhand_server.workspaces.snapshots.archive import Archive
from farhand_server.workspaces.snapshots.merging import Merger, Overlap
from farhand_server.workspaces.snapshots.plans import by_file
from farhand_server.workspaces.snapshots.trees import UNSTORED, Change, Entry

# A mode and the content, or a link's target. None stands for no file.
File = tuple[int, bytes] | None
_PUTS_AWAY = re.compile(r"\Abash .*\bgit\b.* (?:stash|checkout|restore|reset)\b", re.DOTALL)
_BRINGS_BACK = re.compile(r"\Abash .*\bstash +(?:pop|apply)\b", re.DOTALL)


@dataclass
class Share:
    commit: dict[bytes, File] = field(default_factory=dict)
    staged: dict[bytes, File] = field(default_factory=dict)
    # Why each other file that has changes is left out.
    left: dict[bytes, str] = field(default_factory=dict)


def changes_by_path(
    archive: Archive, steps: Iterable[tuple[str, Step]]
) -> dict[bytes, list[Change]]:
    """Each step comes with the label of its call.

    To put a file's edits away and bring them back, as with git stash, does not make them one's own.
    """
    found: dict[bytes, list[Change]] = defaultdict(list)
    away: dict[bytes, Change] = {}
    for label, step in steps:
        brings_back = _BRINGS_BACK.search(label)
        for path, old, new in archive.changes(step):
            change, gone = Change(path, _as_git_has_it(old), _as_git_has_it(new)), away.get(path)
            if gone and (brings_back or (change.old, change.new) == (gone.new, gone.old)):
                found[path] = [each for each in found[path] if each is not gone]
                del away[path]
                continue
            found[path].append(change)
            if _PUTS_AWAY.search(label) and not brings_back:
                away[path] = change
    return {path: changes for path, changes in found.items() if changes}


def share_of(
    archive: Archive,
    changes: Mapping[bytes, list[Change]],
    head: Mapping[bytes, File],
    index: Mapping[bytes, File],
    converted: Collection[bytes],
) -> Share:
    def stored(file: File, path: bytes) -> Entry | None:
        present = on_disk[path]
        if path in converted and present and stat.S_ISREG(present.mode):
            file = file and (
                file[0],
                _ended_like(archive.objects.get(b"blob", present.oid), file[1]),
            )
        return file and _as_git_has_it(Entry(file[0], archive.objects.put(b"blob", file[1])))

    def loaded(entry: Entry | None) -> File:
        return entry and (entry.mode, archive.objects.get(b"blob", entry.oid))

    share, merger = Share(), archive.merger
    on_disk = archive.disk.read_all(list(changes))
    for path, steps in changes.items():
        base, present = stored(head.get(path), path), _as_git_has_it(on_disk[path])
        if base == present:
            continue
        if any(side and side.mode == UNSTORED for side in (present, *(c.new for c in steps))):
            share.left[path] = "it is too large, unreadable or a repository of its own"
            continue
        why = "others' uncommitted edits overlap or touch yours"
        if steps[0].old and not base:
            why = "it was there before your change, and has never been committed"
        try:
            wanted = Change(path, base, _made_to(merger, steps, base))
            if wanted.new == base:
                continue
            why = "someone has changed or undone your lines since"
            if merger.carry(wanted, present) != present:
                raise Overlap
            why = "what the user has staged overlaps your change"
            # A new file that `git add -N` has named is there, but empty.
            file = index.get(path)
            staged = stored(file, path) if base or (file and file[1]) else None
            staged = present if staged == present else merger.carry(wanted, staged)
        except Overlap:
            share.left[path] = why
        else:
            share.commit[path], share.staged[path] = loaded(wanted.new), loaded(staged)
    return share


def _ended_like(model: bytes, text: bytes) -> bytes:
    """`text` with the line endings of `model`, if that is text and has only one kind."""
    lines, windows = model.count(b"\n"), model.count(b"\r\n")
    if b"\0" in model or b"\0" in text or not lines or windows not in (0, lines):
        return text
    return text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n" if windows else b"\n")


def _made_to(merger: Merger, steps: list[Change], base: Entry | None) -> Entry | None:
    """`base` with the steps that it lacks. Earlier commits may hold some. Raises Overlap."""
    if steps[-1].new == base:
        return base
    steps = steps[max((n for n, step in enumerate(steps) if step.old == base), default=0) :]
    # One by one, a step that is there already does no harm. Joined, a step and its undoing vanish,
    # which helps only if they touch another's lines.
    for arrange in (list, _joined):
        for done in range(len(steps) + 1):
            with contextlib.suppress(Overlap):
                if _carried(merger, _joined(steps[:done]), base) == base:
                    return _carried(merger, arrange(steps[done:]), base)
    raise Overlap


def _carried(merger: Merger, steps: list[Change], onto: Entry | None) -> Entry | None:
    for step in steps:
        onto = merger.carry(step, onto)
    return onto


def _joined(steps: list[Change]) -> list[Change]:
    return next(iter(by_file(steps).values()), [])


def _as_git_has_it(entry: Entry | None) -> Entry | None:
    if entry and stat.S_ISREG(entry.mode):
        return Entry(0o100755 if entry.mode & 0o100 else 0o100644, entry.oid)
    return Entry(stat.S_IFLNK, entry.oid) if entry and stat.S_ISLNK(entry.mode) else entry
