"""The tools that change nothing. A public method is a tool, and its docstring is for the model."""

from itertools import islice
from typing import Annotated, Literal

from pydantic import Field

from farhand_client.cli.mcp.line import Line
from farhand_client.errors import Failure
from farhand_client.questions import open_questions, question_json
from farhand_client.tasks.as_json import (
    Json,
    detail_json,
    entry_json,
    milestone_json,
    task_json,
)
from farhand_client.tasks.reading import detail_of, feed_of, tasks_of, whole_diff
from farhand_client.tasks.waiting import is_settled, wait_at_most
from farhand_client.tasks.words import file_line, state_named
from farhand_proto.tasks_pb2 import BoardRequest, ListTasksRequest
from farhand_proto.work_pb2 import Task

Key = Annotated[str, Field(description="The task's key, such as APP-7.")]
Result = Annotated[int, Field(ge=1, lt=2**32, description="The result's number, from 1.")]
State = Literal["backlog", "up-next", "in-progress", "in-review", "done", "cancelled"]

# Characters. Claude Code takes 25,000 tokens from one call.
_PAGE = 40_000
_ROW = ("key", "title", "state", "status", "activity", "result", "blocked_by", "milestone")


class Looking:
    def __init__(self, line: Line) -> None:
        self._line = line

    def list_tasks(
        self,
        state: State | None = None,
        milestone: str = "",
        limit: Annotated[int, Field(ge=1, le=200)] = 100,
        offset: Annotated[int, Field(ge=0)] = 0,
    ) -> Json:
        """List the project's tasks by column, Up next in its order, with the queue's switch and
        the milestones."""
        link, place = self._line.link, self._line.place
        board = link.call(lambda api: api.boards.Show(BoardRequest(place=place)))
        states = [state_named(state)] if state else []
        request = ListTasksRequest(place=place, states=states, milestone=milestone)
        tasks = list(islice(tasks_of(link, request), offset, offset + limit + 1))
        return {
            "project": board.project,
            "machine": link.machine,
            "queue_running": board.running,
            "at_once": board.at_once,
            "milestones": [*map(milestone_json, board.milestones)],
            "tasks": [
                {name: row[name] for name in _ROW if row[name]}
                for row in map(task_json, tasks[:limit])
            ],
            "next_offset": offset + limit if tasks[limit:] else None,
        }

    def read_task(self, key: Key) -> Json:
        """Read a task: its brief, where it stands, its open questions, and its newest result with
        the report, the checks that the engine ran and the reviewers' verdicts."""
        link = self._line.link
        detail = detail_of(link, key)
        asked = open_questions(link) if detail.task.status == Task.STATUS_ASKING else []
        questions = [question_json(each) for each in asked if each.task == detail.task.key]
        return detail_json(detail) | {"questions": questions}

    def read_feed(
        self,
        key: Key,
        after: Annotated[int, Field(ge=0, description="The last entry's number you have.")] = 0,
    ) -> Json:
        """Read a task's whole story in order: briefs, reports, checks, verdicts and remarks."""
        events = feed_of(self._line.link, key, after)
        entries: list[Json] = []
        size = 0
        for entry in map(entry_json, events):
            if (size := size + len(str(entry))) > _PAGE and entries:
                break
            entries.append({name: value for name, value in entry.items() if value is not None})
        return {"entries": entries, "more": len(entries) < len(events)}

    def read_diff(
        self,
        key: Key,
        result: Result | None = None,
        path: Annotated[str, Field(description="Only this file.")] = "",
        offset: Annotated[int, Field(ge=0, description="The next_offset of the page before.")] = 0,
    ) -> Json:
        """Read a result's patch: by default the newest one's, or the work so far if the task is
        still in progress. A long patch comes in pages."""
        found, files = whole_diff(self._line.link, key, result or 0)
        if path and not (files := [file for file in files if file.path == path]):
            raise Failure(f'That diff has no file "{path}".')
        patch = "".join(f"{file_line(file)}\n" if file.binary else file.patch for file in files)
        return {
            "result": found.number or None,
            "hash": found.hash or None,
            "patch": patch[offset : offset + _PAGE],
            "next_offset": offset + _PAGE if offset + _PAGE < len(patch) else None,
            "incomplete_files": [file.path for file in files if file.cut],
        }

    def wait_for_task(self, key: Key, seconds: Annotated[float, Field(gt=0, le=3600)] = 50) -> Json:
        """Wait until a task has ended or needs somebody: a review, an answer or a fix. Then read
        it. If `timed_out` is true, call again."""
        task = wait_at_most(self._line.link, key, seconds)
        if not is_settled(task):
            return task_json(task) | {"timed_out": True}
        return self.read_task(key) | {"timed_out": False}

    def list_questions(self) -> Json:
        """List the questions that hold up this project's tasks."""
        link = self._line.link
        going = [Task.STATE_IN_PROGRESS, Task.STATE_IN_REVIEW]
        request = ListTasksRequest(place=self._line.place, states=going)
        keys = {task.key for task in tasks_of(link, request)}
        return {"questions": [question_json(q) for q in open_questions(link) if q.task in keys]}
