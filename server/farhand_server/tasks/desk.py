"""A conversation's side of the board: the tasks that it hands off, and word of their ends."""

import contextlib
import graphlib
import weakref
from collections.abc import Sequence
from dataclasses import dataclass

from farhand_proto.approaches_pb2 import SOURCE_WITH_NEW
from farhand_proto.environment_pb2 import Environment
from farhand_proto.events_pb2 import Conversation, Event
from farhand_proto.roles_pb2 import ROLE_CONTROL
from farhand_proto.tasks_pb2 import AddTaskRequest, ListTasksRequest
from farhand_proto.wire import as_text
from farhand_proto.words import count
from farhand_proto.work_pb2 import Task, TaskNews
from farhand_server.agents.history import History
from farhand_server.agents.prompt import prompt
from farhand_server.caller import Caller
from farhand_server.conversations.environments import Means
from farhand_server.conversations.rows import governing
from farhand_server.errors import Invalid, Refusal, Stopping
from farhand_server.store.store import Change
from farhand_server.tasks.approaches import solo
from farhand_server.tasks.intake import Intake
from farhand_server.tasks.opened import ENDED, state_word
from farhand_server.tasks.sponsor import sponsor_of
from farhand_server.tools.desk import Desk, Part
from farhand_server.workspaces.repository import has_repository

# A report wakes the agent, which may hand off more. This ends such a chain.
_MOST_UNASKED = 20
_LISTED = 100
_WAKING = (Task.STATUS_REVIEW, Task.STATUS_FAILED, Task.STATUS_EXHAUSTED)


class Handoffs:
    def __init__(self, intake: Intake) -> None:
        self.intake = intake
        # For each conversation, the user's newest message and the tasks handed off since.
        self.handed: weakref.WeakKeyDictionary[History, tuple[int, int]] = (
            weakref.WeakKeyDictionary()
        )

    def of(self, row: Conversation, history: History, means: Means) -> Desk | None:
        """A task would spend outside a turn's cap on cost, so such a turn has none."""
        is_free = not (row.task or row.scratch or history.last_turn.max_cost)
        return (
            _Desk(self, row, history, means) if is_free and has_repository(governing(row)) else None
        )

    def hear(self, change: Change, event: Event) -> None:
        def tell() -> None:
            # In order, and before any upgrade or stop.
            news = event.task_news
            self.intake.runs.then(f"news of {news.task.key}", lambda: self._tell(news))

        if event.task_news.task.conversation:
            change.when_stored.append(tell)

    async def _tell(self, news: TaskNews) -> None:
        task, seating = news.task, self.intake.seating
        is_over = task.state == Task.STATE_DONE and not news.changes
        has_report = is_over or task.status == Task.STATUS_REVIEW
        report = (
            self.intake.shelf.result(self.intake.shelf.open(task.key), task.result).report
            if has_report
            else ""
        )
        text = prompt("task_news", task=_line(task), activity=task.activity)
        text += f"\n\n{prompt('task_report', seat=task.key, report=report)}" * bool(report)
        with contextlib.suppress(Refusal):
            if not (turns := await seating.find(task.conversation)) or turns.row.task:
                return
            wakes, last = is_over or task.status in _WAKING, turns.history.last_turn
            if wakes and turns.history.wakeable and not turns.means:  # A restart has lost them.
                with contextlib.suppress(Refusal):
                    caller = Caller(last.device, ROLE_CONTROL, last.fingerprint)
                    environments = seating.opening.environments
                    means = await environments.means(
                        last.model, last.reasoning, Environment(), caller
                    )
                    turns.means = turns.means or means
            turns = await seating.roster.get(task.conversation)
            if wakes and not turns.row.archived:
                with contextlib.suppress(Stopping):
                    seating.roster.check_open()
                    turns.wake(text)
                    return
            turns.tell(change := Change(), text)
            await self.intake.shelf.store.commit(change)


@dataclass(frozen=True)
class _Desk:
    handoffs: Handoffs
    row: Conversation
    history: History
    means: Means

    async def propose(self, parts: Sequence[Part], repo: str, *, read_only: bool) -> str:
        intake, history, started = self.handoffs.intake, self.history, self.history.last_turn
        request, handed = self.handoffs.handed.get(history, (0, 0))
        handed = len(parts) + handed * (request == history.request)
        if handed > _MOST_UNASKED:
            raise Refusal(f"{_MOST_UNASKED} tasks are the most for one message. Ask the user.")
        sponsor = sponsor_of(started, self.means)
        project, ordered = governing(self.row), _in_order(parts)
        grace = (
            0 if read_only else intake.opening.settings.load(project).settings.tasks.grace_seconds
        )
        drafts = [await intake.prepare(self._request(p, repo, read_only), sponsor) for p in ordered]
        names = {part.name for part in parts}
        intake.prerequisites(str(project), (n for p in parts for n in p.after if n not in names))
        change, keys, made = Change(), dict[str, str](), []
        for part, draft in zip(ordered, drafts, strict=True):
            draft.after, draft.grace_seconds = [keys.get(n, n) for n in part.after], grace
            draft.record.fingerprints.extend(
                filter(None, history.turn.fingerprints if history.turn else ())
            )
            made.append(task := intake.add(change, draft, sponsor))
            keys[part.name] = task.key
        self.handoffs.handed[history] = history.request, handed
        await intake.shelf.store.commit(change)
        after = prompt("task_sent" if read_only else "task_proposed", seconds=f"{grace:g}")
        return "\n".join([f"{', '.join(task.key for task in made)}:", *map(_line, made), after])

    async def tasks(self, key: str) -> str:
        if not key.strip():
            return await self._listed(ListTasksRequest(conversation=self.row.id))
        detail = self.handoffs.intake.shelf.detail(key)
        if detail.task.project != str(governing(self.row)):
            raise Refusal(f"{detail.task.key} is a task of another project.")
        result = detail.result
        parts = [_line(detail.task), detail.task.activity, f"Brief: {detail.brief.outcome}"]
        parts.append(detail.plan and f"Plan: {detail.plan}")
        parts.append(
            result.report and prompt("task_report", seat=detail.task.key, report=result.report)
        )
        parts += (f"Changed: {file.path}" for file in result.files[:_LISTED])
        parts += (f"Check ({check.summary}): {check.command}" for check in result.checks)
        return "\n".join(filter(None, parts))

    async def items(self, state: str) -> str:
        every = Task.State.values()[1:]
        states = [
            s for s in every if state_word(s) == state or (state == "open" and s not in ENDED)
        ]
        return await self._listed(ListTasksRequest(states=states))

    async def _listed(self, request: ListTasksRequest) -> str:
        request.limit = _LISTED
        page = await self.handoffs.intake.shelf.page(request, str(governing(self.row)))
        head = count(len(page.tasks), "task") + ", and more" * bool(page.next_page)
        return "\n".join([f"{head}.", *map(_line, page.tasks)])

    def _request(self, part: Part, repo: str, read_only: bool) -> AddTaskRequest:
        started = self.history.last_turn
        request = AddTaskRequest(when=AddTaskRequest.WHEN_SOON, conversation=self.row.id)
        request.place.workspace, request.repo = str(governing(self.row)), as_text(repo)
        request.brief.outcome = as_text(part.brief)
        request.brief.criteria.extend(map(as_text, part.criteria))
        request.checks.extend(map(as_text, part.checks))
        request.model, request.reasoning, request.yolo = (
            started.model,
            started.reasoning,
            started.yolo,
        )
        request.approach.CopyFrom(solo(read_only=read_only))
        if read_only:
            request.source = SOURCE_WITH_NEW
        return request


def _in_order(parts: Sequence[Part]) -> list[Part]:
    """Each after those that it needs."""
    named = {part.name: part for part in parts}
    if len(named) < len(parts):
        raise Invalid("Each part needs a name of its own.")
    needs = {part.name: [name for name in part.after if name in named] for part in parts}
    try:
        return [named[name] for name in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError as error:
        raise Invalid(f"That would make a cycle: {' before '.join(error.args[1])}.") from None


def _line(task: Task) -> str:
    after = f", after {', '.join(task.blocked_by)}" * bool(task.blocked_by)
    return f"{task.key} ({state_word(task.state)}{after}) {task.title}"
