"""Deciding on a result: approving exactly the one on the screen, or sending it back."""

from collections.abc import Callable
from functools import partial

from farhand_client.errors import Failure
from farhand_client.tasks.waiting import with_environment
from farhand_client.tasks.words import check_line, left_out, result_line, verdict_line
from farhand_client.tui.places.dialogs import Ask, Confirm, Dialog, Write
from farhand_client.tui.places.page import Field, Key
from farhand_client.tui.places.tasks.acts import letter
from farhand_client.tui.places.tasks.remarks import Remarks
from farhand_client.tui.places.tasks.story import Story
from farhand_client.tui.places.tour import Scene
from farhand_client.words import count
from farhand_proto.tasks_pb2 import ApproveRequest, TaskResult, TaskWordsRequest
from farhand_proto.wire import new_id
from farhand_proto.work_pb2 import Task

_MOST_PROOFS = 4


class _Approval(Confirm):
    other_branch: Callable[[], object]

    def keys(self) -> list[Key]:
        yes, *rest = super().keys()
        return [yes, letter("b", "another branch", self.other_branch), *rest]


class Deciding:
    """`decided` is called once the engine has the decision."""

    def __init__(self, scene: Scene, story: Story, decided: Callable[[], object]) -> None:
        self._scene, self._stage = scene, scene.stage
        self._story = story
        self._decided = decided

    def keys(self, result: TaskResult, remarks: Remarks) -> list[Key]:
        task = self._story.task
        if not self.is_open(result):
            return []
        approval = self._story.detail.approval
        branch = approval.branch if approval.result == result.number else task.branch
        held = task.status == Task.STATUS_HELD
        return [
            letter("a", "try again" if held else "approve", self._approve, result, remarks, branch),
            letter("r", "request changes", self._send_back, result, remarks),
        ]

    def is_open(self, result: TaskResult) -> bool:
        task = self._story.task
        waits = task.status in (Task.STATUS_REVIEW, Task.STATUS_HELD)
        return waits and task.result == result.number > 0

    def _approve(self, result: TaskResult, remarks: Remarks, branch: str) -> None:
        key = self._story.task.key

        def approve(dialog: Dialog) -> None:
            request = ApproveRequest(
                command_id=new_id(), key=key, result=result.number, hash=result.hash, branch=branch
            )
            self._stage.do(
                "Approving…",
                lambda api: api.tasks.Approve(with_environment(request, api)),
                partial(self._finish, dialog, f"Result {result.number} is approved for {branch}."),
            )

        def named(dialog: Dialog, name: str) -> None:
            if not name:
                raise Failure("Name a branch.")
            dialog.close()
            self._approve(result, remarks, name)

        def ask_branch() -> None:
            asking.close()
            about = "A branch that does not exist is made."
            self._stage.open(Ask(self._stage, "For which branch?", about, Field(branch), named))

        proofs = [*left_out(result), *map(check_line, result.checks)]
        proofs += map(verdict_line, result.verdicts)
        proofs.sort(key=lambda line: line.startswith("✓"))
        if (more := len(proofs) - _MOST_PROOFS) > 0:
            proofs[_MOST_PROOFS:] = [f"and {more} more"]
        about = [result_line(result), *(proofs or ["No check was run on it."])]
        if remarks.all:
            about.append(f"{count(len(remarks.all), 'line comment')} of yours will not be sent.")
        question = (
            f"Approve result {result.number} of {key}, hash {result.hash[:12]}, for {branch}?"
        )
        asking = _Approval(self._stage, question, "\n".join(about), approve)
        asking.other_branch = ask_branch
        if branch:
            self._stage.open(asking)
        else:  # It began on a detached commit.
            ask_branch()

    def _send_back(self, result: TaskResult, remarks: Remarks) -> None:
        key = self._story.task.key

        def sent(dialog: Dialog, task: Task) -> None:
            remarks.clear()
            self._finish(dialog, f"Result {result.number} has gone back to work.", task)

        def send(dialog: Dialog, text: str) -> None:
            request = TaskWordsRequest(
                command_id=new_id(), key=key, text=text, result=result.number, comments=remarks.all
            )
            self._stage.do(
                "Sending…",
                lambda api: api.tasks.RequestChanges(with_environment(request, api)),
                partial(sent, dialog),
            )

        number = len(remarks.all)
        about = f"With your {count(number, 'line comment')}. Words here are optional." * bool(
            number
        )
        question = f"Request changes to result {result.number} of {key}"
        self._stage.open(Write(self._stage, question, about, send, ("changes", key)))

    def _finish(self, dialog: Dialog, sentence: str, task: Task) -> None:
        dialog.finish(sentence)
        self._decided()
