"""An entry of a task's feed as text: a heading of one line, and a body. Both are safe to print."""

from farhand_client.plain import one_line, plain
from farhand_client.tasks.words import check_line, verdict_line
from farhand_proto.work_pb2 import FeedEntry, LineComment

_TITLES = {
    FeedEntry.KIND_ASSIGNED: "{seat} begins",
    FeedEntry.KIND_REPORT: "From {seat}",
    FeedEntry.KIND_PLAN: "{seat}'s plan",
    FeedEntry.KIND_COMMENT: "Comment",
    FeedEntry.KIND_TEST_NOTE: "Test note",
    FeedEntry.KIND_GUIDANCE: "Guidance recorded",
    FeedEntry.KIND_CHANGES_REQUESTED: "Changes requested",
    FeedEntry.KIND_MESSAGE: "Message from {seat}",
}
_ON_RESULTS = (FeedEntry.KIND_COMMENT, FeedEntry.KIND_TEST_NOTE, FeedEntry.KIND_CHANGES_REQUESTED)


def heading(entry: FeedEntry) -> str:
    by = f" · {entry.device}" if entry.device else ""
    if entry.HasField("check"):
        return check_line(entry.check)
    if entry.HasField("verdict"):
        return verdict_line(entry.verdict)
    if entry.HasField("brief"):
        revision = entry.brief.revision
        return one_line("Brief" + f", revision {revision}" * (revision > 1) + by)
    if title := _TITLES.get(entry.kind):
        about = f" on result {entry.result}" if entry.result and entry.kind in _ON_RESULTS else ""
        return one_line(title.format(seat=entry.seat) + about + by)
    first = entry.text.partition("\n")[0]
    return one_line(
        first if not by or f"by {entry.device}" in first else first.removesuffix(".") + by
    )


def body(entry: FeedEntry) -> str:
    """All that the heading leaves out, word for word."""
    if entry.HasField("check"):
        lines = [entry.check.output]
    elif entry.HasField("verdict"):
        lines = [entry.verdict.findings]
    elif entry.HasField("brief"):
        lines = [entry.brief.outcome, *(f"- {each}" for each in entry.brief.criteria)]
    elif entry.kind in _TITLES:
        lines = [entry.text, *map(line_comment, entry.comments)]
    else:
        lines = [entry.text.partition("\n")[2]]
    return plain("\n".join(filter(None, lines))).strip("\n")


def is_folded(entry: FeedEntry) -> bool:
    """Whether its body is routine, and so is shown only when asked for."""
    return entry.kind == FeedEntry.KIND_ASSIGNED or entry.check.passed


def line_comment(comment: LineComment) -> str:
    place = f"{comment.path}:{comment.line}" if comment.line else comment.path
    return f"{place}{' (removed line)' * comment.old}: {comment.text}"
