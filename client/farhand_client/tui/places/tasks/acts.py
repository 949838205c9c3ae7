"""What a person can do to a task, from the board or from its page: the keys and their dialogs."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from farhand_client.amounts import usd
from farhand_client.errors import Failure
from farhand_client.link.api import Api
from farhand_client.plain import one_line
from farhand_client.tasks.waiting import with_environment
from farhand_client.tasks.words import HALTED, allowance, has_begun, has_ended
from farhand_client.tui.places.dialogs import Ask, Confirm, Dialog, Pick, Write
from farhand_client.tui.places.live import Loaded, touches
from farhand_client.tui.places.page import Field, Key
from farhand_client.tui.places.tour import Scene
from farhand_proto import tasks_pb2 as pb
from farhand_proto.engine_pb2 import StatusRequest
from farhand_proto.events_pb2 import Event
from farhand_proto.providers_pb2 import ListModelsReply, ListModelsRequest
from farhand_proto.roles_pb2 import ROLE_APPROVE, ROLE_CONTROL
from farhand_proto.wire import new_id
from farhand_proto.work_pb2 import Effort, Task

T = TypeVar("T")

_AMOUNT = re.compile(
    r"[\s,+]*(?:and\s+)?(\$?)\s*(\d+(?:\.\d+|,\d\d?)?|\.\d+)\s*"
    r"(assignments?|a|minutes?|mins?|m|hours?|h|dollars?|usd|\$(?![\d.]))?(?![a-z\d])",
    re.IGNORECASE,
)


def effort_of(typed: str) -> Effort:
    """Such as "15m $2 3 assignments"."""
    more, at = Effort(), 0
    while found := _AMOUNT.match(typed, at):
        unit, size = (found[1] or found[3] or "").lower()[:1], float(found[2].replace(",", "."))
        if not unit or (found[1] and found[3]) or size > 1e6 or (unit == "a" and size % 1):
            break
        if unit == "a":
            more.assignments += int(size)
        elif unit in "mh":
            more.minutes += size * (60 if unit == "h" else 1)
        else:
            more.usd += usd(found[2])
        at = found.end()
    if typed[at:].strip() or more == Effort():
        raise Failure("Give each amount with its unit, such as: 15m $2 3 assignments")
    return more


class Acts:
    def __init__(self, scene: Scene) -> None:
        self._stage, link = scene.stage, scene.here.link
        status = partial(link.call, lambda api: api.engine.Status(StatusRequest()))
        self._status = Loaded(self._stage, status)

    @property
    def may_control(self) -> bool:
        return self._status.value is None or self._status.value.role >= ROLE_CONTROL

    @property
    def may_approve(self) -> bool:
        return self._status.value is None or self._status.value.role >= ROLE_APPROVE

    def news(self, events: Sequence[Event] | None) -> None:
        if touches(events, "device_activity"):
            self._status.refresh()

    def keys(self, task: Task) -> list[Key]:
        """Edit, start, pause and stop, as far as each applies."""
        if not self.may_control or task.state == Task.STATE_DONE:
            return []
        keys = [letter("e", "edit", self._edit, task)]
        if task.status in HALTED or task.state == Task.STATE_CANCELLED:
            keys.append(letter("s", "resume", self._start, task))
        elif not has_begun(task):
            keys.append(letter("s", "start", self._start, task))
        if task.state == Task.STATE_UP_NEXT and task.starts_at:
            keys.append(letter("p", "object", self._pause, task))
        elif task.state == Task.STATE_IN_PROGRESS and task.status not in HALTED:
            keys.append(letter("p", "pause", self._pause, task))
        if not has_ended(task):
            keys.append(letter("x", "stop" if has_begun(task) else "cancel", self._stop, task))
        return keys

    def steer(self, task: Task, seat: str = "") -> None:
        def send(dialog: Dialog, text: str) -> None:
            request = pb.TaskWordsRequest(command_id=new_id(), key=task.key, text=text, seat=seat)
            self._call(dialog, lambda api: api.tasks.Steer(request), "Guidance is recorded.")

        whom = f"{seat} of {task.key}" if seat else task.key
        about = "" if seat else "It reaches the seats at work, or else the next one."
        self._stage.open(Write(self._stage, f"Steer {whom}", about, send, ("steer", whom)))

    def comment(self, task: Task, result: int, test_note: bool) -> None:
        def send(dialog: Dialog, text: str) -> None:
            request = pb.TaskWordsRequest(
                command_id=new_id(), key=task.key, text=text, result=result, test_note=test_note
            )
            self._call(dialog, lambda api: api.tasks.Comment(request), "It is in the feed.")

        what = "Test note" if test_note else "Comment"
        question = f"{what} on {f'result {result} of ' * bool(result)}{task.key}"
        about = "It approves nothing, and sends nothing back."
        self._stage.open(Write(self._stage, question, about, send, (what, task.key)))

    def give_more(self, task: Task) -> None:
        def give(dialog: Dialog, typed: str) -> None:
            more, most = effort_of(typed), task.allowance
            if task.status in HALTED:
                self._start(task, more, dialog)
                return
            # A part that has no cap gets none.
            raised = {
                field.name: getattr(most, field.name) and getattr(most, field.name) + size
                for field, size in more.ListFields()
            }
            self._change(task, dialog, allowance=Effort(**raised))

        field = Field(placeholder="such as: 15m $2 3 assignments")
        about = f"It has used {allowance(task)}."
        self._stage.open(Ask(self._stage, f"Give {task.key} more", about, field, give))

    def change_model(self, task: Task, seat: str = "", current: str = "") -> None:
        whom = f"{seat} of {task.key}" if seat else task.key
        page = self._stage.pages[-1]

        def offer(reply: ListModelsReply) -> None:
            efforts = {
                f"{each.provider}/{model.name}": list(model.efforts)
                for each in reply.lists
                for model in each.models
            }
            if not efforts:
                problems = " ".join(each.problem for each in reply.lists if each.problem)
                self._stage.complain(problems or "No provider lists a model.")
            elif self._stage.pages[-1] is page:
                names, pick = [(name, "") for name in efforts], partial(picked, efforts)
                question, now = f"The model of {whom}", current or task.model
                self._stage.open(Pick(self._stage, question, names, pick, now))

        def picked(efforts: dict[str, list[str]], dialog: Dialog, model: str) -> None:
            def use(dialog: Dialog, effort: str) -> None:
                self._change(task, dialog, model=model, reasoning=effort, seat=seat)

            if not efforts[model]:
                use(dialog, "auto")
                return
            dialog.close()
            options = [("auto", "the model's own"), *((each, "") for each in efforts[model])]
            self._stage.open(Pick(self._stage, f"How hard should {model} think?", options, use))

        def rpc(api: Api) -> ListModelsReply:
            return api.providers.ListModels(ListModelsRequest(environment=api.environment))

        self._stage.do("Fetching the models…", rpc, offer)

    def _start(self, task: Task, more: Effort | None = None, dialog: Dialog | None = None) -> None:
        request = pb.StartTaskRequest(command_id=new_id(), key=task.key, more=more)
        said = f"{task.key} {'goes on' if has_begun(task) else 'has started'}."
        self._call(dialog, lambda api: api.tasks.Start(with_environment(request, api)), said)

    def _pause(self, task: Task) -> None:
        request = pb.TaskCommand(command_id=new_id(), key=task.key)
        said = f"{task.key} {'is paused' if has_begun(task) else 'will not begin by itself'}."
        self._call(None, lambda api: api.tasks.Pause(request), said)

    def _stop(self, task: Task) -> None:
        request = pb.TaskCommand(command_id=new_id(), key=task.key)

        def stop(dialog: Dialog) -> None:
            said = f"{task.key} is cancelled. The history has it."
            self._call(dialog, lambda api: api.tasks.Stop(request), said)

        question = f"{'Stop' if has_begun(task) else 'Cancel'} {task.key}, {one_line(task.title)}?"
        about = f"{'Its work is kept, and it' if has_begun(task) else 'It'} can be started again."
        self._stage.open(Confirm(self._stage, question, about, stop))

    def _edit(self, task: Task) -> None:
        parts = [("brief", "The outcome that is wanted"), ("criteria", "How to tell it is reached")]
        parts += [("checks", "The commands that must pass"), ("milestone", task.milestone)]
        parts += [("after", "The tasks that must be done first")] * (not has_begun(task))
        parts += [("model", task.model)]
        request = pb.ShowTaskRequest(key=task.key)

        def picked(dialog: Dialog, part: str) -> None:
            def write(detail: pb.TaskDetail) -> None:
                if dialog in self._stage.pages:
                    dialog.close()
                    self._edit_part(detail, part)

            self._stage.do("Loading…", lambda api: api.tasks.Show(request), write)

        self._stage.open(Pick(self._stage, f"What of {task.key} should change?", parts, picked))

    def _edit_part(self, detail: pb.TaskDetail, part: str) -> None:
        task = detail.task
        question = f"{task.key}: {part}"

        def save(dialog: Dialog, text: str) -> None:
            if part in ("brief", "milestone"):
                self._change(task, dialog, **{"outcome" if part == "brief" else part: text})
                return
            pieces = text.replace(",", " ").split() if part == "after" else text.split("\n")
            words = pb.Words(words=filter(None, map(str.strip, pieces)))
            self._change(task, dialog, **{part: words})

        lines = {
            "milestone": (
                task.milestone,
                "A new name makes a new milestone. Leave it empty for none.",
            ),
            "after": (" ".join(task.after), "The keys of the tasks that must be done first."),
        }
        texts = {
            "brief": (
                detail.brief.outcome,
                "A seat at work hears of it at once." * has_begun(task),
            ),
            "criteria": ("\n".join(detail.brief.criteria), "One to a line."),
            "checks": ("\n".join(detail.approach.checks), "One command to a line."),
        }
        if part in lines:
            text, about = lines[part]
            self._stage.open(Ask(self._stage, question, about, Field(text), save))
        elif part in texts:
            text, about = texts[part]
            self._stage.open(Write(self._stage, question, about, save, question, text))
        else:
            self.change_model(task)

    def _change(self, task: Task, dialog: Dialog, **change: Any) -> None:
        request = pb.EditTaskRequest(command_id=new_id(), key=task.key, **change)
        said = f"{task.key} is changed."
        self._call(dialog, lambda api: api.tasks.Edit(with_environment(request, api)), said)

    def _call(self, dialog: Dialog | None, rpc: Callable[[Api], T], said: str) -> None:
        self._stage.do(
            "Sending…", rpc, lambda _: (dialog.finish if dialog else self._stage.say)(said)
        )


def letter(press: str, does: str, run: Callable[..., object], *words: object) -> Key:
    """A key that is a letter, and so must never be taken from a paste."""
    return Key((press,), partial(run, *words), press, does, deliberate=True)
