"""Line diffs in linear time. They are always right, and on small changes also the shortest."""

import difflib
import io
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_CONTEXT = 3
# Equal lines in a row that show two files to be back in step.
_ANCHOR = 3
# difflib is cubic at worst, so it gets only stretches as short as this.
_REFINED = 40
_LONGEST_DIFF = 40_000
_LONGEST_LINE = 1000


@dataclass(frozen=True)
class Change:
    """The lines in `old` gave way to those in `new`."""

    old: range
    new: range


def changes(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[Change]:
    i = j = 0
    while i < len(old) or j < len(new):
        if i < len(old) and j < len(new) and old[i] == new[j]:
            i, j = i + 1, j + 1
            continue
        k, m = _back_in_step(old, new, i, j)
        if max(k - i, m - j) > _REFINED:
            yield Change(range(i, k), range(j, m))
        else:
            for tag, a, b, c, d in difflib.SequenceMatcher(None, old[i:k], new[j:m]).get_opcodes():
                if tag != "equal":
                    yield Change(range(i + a, i + b), range(j + c, j + d))
        i, j = k, m


def _back_in_step(old: Sequence[bytes], new: Sequence[bytes], i: int, j: int) -> tuple[int, int]:
    in_old: dict[tuple[bytes, ...], int] = {}
    in_new: dict[tuple[bytes, ...], int] = {}
    if i < len(old) and j < len(new):
        for step in range(max(len(old) - i, len(new) - j)):
            ours = tuple(old[i + step : i + step + _ANCHOR])
            theirs = tuple(new[j + step : j + step + _ANCHOR])
            in_old.setdefault(ours, i + step)
            in_new.setdefault(theirs, j + step)
            for anchor in (ours, theirs):
                if anchor and anchor in in_old and anchor in in_new:
                    return in_old[anchor], in_new[anchor]
    return len(old), len(new)


def unified(before: bytes, after: bytes) -> tuple[str, str]:
    """The hunks, cut short when very long, and a summary such as `+3 -1`."""
    start, kept = _common_margins(before, after)
    # A comprehension, unlike readlines, lets the event loop's thread run meanwhile.
    old, new = (
        [line for line in io.BytesIO(data[start : len(data) - kept])]  # noqa: C416
        for data in (before, after)
    )
    found = list(changes(old, new))
    lines: list[str] = []
    size = 0
    for line in _hunks(old, new, found, before.count(b"\n", 0, start)):
        size += len(line)
        if size > _LONGEST_DIFF:
            lines.append("\\ The rest of the diff is left out\n")
            break
        lines.append(line)
    added, removed = sum(len(c.new) for c in found), sum(len(c.old) for c in found)
    return "".join(lines), f"+{added} -{removed}"


def _common_margins(before: bytes, after: bytes) -> tuple[int, int]:
    """The bytes at each end that are whole lines, the same in both, and not needed as context."""
    view = memoryview(before)
    sizes = range(1, min(len(before), len(after)) + 1)
    start = bisect_left(sizes, True, key=lambda n: not after.startswith(view[:n]))
    same = bisect_left(
        sizes, True, hi=len(sizes) - start, key=lambda n: not after.endswith(view[-n:])
    )
    end = len(before) - same
    for _ in range(_CONTEXT + 1):
        start = max(before.rfind(b"\n", 0, start), 0)
        end = before.find(b"\n", end) + 1 or len(before)
    return start + 1 if start else 0, len(before) - end


def _hunks(old: list[bytes], new: list[bytes], found: list[Change], skipped: int) -> Iterator[str]:
    groups: list[list[Change]] = []
    for change in found:
        if not groups or change.old.start - groups[-1][-1].old.stop > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(change)
    for group in groups:
        first, last = group[0], group[-1]
        lead, trail = min(_CONTEXT, first.old.start), min(_CONTEXT, len(old) - last.old.stop)
        spans = [
            f"{skipped + start + (stop > start)},{stop - start}"
            for start, stop in (
                (first.old.start - lead, last.old.stop + trail),
                (first.new.start - lead, last.new.stop + trail),
            )
        ]
        yield f"@@ -{spans[0]} +{spans[1]} @@\n"
        at = first.old.start - lead
        for change in group:
            yield from (_line(" ", old[n]) for n in range(at, change.old.start))
            yield from (_line("-", old[n]) for n in change.old)
            yield from (_line("+", new[n]) for n in change.new)
            at = change.old.stop
        yield from (_line(" ", line) for line in old[at : at + trail])


def _line(mark: str, line: bytes) -> str:
    text = line[:_LONGEST_LINE].decode("utf-8-sig", "replace").rstrip("\r\n")
    cut = "…" if len(line) > _LONGEST_LINE else ""
    unended = "" if line.endswith(b"\n") else "\\ No newline at end of file\n"
    return f"{mark}{text}{cut}\n{unended}"
