"""The tools that change the board. A public method is a tool, with a docstring for the model."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from farhand_client.cli.mcp.line import Line
from farhand_client.cli.mcp.looking import Key, Result
from farhand_client.errors import Failure
from farhand_client.questions import open_questions, send_answer
from farhand_client.tasks.as_json import Json, task_json
from farhand_client.tasks.reading import detail_of
from farhand_client.tasks.waiting import approve, with_environment
from farhand_client.tasks.words import state_named
from farhand_proto import tasks_pb2 as pb
from farhand_proto.inbox_pb2 import AnswerRequest
from farhand_proto.wire import new_id
from farhand_proto.work_pb2 import Brief, Effort, LineComment, Task

Checks = Annotated[
    list[str] | None, Field(description="Commands that must pass, in place of the project's.")
]
After = Annotated[list[str] | None, Field(description="Keys of tasks that must be done first.")]
Amount = Annotated[float, Field(ge=0, le=10**6)]
Number = Annotated[int, Field(ge=0, le=10**6)]

_WHEN = {
    "backlog": pb.AddTaskRequest.WHEN_BACKLOG,
    "up-next": pb.AddTaskRequest.WHEN_UP_NEXT,
    "now": pb.AddTaskRequest.WHEN_NOW,
}


class Remark(BaseModel):
    path: str
    line: int = Field(default=0, ge=0, lt=2**32, description="In the new version; 0 for the file.")
    text: str


class Acting:
    def __init__(self, line: Line, model: str, reasoning: str, yolo: bool) -> None:
        self._line, self._model, self._reasoning, self._yolo = line, model, reasoning, yolo

    def add_task(
        self,
        brief: Annotated[str, Field(description="The outcome. The worker knows nothing else.")],
        criteria: Annotated[list[str] | None, Field(description="How to tell it is done.")] = None,
        checks: Checks = None,
        after: After = None,
        when: Literal["backlog", "up-next", "now"] = "backlog",
        milestone: str = "",
        team: Annotated[str, Field(description="A team's template, such as lean-pair.")] = "",
        model: Annotated[str, Field(description="PROVIDER/MODEL; else the default.")] = "",
        repo: Annotated[str, Field(description="Only if the project has several.")] = "",
        max_usd: Amount = 0,
        max_minutes: Amount = 0,
    ) -> Json:
        """Add a task. It will start from the checkout as it then stands, without untracked files.
        A cap of 0 takes the user's setting."""
        request = pb.AddTaskRequest(
            command_id=new_id(),
            place=self._line.place,
            brief=Brief(outcome=brief, criteria=criteria),
            checks=checks,
            after=after,
            when=_WHEN[when],
            milestone=milestone,
            team=team,
            model=model or self._model,
            reasoning=self._reasoning,
            repo=repo,
            allowance=Effort(usd=max_usd, minutes=max_minutes),
            yolo=self._yolo,
        )
        link = self._line.link
        return task_json(link.call(lambda api: api.tasks.Add(with_environment(request, api))))

    def edit_task(
        self,
        key: Key,
        brief: str | None = None,
        criteria: list[str] | None = None,
        checks: Checks = None,
        after: After = None,
        milestone: str | None = None,
        model: str | None = None,
    ) -> Json:
        """Change what is given, even while the task runs. A list is replaced whole."""
        request = pb.EditTaskRequest(
            command_id=new_id(),
            key=key,
            outcome=brief,
            criteria=_words(criteria),
            checks=_words(checks),
            after=_words(after),
            milestone=milestone,
            model=model,
        )
        link = self._line.link
        return task_json(link.call(lambda api: api.tasks.Edit(with_environment(request, api))))

    def move_task(
        self,
        key: Key,
        to: Literal["backlog", "up-next"] | None = None,
        before: Annotated[str, Field(description="Put it just before this task.")] = "",
        behind: Annotated[str, Field(description="Put it just behind this task.")] = "",
        top: bool = False,
    ) -> Json:
        """Move or order a task that has not begun. With no before, behind or top, it goes last."""
        request = pb.MoveTaskRequest(
            command_id=new_id(),
            key=key,
            to=state_named(to) if to else Task.STATE_UNSPECIFIED,
            before=before,
            behind=behind,
            top=top,
        )
        return task_json(self._line.link.call(lambda api: api.tasks.Move(request)))

    def set_queue(self, run: bool) -> Json:
        """Run the queue, which starts the tasks of Up next in order as each is ready, or pause
        it, which only stops new starts."""
        request = pb.QueueRequest(command_id=new_id(), place=self._line.place, run=run)
        link = self._line.link
        board = link.call(lambda api: api.boards.SetQueue(with_environment(request, api)))
        return {"queue_running": board.running, "at_once": board.at_once}

    def start_task(
        self, key: Key, more_usd: Amount = 0, more_minutes: Amount = 0, more_assignments: Number = 0
    ) -> Json:
        """Start a task now, or resume one that was paused, failed or ran out of allowance."""
        more = Effort(usd=more_usd, minutes=more_minutes, assignments=more_assignments)
        request = pb.StartTaskRequest(command_id=new_id(), key=key, more=more)
        link = self._line.link
        return task_json(link.call(lambda api: api.tasks.Start(with_environment(request, api))))

    def steer_task(self, key: Key, text: str) -> Json:
        """Give guidance to a task's workers. The feed says when it has reached them."""
        request = pb.TaskWordsRequest(command_id=new_id(), key=key, text=text)
        return task_json(self._line.link.call(lambda api: api.tasks.Steer(request)))

    def pause_task(self, key: Key) -> Json:
        """Interrupt a task, for start_task to resume."""
        request = pb.TaskCommand(command_id=new_id(), key=key)
        return task_json(self._line.link.call(lambda api: api.tasks.Pause(request)))

    def stop_task(self, key: Key) -> Json:
        """Cancel a task. Its work is kept."""
        request = pb.TaskCommand(command_id=new_id(), key=key)
        return task_json(self._line.link.call(lambda api: api.tasks.Stop(request)))

    def comment(self, key: Key, text: str, test_note: bool = False) -> Json:
        """Add a remark, or a note on trying the result out, to the feed. It sends nothing back."""
        request = pb.TaskWordsRequest(command_id=new_id(), key=key, text=text, test_note=test_note)
        return task_json(self._line.link.call(lambda api: api.tasks.Comment(request)))

    def answer(
        self,
        question: Annotated[str, Field(description="The question's id.")],
        choice: Annotated[str, Field(description='One of its choices; for an "ask", any words.')],
        words: Annotated[str, Field(description='For a choice in its "worded".')] = "",
    ) -> Json:
        """Answer a task's question. Allowing a permission runs that command on the user's machine,
        outside the sandbox: if in doubt, ask the user."""
        link = self._line.link
        asked = next((each for each in open_questions(link) if each.id == question), None)
        # A chat's questions, which may be this very agent's, are for the person in that chat.
        if not (asked and asked.task):
            raise Failure(f'No task has an open question "{question}". See list_questions.')
        if asked.kind == "result":
            raise Failure(f"That is a result of {asked.task}. Use approve or request_changes.")
        request = AnswerRequest(command_id=new_id(), question=question, choice=choice, words=words)
        link.call(lambda api: send_answer(request, api))
        return task_json(detail_of(link, asked.task).task)

    def approve(
        self,
        key: Key,
        result: Result,
        branch: Annotated[str, Field(description="Else the branch that it began on.")] = "",
    ) -> Json:
        """Approve the result that you have read, which must be the newest. Exactly that diff is
        committed to the user's branch. Returns once it is delivered, or fails with the reason."""
        request = pb.ApproveRequest(command_id=new_id(), key=key, result=result, branch=branch)
        return task_json(approve(self._line.link, request))

    def request_changes(
        self, key: Key, text: str, result: Result | None = None, lines: list[Remark] | None = None
    ) -> Json:
        """Send the newest result back to its worker, with what to change and remarks on lines."""
        request = pb.TaskWordsRequest(
            command_id=new_id(),
            key=key,
            text=text,
            result=result or 0,
            comments=[LineComment(**each.model_dump()) for each in lines or ()],
        )
        link = self._line.link
        task = link.call(lambda api: api.tasks.RequestChanges(with_environment(request, api)))
        return task_json(task)


def _words(given: list[str] | None) -> pb.Words | None:
    return None if given is None else pb.Words(words=given)
