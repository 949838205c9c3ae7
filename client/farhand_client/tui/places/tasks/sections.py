"""What a task's page shows under each of its tabs, as entries that fold."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import NamedTuple

from farhand_client.plain import literal, one_line
from farhand_client.tasks import approach, feed, words
from farhand_client.tui import entries
from farhand_client.tui.lines import (
    ACCENT,
    ASKING,
    BAD,
    BLANK,
    BOLD,
    DIM,
    GOOD,
    WIDEST_PROSE,
    Line,
    Span,
    prose,
    width_of,
    wrap,
)
from farhand_client.tui.markdown.stream import indented
from farhand_client.tui.places.rows import INDENT
from farhand_client.tui.places.tasks.story import Story
from farhand_client.tui.places.tasks.work import Work
from farhand_client.words import clock, count
from farhand_proto.events_pb2 import Event
from farhand_proto.tasks_pb2 import SeatReceipt
from farhand_proto.work_pb2 import Check, FeedEntry, Task, Verdict

_LIVE_ROWS = 6
_EDGE: Line = ((DIM, "│ "),)
_SIGNS = {
    FeedEntry.KIND_BRIEF: (ACCENT, "≡"),
    FeedEntry.KIND_REPORT: (ACCENT, "•"),
    FeedEntry.KIND_PLAN: (ACCENT, "≡"),
    FeedEntry.KIND_RESULT: (ASKING, "◆"),
    FeedEntry.KIND_COMMENT: (ACCENT, "✎"),
    FeedEntry.KIND_TEST_NOTE: (ACCENT, "✎"),
    FeedEntry.KIND_GUIDANCE: (ACCENT, "›"),
    FeedEntry.KIND_CHANGES_REQUESTED: (ASKING, "↶"),
    FeedEntry.KIND_APPROVED: (GOOD, "✓"),
    FeedEntry.KIND_DELIVERED: (GOOD, "✓"),
    FeedEntry.KIND_HALTED: (BAD, "!"),
    FeedEntry.KIND_MESSAGE: (ACCENT, "→"),
}
_ABOUT_A_RESULT = (
    *(FeedEntry.KIND_RESULT, FeedEntry.KIND_COMMENT, FeedEntry.KIND_TEST_NOTE),
    *(FeedEntry.KIND_CHANGES_REQUESTED, FeedEntry.KIND_APPROVED, FeedEntry.KIND_DELIVERED),
)
_SEATS = {
    SeatReceipt.STATE_WORKING: (ACCENT, "●"),
    SeatReceipt.STATE_ASKING: (ASKING, "◆"),
    SeatReceipt.STATE_DONE: (GOOD, "✓"),
    SeatReceipt.STATE_STOPPED: (BAD, "!"),
}


class Entry(NamedTuple):
    name: Hashable
    rows: list[Line]
    folds: bool = False
    work: Work | None = None
    # The result that it is about, and the seat, if any.
    result: int = 0
    seat: str = ""


class Sections:
    def __init__(self, story: Story) -> None:
        self.unfolded: set[Hashable] = set()
        # Calls are shown with all their output.
        self.in_full = False
        self._story = story
        self._width = 0
        self._kept: dict[Hashable, tuple[object, list[Line]]] = {}

    def draw(self, tab: str, width: int) -> list[Entry]:
        self._width = width
        tabs = {"Feed": self._feed, "Result": self._result, "Team": self._team}
        return list(tabs.get(tab, self._brief)())

    def _once(self, name: Hashable, state: object, draw: Callable[[], list[Line]]) -> list[Line]:
        """Drawn again only when `state`, the width or its fold has changed."""
        look = (state, self._width, name in self.unfolded)
        if name not in self._kept or self._kept[name][0] != look:
            self._kept[name] = look, draw()
        return self._kept[name][1]

    def _feed(self) -> Iterator[Entry]:
        story = self._story
        at_work = story.at_work()
        for event in story.feed:
            entry, name = event.feed, event.number
            if work := story.works.get(name):
                live = work in at_work
                sign = (ACCENT, "●") if live else (DIM, "▾" if name in self.unfolded else "▹")
                what = f"{entry.seat} is at work" if live else f"{entry.seat}'s work"
                rows = self._once(name, live, partial(self._head, sign, what, event.time))
                rows = [*rows, *self._work(work, name, live=live), BLANK]
                yield Entry(name, rows, True, work, seat=entry.seat)
            elif entry.kind != FeedEntry.KIND_GUIDANCE_DELIVERED:  # The guidance itself says so.
                state = event.time, len(story.deliveries.get(name, ()))
                rows = self._once(name, state, partial(self._entry, event))
                result = entry.result * (entry.kind in _ABOUT_A_RESULT)
                yield Entry(name, rows, bool(entry.check.output), result=result)

    def _entry(self, event: Event) -> list[Line]:
        entry = event.feed
        if entry.HasField("check"):
            return self._check(entry.check, event.number, event.time)
        if entry.HasField("verdict"):
            return self._verdict(entry.verdict, event.time)
        rows = self._head(_SIGNS.get(entry.kind, (DIM, "·")), feed.heading(entry), event.time)
        if body := feed.body(entry):
            by_a_seat = entry.kind in (FeedEntry.KIND_REPORT, FeedEntry.KIND_PLAN)
            rows += self._markdown(body) if by_a_seat else prose(body, "", self._width, INDENT)
        if entry.kind == FeedEntry.KIND_GUIDANCE:
            deliveries = self._story.deliveries.get(event.number, ())
            seats = [f"{each.feed.seat} at {clock(each.time)}" for each in deliveries]
            told = one_line(f"✓ delivered to {', '.join(seats)}")
            rows.append((*INDENT, (GOOD, told) if seats else (DIM, "○ not delivered yet")))
        return [*rows, BLANK]

    def _result(self) -> Iterator[Entry]:
        detail = self._story.detail
        result, approval = detail.result, detail.approval
        if not result.number:
            yield Entry("none", prose("It has no result yet.", DIM, self._width))
            return
        rows = self._head((ASKING, "◆"), words.result_line(result), result.time)
        if approval.result == result.number:
            said = f"Approved for {approval.branch or 'the detached HEAD'} by {approval.device}"
            rows += prose(said, GOOD, self._width, INDENT)
        for line in words.left_out(result):
            rows += prose(line, BAD, self._width, INDENT)
        report = self._once("report", result.report, partial(self._markdown, result.report))
        yield Entry("result", [*rows, *report, BLANK], result=result.number)
        for at, check in enumerate(result.checks):
            name = ("check", result.number, at)
            rows = self._once(name, None, partial(self._check, check, name))
            yield Entry(name, rows, bool(check.output), result=result.number)
        for at, verdict in enumerate(result.verdicts):
            name = ("verdict", result.number, at)
            yield Entry(name, self._once(name, None, partial(self._verdict, verdict)))

        def files() -> list[Line]:
            lines = [words.file_line(file) for file in result.files]
            lines += [f"and {more} more"] if (more := result.changed - len(lines)) > 0 else []
            head = self._head((DIM, "±"), count(result.changed, "file"))
            return [*head, *((*INDENT, ("", line)) for line in lines)]

        if result.changed:
            yield Entry("files", self._once("files", result.hash, files), result=result.number)

    def _team(self) -> Iterator[Entry]:
        story = self._story
        detail, task = story.detail, story.task
        plan = detail.approach
        over = task.state in (Task.STATE_IN_REVIEW, Task.STATE_DONE)
        at = len(plan.stages) if over else detail.stage if words.has_begun(task) else -1
        given = [event.feed.verdict for event in story.feed if event.feed.HasField("verdict")]
        verdicts = {verdict.seat: verdict for verdict in given}
        doubted = {v.stage for v in verdicts.values() if v.decision != Verdict.DECISION_APPROVE}
        spans: list[Span] = []
        for index, stage in enumerate(plan.stages):
            style, how = (GOOD, "✓") if index < at else (DIM, "○")
            if index < at and stage.name in doubted:
                style, how = BAD, "✗"
            style, how = (f"{BOLD} {ACCENT}", "●") if index == at else (style, how)
            said = f"{how} {one_line(approach.stage_words(stage))}"
            spans += [(DIM, " → "), (style, said.replace(" ", "\N{NO-BREAK SPACE}"))]
        rows = self._head((ACCENT, "≡"), f"{plan.name} · {approach.mode(plan)}")
        yield Entry("layout", [*rows, *wrap(spans[1:], self._width, INDENT, INDENT), BLANK])
        works = {work.conversation: work for work in story.works.values()}
        at_work = story.at_work()
        for seat, receipt in zip(plan.seats, detail.seats, strict=False):
            name, work = ("seat", seat.name), works.get(receipt.conversation)
            sign = _SEATS.get(receipt.state, (DIM, "○"))
            about = [seat.name, words.seat_state(receipt), seat.role]
            about += ["read-only" * (not seat.writes)]
            if (verdict := verdicts.get(seat.name)) and receipt.state == SeatReceipt.STATE_DONE:
                about[1] = words.decision(verdict)
                sign = sign if verdict.decision == Verdict.DECISION_APPROVE else (BAD, "✗")
            rows = self._head(sign, " · ".join(filter(None, about)))
            facts = words.receipt(receipt) or approach.filling(seat, task.model)
            rows += prose(f"{facts}\n{seat.note}", DIM, self._width, INDENT)
            if work and (work in at_work or name in self.unfolded):
                rows += self._work(work, name, live=work in at_work)
            elif report := receipt.report:
                rows += self._once(name, report, partial(prose, report, "", self._width, INDENT))
            yield Entry(name, [*rows, BLANK], bool(work), work, seat=seat.name)

    def _brief(self) -> Iterator[Entry]:
        detail, task = self._story.detail, self._story.task
        brief = FeedEntry(kind=FeedEntry.KIND_BRIEF, brief=detail.brief)
        yield Entry("brief", self._once("brief", brief, partial(self._entry, Event(feed=brief))))
        if detail.plan:
            head = self._head((ACCENT, "≡"), f"Plan {detail.plan_hash[:8]}")
            body = self._once("plan", detail.plan_hash, partial(self._markdown, detail.plan))
            yield Entry("plan", [*head, *body, BLANK])
        blocked = ", ".join(task.blocked_by)
        facts = [
            *(("Check", literal(command)) for command in detail.approach.checks),
            ("After", ", ".join(task.after) + f" (not done: {blocked})" * bool(blocked)),
            ("Milestone", task.milestone),
            ("Model", f"{task.model or 'the default'} {detail.reasoning}"),
            ("Used", words.allowance(task)),
            ("Repository", task.repo),
            ("Branch", task.branch),
            ("Worktree", task.worktree),
            ("Ref", detail.ref),
            ("Commit", task.commit),
            ("Made", clock(task.created) + f" by {task.device}" * bool(task.device)),
        ]
        table = entries.facts([fact for fact in facts if fact[1]], self._width)
        yield Entry("facts", [*self._head((DIM, "·"), "Facts"), *table[1:-1]])

    def _work(self, work: Work, name: Hashable, *, live: bool) -> list[Line]:
        if name in self.unfolded:
            rows = work.rows(self._width - 2, in_full=self.in_full)
        else:
            rows = work.tail(self._width - 2, _LIVE_ROWS) if live else []
        return [(*_EDGE, *row) for row in rows]

    def _check(self, check: Check, name: Hashable, time: int = 0) -> list[Line]:
        sign, _, said = words.check_line(check).partition(" ")
        rows = self._head((GOOD if check.passed else BAD, sign), said, time)
        if name in self.unfolded:
            rows += entries.output(check.output, self._width)
        elif not check.passed:
            rows += entries.output_tail(check.output, self._width)
        return [*rows, BLANK]

    def _verdict(self, verdict: Verdict, time: int = 0) -> list[Line]:
        sign, _, said = words.verdict_line(verdict).partition(" ")
        style = GOOD if verdict.decision == Verdict.DECISION_APPROVE else BAD
        findings = prose(literal(verdict.findings), "", self._width, INDENT)
        return [*self._head((style, sign), said, time), *findings * bool(verdict.findings), BLANK]

    def _head(self, sign: Span, text: str, time: int = 0) -> list[Line]:
        when = clock(time) if time else ""
        style = DIM if sign[0] == DIM else BOLD
        room = min(self._width - len(when) - 2, WIDEST_PROSE)
        first, *rest = wrap([(style, one_line(text))], room, ((sign[0], f"{sign[1]} "),), INDENT)
        return [(*first, (DIM, when.rjust(self._width - width_of(first)) * bool(when))), *rest]

    def _markdown(self, text: str) -> list[Line]:
        return indented(text, self._width)
