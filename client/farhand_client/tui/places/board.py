"""The board: a project's tasks by column, the queue's switch, and the milestones."""

from collections.abc import Sequence
from functools import partial

from farhand_client.plain import one_line
from farhand_client.tasks.waiting import with_environment
from farhand_client.tasks.words import COLUMNS, has_begun, meter, seconds_used
from farhand_client.tui.lines import BLANK, BOLD, DIM, GOOD, Line, Span, prose, width_of, wrap
from farhand_client.tui.marks import doing
from farhand_client.tui.places.atlas import HISTORY
from farhand_client.tui.places.dialogs import Dialog, Pick, Write
from farhand_client.tui.places.page import Key, Page
from farhand_client.tui.places.rows import folder
from farhand_client.tui.places.tasks import lanes
from farhand_client.tui.places.tasks.acts import Acts, letter
from farhand_client.tui.places.tasks.history import History
from farhand_client.tui.places.tasks.page import TaskPage, open_task
from farhand_client.tui.places.tasks.roster import Roster
from farhand_client.tui.places.tour import Scene
from farhand_proto import tasks_pb2 as pb
from farhand_proto.events_pb2 import Event
from farhand_proto.teams_pb2 import TeamsReply, TeamsRequest
from farhand_proto.wire import new_id
from farhand_proto.work_pb2 import Brief, Task

_FAR = 1 << 30
_STEPS = {"up": -1, "down": 1, "pageup": -10, "pagedown": 10, "home": -_FAR, "end": _FAR}
_EVERY = "all tasks"
# The cursor begins in the first of these columns that has a task.
_FIRST = (3, 2, 1, 0, 4)


class Board(Page):
    takes_arrows = True

    def __init__(self, scene: Scene) -> None:
        self._scene, self._stage, self._place = scene, scene.stage, scene.here.place
        self._roster = Roster(scene, self._gather)
        self._acts = Acts(scene)
        self._lanes = [lanes.Lane(state) for state in COLUMNS if state != Task.STATE_CANCELLED]
        self._lane = self._lanes[0]
        self._placed = self._wide = False
        # The cursor goes to this task once the journal has told of it.
        self._awaited = ""
        # The task that is being moved, and its place in the cursor's column.
        self._carried: Task | None = None
        self._slot = 0

    def news(self, events: Sequence[Event] | None) -> None:
        self._roster.news(events)
        self._acts.news(events)

    def keys(self) -> list[Key]:
        if self._roster.first.value is None or self._roster.first.failure:
            return []
        if self._carried:
            return self._carrying_keys(self._carried)
        keys: list[Key] = []
        may, board = self._acts.may_control, self._roster.board
        if task := self._lane.choices.chosen:
            keys.append(Key(("enter",), partial(open_task, self._scene, task.key), "enter", "open"))
        keys += [letter("a", "add", self._add), letter("t", "team", self._choose_a_team)] * may
        if task and may and not has_begun(task):
            other = self._lanes[task.state == Task.STATE_BACKLOG]
            keys.append(letter("u", f"to {COLUMNS[other.state]}", self._send_over, task, other))
            keys.append(letter("m", "move", self._pick_up, task))
        keys += self._acts.keys(task) if task else []
        keys += [letter("r", "pause queue" if board.running else "run queue", self._switch)] * may
        keys += [letter("f", "milestone", self._filter)] * bool(board.milestones)
        keys.append(letter("h", "history", lambda: self._scene.open(History(self._scene))))
        keys += [Key((press,), partial(self._step, step)) for press, step in _STEPS.items()]
        # Past the first column and the last, these lead to the next place.
        at = self._lanes.index(self._lane)
        for presses, step in ((("left", "s-tab"), -1), (("right", "tab"), 1)):
            if 0 <= at + step < len(self._lanes):
                keys.append(Key(presses, partial(self._enter, self._lanes[at + step])))
        return [*keys, Key((), tuple, "←→", "columns")]

    def rows(self, width: int, height: int) -> list[Line]:
        if instead := self._roster.first.instead(width):
            return instead
        self._wide = width >= lanes.WIDE
        head = [self._summary(width), *[BLANK] * self._wide]
        foot = self._detail(width) if self._stage.pages[-1] is self else []
        room = height - len(head) - len(foot)
        draw = lanes.side_by_side if self._wide else lanes.stacked
        rows = draw(self._lanes, self._lane, bool(self._carried), width, room)[:room]
        return [*head, *rows, *[BLANK] * (room - len(rows)), *foot]

    def _summary(self, width: int) -> Line:
        board, only = self._roster.board, self._roster.milestone
        running = f"queue running, {board.at_once} at a time"
        spans: list[Span] = [(BOLD, one_line(folder(board.project))), (DIM, " · ")]
        spans.append((GOOD, running) if board.running else (DIM, "queue paused"))
        for each in board.milestones:
            if each.name == only or not (only or each.done == each.tasks):
                bar = ((DIM, " · only " if only else " · "), *lanes.progress(each))
                spans += bar if only or width_of([*spans, *bar]) <= width else ()
        return tuple(spans)

    def _detail(self, width: int) -> list[Line]:
        if task := self._lane.choices.chosen:
            facts = [meter(task), task.milestone, task.model]
            if task.running_since:
                self._stage.redraw(after=1 - seconds_used(task) % 1)
            facts.append(task.approach * (task.approach != "solo"))
            whole = self._wide or not has_begun(task)
            spans = [(BOLD, task.key), ("", f" {one_line(task.title)}" * whole)]
            spans += [(DIM, " · "), doing(task)] * bool(doing(task)[1])
            spans.append((DIM, "".join(f" · {one_line(fact)}" for fact in facts if fact)))
            rows = wrap(spans, width)
        elif any(lane.tasks for lane in self._lanes):
            rows = []
        else:
            none = "There are no tasks yet. Press a, or write /task BRIEF in the chat."
            rows = prose(none if self._acts.may_control else "There are no tasks.", DIM, width)
        return [BLANK, *rows, BLANK, BLANK][:3]

    def _gather(self) -> None:
        chosen = self._lane.choices.chosen
        for lane in self._lanes:
            lane.show(self._roster.column(lane.state), self._roster.count(lane.state))
        if self._carried:
            self._show_carried(self._carried)
        elif self._awaited and self._choose(self._awaited):
            self._awaited = ""
        elif chosen:
            self._choose(chosen.key)
        elif not self._placed and self._roster.first.value:
            self._lane = next((self._lanes[n] for n in _FIRST if self._lanes[n].tasks), self._lane)
            self._placed = True

    def _choose(self, key: str) -> bool:
        for lane in (self._lane, *self._lanes):
            if lane.choices.choose(key):
                self._lane = lane
                return True
        return False

    def _enter(self, lane: lanes.Lane) -> None:
        self._lane, self._awaited = lane, ""

    def _step(self, step: int) -> None:
        lane, at = self._lane, self._lanes.index(self._lane)
        last = lane.choices.at + 1 >= lane.count
        if not self._wide and abs(step) == 1 and (last if step > 0 else not lane.choices.at):
            onward = self._lanes[at + 1 :] if step > 0 else self._lanes[:at][::-1]
            self._enter(next((each for each in onward if each.tasks), lane))
            step = 0 if self._lane is lane else -step * _FAR
        self._lane.choices.move(step)
        self._read_on()

    def _read_on(self) -> None:
        lane = self._lane
        if lane.tasks:
            near = lane.tasks[max(0, lane.choices.at - bool(self._carried))]
            self._roster.read_on(lane.state, near.rank)

    def _choose_a_team(self) -> None:
        def picked(dialog: Dialog, name: str) -> None:
            dialog.close()
            self._add(name)

        def offer(reply: TeamsReply) -> None:
            options = [(each.approach.name, each.approach.summary) for each in reply.templates]
            self._stage.open(Pick(self._stage, "A new task for which team?", options, picked))

        request = TeamsRequest(place=self._place)
        self._stage.do(
            "Reading…", lambda api: api.teams.List(with_environment(request, api)), offer
        )

    def _add(self, team: str = "") -> None:
        queued = self._lane.state == Task.STATE_UP_NEXT

        def added(dialog: Dialog, task: Task) -> None:
            dialog.finish(f"{task.key} is in {COLUMNS.get(task.state)}.")
            self._awaited = task.key
            self._gather()

        def add(dialog: Dialog, text: str) -> None:
            request = pb.AddTaskRequest(
                command_id=new_id(),
                place=self._place,
                brief=Brief(outcome=text),
                when=pb.AddTaskRequest.WHEN_UP_NEXT if queued else pb.AddTaskRequest.WHEN_BACKLOG,
                milestone=self._roster.milestone,
                team=team,
            )
            self._stage.do(
                "Adding…",
                lambda api: api.tasks.Add(with_environment(request, api)),
                partial(added, dialog),
            )

        question = f"A new {f'{team} ' * bool(team)}task, for {'Up next' if queued else 'Backlog'}"
        about = "Say what outcome you want."
        self._stage.open(Write(self._stage, question, about, add, "new task"))

    def _switch(self) -> None:
        run = not self._roster.board.running
        request = pb.QueueRequest(command_id=new_id(), place=self._place, run=run)
        said = "The queue starts what is ready in Up next." if run else "The queue starts no more."
        self._stage.do(
            "Sending…",
            lambda api: api.boards.SetQueue(with_environment(request, api)),
            lambda _: self._stage.say(said),
        )

    def _filter(self) -> None:
        def picked(dialog: Dialog, name: str) -> None:
            dialog.close()
            self._roster.only(name if name in names else "")

        names = {
            each.name: " · ".join(filter(None, [f"{each.done} of {each.tasks} done", each.about]))
            for each in self._roster.board.milestones
        }
        options, now = [(_EVERY, ""), *names.items()], self._roster.milestone
        self._stage.open(Pick(self._stage, "Show which milestone?", options, picked, now))

    def _move(self, request: pb.MoveTaskRequest) -> None:
        request.command_id = new_id()
        said = f"{request.key} is in {COLUMNS[request.to]}."
        self._stage.do(
            "Moving…", lambda api: api.tasks.Move(request), lambda _: self._stage.say(said)
        )

    def _send_over(self, task: Task, lane: lanes.Lane) -> None:
        """The cursor stays in its column, for the next one."""
        if not self.doing:
            choices = self._lane.choices
            choices.move(1 if choices.at + 1 < len(choices.items) else -1)
            self._read_on()
            self._move(pb.MoveTaskRequest(key=task.key, to=lane.state))

    def _pick_up(self, task: Task) -> None:
        self._carried, self._slot = task, self._lane.choices.at

    def _carrying_keys(self, task: Task) -> list[Key]:
        """Nothing is sent until it is put down."""

        def carry(lane: lanes.Lane, step: int) -> None:
            slot, others = self._slot + step, len(lane.tasks) - (lane is self._lane)
            backlog, up_next = self._lanes[:2]
            if not self._wide and (lane, step, slot) == (backlog, 1, lane.count):
                lane, slot = up_next, 0
            elif not self._wide and (lane, step, slot) == (up_next, -1, -1):
                lane, slot, others = backlog, _FAR, len(backlog.tasks)
            self._lane, self._slot = lane, max(0, min(slot, others))
            self._gather()
            self._read_on()

        def put_down(*, send: bool) -> None:
            lane, slot = self._lane, self._slot
            request = pb.MoveTaskRequest(key=task.key, to=lane.state, top=not slot)
            request.behind = lane.tasks[slot - 1].key if slot else ""
            self._carried = None
            self._gather()
            if send:
                self._move(request)

        return [
            Key(("enter", "m"), partial(put_down, send=True), "enter", "put it here"),
            Key((), tuple, "↑↓", "order"),
            *(Key((press,), partial(carry, self._lane, step)) for press, step in _STEPS.items()),
            Key(("left",), partial(carry, self._lanes[0], 0), "←→", "Backlog or Up next"),
            Key(("right",), partial(carry, self._lanes[1], 0)),
            Key(("escape", "c-c"), partial(put_down, send=False), "esc", "leave it where it was"),
        ]

    def _show_carried(self, carried: Task) -> None:
        now = [task for lane in self._lanes[:2] for task in lane.tasks if task.key == carried.key]
        if not now:
            self._carried = None
            self._choose(carried.key)
            self._stage.complain(f"{carried.key} has left these columns meanwhile.")
            return
        for lane in self._lanes[:2]:
            others = [task for task in lane.tasks if task.key != carried.key]
            total = lane.count - len(lane.tasks) + len(others)
            if lane is self._lane:
                self._slot = min(self._slot, len(others))
                others.insert(self._slot, now[0])
            lane.show(others, total + (lane is self._lane))
        self._choose(carried.key)


def within(scene: Scene, name: str) -> Page:
    """The history or a task's page, for somebody who comes straight to it."""
    return History(scene) if name == HISTORY else TaskPage(scene, name)


make = Board
