"""The project's tasks beside the chat: a row for each that is under way, and a line of news."""

from farhand_client.plain import one_line
from farhand_client.tasks.words import HALTED, needs_person, seconds_used, standing
from farhand_client.tui import underway
from farhand_client.tui.connection import Connection
from farhand_client.tui.entries import INDENT, elapsed
from farhand_client.tui.lines import ASKING, BLANK, BOLD, DIM, Line, clip, width_of, wrap
from farhand_client.tui.markdown.stream import indented
from farhand_client.tui.marks import doing, mark
from farhand_client.tui.screen import Screen
from farhand_client.tui.view import View
from farhand_proto.events_pb2 import Event
from farhand_proto.work_pb2 import Task, TaskNews

_MOST_ROWS = 3
_SHORTEST_TITLE = 24
_LONGEST_NEWS = 2000
_PLANS = (Task.OUTCOME_PLAN_READY, Task.OUTCOME_PLAN_AGREED)


class Beside:
    def __init__(self, connection: Connection, screen: Screen, view: View) -> None:
        self._link = connection.link
        self._screen = screen
        self._view = view
        self._underway = underway.Underway()
        self._asked = 0
        # A list that was asked for before the journal is followed could miss a change.
        self._follows = False
        connection.afresh.append(self._afresh)

    @property
    def tasks(self) -> list[Task]:
        """The most pressing first. One that a person has paused is not pressing at all."""
        tasks = (
            task for task in self._underway.tasks.values() if task.status != Task.STATUS_PAUSED
        )
        return sorted(tasks, key=_pressing)

    @property
    def running(self) -> int:
        return sum(task.status == Task.STATUS_RUNNING for task in self._underway.tasks.values())

    def proposed(self) -> list[Task]:
        """This conversation's that will begin by themselves."""
        here = self._view.shown.conversation.id
        return [t for t in self.tasks if t.state == Task.STATE_UP_NEXT and t.conversation == here]

    def arrive(self) -> None:
        self._underway = underway.Underway()
        self._refresh()

    def of_engine(self, event: Event) -> None:
        if event.HasField("task_changed") and self._is_ours(task := event.task_changed):
            before = self._underway.tasks.get(task.key)
            self._underway.tell(task)
            if task.status == Task.STATUS_ASKING and not (before and before.status == task.status):
                self._announce(task, task.activity)
        elif event.HasField("task_news") and self._is_ours(task := event.task_news.task):
            self._announce(task, task.activity if needs_person(task) else "")
            self._report(event.task_news)

    def rows(self, width: int, free: int) -> list[Line]:
        shown, tasks = self._view.shown, self.tasks
        if not tasks or self._screen.box.lent or shown.replica.questions:
            return []
        proposed = self.proposed()
        rows: list[Line] = []
        for task in tasks[:_MOST_ROWS]:
            style, words = doing(task)
            facts = ""
            if task.state == Task.STATE_UP_NEXT and (left := task.starts_at - shown.now()) > 0:
                style, words = ASKING, f"begins in {elapsed((left + 999) // 1000)}"
                self._screen.redraw(after=left % 1000 / 1000)
            elif task.state == Task.STATE_UP_NEXT:
                words = standing(task) if task.blocked_by else "waits its turn"
            elif task.running_since:
                facts = f" · {elapsed(seconds := seconds_used(task))}"
                self._screen.redraw(after=1 - seconds % 1)
            else:
                words = standing(task)
            if task in proposed:
                facts = " · alt+p objects"
            elif not rows:
                facts += " · alt+t opens"
            rows.append(_row(task, ((DIM, " · "), (style, words)), facts, width))
        if (more := len(tasks) - _MOST_ROWS) > 0:
            rows.append(((DIM, f"  and {more} more · /board"),))
        return [BLANK, *rows]

    def _afresh(self) -> None:
        self._follows = True
        self._refresh()

    def _refresh(self) -> None:
        shown, asked = self._view.shown, self._asked + 1
        self._asked = asked
        row = shown.conversation
        if not (self._follows and shown.opened.done()) or row.scratch or row.discussion:
            return

        def take(tasks: list[Task]) -> None:
            if asked == self._asked:
                self._underway.take(tasks)

        def ask() -> None:
            tasks = underway.fetch(self._link, shown.checkout, row.id if shown.stored else "")
            self._screen.post(lambda: take(tasks))

        self._underway.expect()
        self._screen.spawn(ask)

    def _is_ours(self, task: Task) -> bool:
        row = self._view.shown.conversation
        return task.project == (row.checkout or row.workspace) or task.conversation == row.id != ""

    def _announce(self, task: Task, why: str) -> None:
        if self._screen.is_away and needs_person(task):
            return  # It may be dealt with there. If it is not, its row will say so.
        style, sign = mark(task)
        how = standing(task)
        if task.state == Task.STATE_DONE and task.commit:
            how = f"delivered as {task.commit[:8]}"
        spans = [(BOLD, task.key), ("", f" {one_line(task.title)}"), (DIM, " · ")]
        spans += [(style, how or "ended"), (DIM, f" · /task {task.key}")]
        width = self._screen.width
        lines = wrap(spans, width, ((style, f"{sign} "),), INDENT)
        if why and task.status != Task.STATUS_REVIEW:
            lines += wrap([(DIM, one_line(why[:400]))], width, INDENT, INDENT)
        self._screen.show(self._view.shown.transcript.interject([BLANK, *lines, BLANK]))

    def _report(self, news: TaskNews) -> None:
        """A plan is for the person to read. So is a report that has no conversation to wake."""
        shown, task = self._view.shown, news.task
        has_one = task.status == Task.STATUS_REVIEW or (
            task.state == Task.STATE_DONE and not news.changes
        )
        unheard = task.outcome in _PLANS or not shown.stored
        if has_one and unheard and news.text and task.conversation == shown.conversation.id:
            rest = f"\n\n… /task {task.key} has the rest." * (len(news.text) >= _LONGEST_NEWS)
            lines = indented(news.text + rest, self._screen.width)
            self._screen.show(shown.transcript.interject([*lines, BLANK]))


def _pressing(task: Task) -> tuple[int, int]:
    if task.state == Task.STATE_UP_NEXT:
        return 0 if task.conversation else 4, task.created
    return 3 if task.status in HALTED else 1 if needs_person(task) else 2, -task.created


def _row(task: Task, state: Line, facts: str, width: int) -> Line:
    style, sign = mark(task)
    lead: Line = ((style, f"{sign} "), (BOLD, f"{task.key} "))
    room = width - width_of(lead) - len(facts) - 1
    title = clip((("", one_line(task.title)),), max(_SHORTEST_TITLE, room - width_of(state)))
    return (*lead, *clip((*title, *state), max(8, room)), (DIM, facts))
