"""Works out one conversation's share of each file: what to commit, and what then stays staged."""

import contextlib
import stat
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from farhand_server.workspaces.snapshots import Step
from farhand_server.workspaces.snapshots.archive import Archive
from farhand_server.workspaces.snapshots.merging import Merger, Overlap
from farhand_server.workspaces.snapshots.plans import by_file
from farhand_server.workspaces.snapshots.trees import UNSTORED, Change, Entry

# A mode and the content, or a link's target. None stands for no file.
File = tuple[int, bytes] | None


@dataclass
class Share:
    commit: dict[bytes, File] = field(default_factory=dict)
    staged: dict[bytes, File] = field(default_factory=dict)
    # Why each other file that has changes is left out.
    left: dict[bytes, str] = field(default_factory=dict)


def changes_by_path(archive: Archive, steps: Sequence[Step]) -> dict[bytes, list[Change]]:
    found: dict[bytes, list[Change]] = defaultdict(list)
    for step in steps:
        for path, old, new in archive.changes(step):
            found[path].append(Change(path, _as_git_has_it(old), _as_git_has_it(new)))
    return found


def share_of(
    archive: Archive,
    changes: Mapping[bytes, list[Change]],
    head: Mapping[bytes, File],
    index: Mapping[bytes, File],
) -> Share:
    def stored(file: File) -> Entry | None:
        return file and _as_git_has_it(Entry(file[0], archive.objects.put(b"blob", file[1])))

    def loaded(entry: Entry | None) -> File:
        return entry and (entry.mode, archive.objects.get(b"blob", entry.oid))

    share, merger = Share(), archive.merger
    on_disk = archive.disk.read_all(list(changes))
    for path, steps in changes.items():
        base, present = stored(head.get(path)), _as_git_has_it(on_disk[path])
        if base == present:
            continue
        if any(side and side.mode == UNSTORED for side in (present, *(c.new for c in steps))):
            share.left[path] = "it is too large, unreadable or a repository of its own"
            continue
        why = "others' uncommitted edits overlap or touch yours"
        try:
            wanted = Change(path, base, _made_to(merger, steps, base))
            if wanted.new == base:
                continue
            why = "someone has changed or undone your lines since"
            if merger.carry(wanted, present) != present:
                raise Overlap
            why = "what the user has staged overlaps your change"
            staged = stored(index.get(path))
            staged = present if staged == present else merger.carry(wanted, staged)
        except Overlap:
            share.left[path] = why
        else:
            share.commit[path], share.staged[path] = loaded(wanted.new), loaded(staged)
    return share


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
