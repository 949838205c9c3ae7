"""Takes a reply's tool calls from the model's words to their results: parse, judge, ask, run."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

from farhand_proto.events_pb2 import Delta, Event, Question, ToolCall, ToolResult, ToolStarted
from farhand_proto.wire import as_text
from farhand_server.agents.agent import Recorder
from farhand_server.agents.history import Turn
from farhand_server.agents.tracking import Tracker
from farhand_server.permissions.access import Access, Run
from farhand_server.permissions.judge import Allow, Ask, Refuse, Scope, judge
from farhand_server.tools.ask import AskUser
from farhand_server.tools.belt import Belt, parse
from farhand_server.tools.tool import BadCall, Context, Result, Tool

log = logging.getLogger(__name__)

_MOST_AT_ONCE = 8
_DENIED = "The user denied this call. Do not try to get around that; ask what they want instead."
_SKIPPED = "This call was not run, because of what the user said about an earlier one."


@dataclass(frozen=True)
class Bounds:
    """What a call runs with, and what it may reach."""

    context: Context
    scope: Scope
    belt: Belt
    # What must be asked before any command, if the repository names one of its own.
    trust: Question | None = None


@dataclass(frozen=True)
class Calls:
    recorder: Recorder
    tracker: Tracker
    # Looked up for each call: an answer, a revocation or an edited setting counts in mid-turn.
    bounds: Callable[[], Bounds]
    # Shortens a result's text to what the model has room for.
    fit: Callable[[str], str] = str

    async def finish(self, turn: Turn) -> bool:
        """Give every open call its result. False if a question has been recorded instead."""
        while turn.open_calls:
            bounds = self.bounds()
            if len(turn.open_calls) > 1 and not turn.question:
                await self._read_together(turn.open_calls[:_MOST_AT_ONCE], bounds)
                if not turn.open_calls:
                    break
                bounds = self.bounds()
            call, answer = turn.open_calls[0], turn.answer
            try:
                tool = bounds.belt.parse(call.name, call.arguments).located(bounds.context)
                if not (result := await self._judge_and_run(turn, call, tool, bounds)):
                    return False
                self._close(call, result, tool.subject)
            except BadCall as error:
                self._close(call, Result(str(error), failed=True, summary="bad call"))
            if answer and answer.words:
                for later in list(turn.open_calls):
                    self._close(later, Result(_SKIPPED, failed=True, summary="skipped"), None)
        return True

    async def run_for_the_user(self, turn: Turn) -> None:
        """A person's own command is not judged, and what it changes is theirs."""
        [call] = turn.open_calls
        tool = parse(call.name, call.arguments)
        context = replace(self.bounds().context, cell=None)
        self._close(call, await self._run(call, tool, context, None), tool.subject)

    async def _read_together(self, calls: list[ToolCall], bounds: Bounds) -> None:
        """Run the first calls at once, as far as they only read and need no answer."""
        started: list[tuple[ToolCall, Tool, asyncio.Task[Result]]] = []
        try:
            for call in calls:
                try:
                    tool = bounds.belt.parse(call.name, call.arguments).located(bounds.context)
                    access = tool.access(bounds.context.workspace)
                except BadCall:
                    break
                if not (tool.read_only and isinstance(judge(access, bounds.scope), Allow)):
                    break
                started.append((call, tool, asyncio.create_task(_guarded(tool, bounds.context))))
            for call, tool, task in started:
                self._open(call, tool)
                self._close(call, await task, tool.subject)
        finally:
            for *_, task in started:
                task.cancel()

    async def _judge_and_run(
        self, turn: Turn, call: ToolCall, tool: Tool, bounds: Bounds
    ) -> Result | None:
        answer, context = turn.answer, bounds.context
        if isinstance(tool, AskUser) and not bounds.scope.yolo:
            return tool.answered(answer.choice) if answer else self._ask(call, tool.as_question())
        if answer and answer.choice == "deny":
            said = answer.words and f"The user did not allow this call, and says: {answer.words}"
            return Result(said or _DENIED, failed=True, summary="denied")
        access = tool.access(context.workspace)
        verdict = judge(access, bounds.scope)
        if isinstance(verdict, Refuse):
            return Result(verdict.reason, failed=True, summary="refused")
        if bounds.trust and isinstance(access, Run):
            return self._ask(call, bounds.trust)
        if isinstance(verdict, Ask):
            asked = Question(
                kind="permission",
                text=as_text(await tool.worded(context, verdict.text)),
                choices=["allow", "always", "deny"] if verdict.rules else ["allow", "deny"],
                rules=map(as_text, verdict.rules),
                diff=await tool.preview(context),
            )
            # An answer holds for what was shown. If a link or the file has changed, ask again.
            shown = turn.question
            if not shown or (shown.text, shown.diff) != (asked.text, asked.diff):
                return self._ask(call, asked)
        return await self._run(call, tool, context, access if tool.changes_files else None)

    async def _run(
        self, call: ToolCall, tool: Tool, context: Context, tracked: Access | None
    ) -> Result:
        recording = await self.tracker.begin(tracked) if tracked else None
        cause = self._open(call, tool, recording.before if recording else "")
        try:
            if not tool.read_only:
                await self.recorder.durable()
            live = self.recorder.stream()
            return await _guarded(
                tool, replace(context, emit=lambda text: live(Delta.PART_OUTPUT, text))
            )
        finally:
            if recording:
                await self.tracker.end(recording, cause)

    def _ask(self, call: ToolCall, question: Question) -> Result | None:
        question.call_id = call.id
        self.recorder.ask(question)
        return None

    def _open(self, call: ToolCall, tool: Tool, snapshot: str = "") -> int:
        subject = as_text(tool.subject)
        started = ToolStarted(call_id=call.id, name=call.name, subject=subject, snapshot=snapshot)
        self.recorder.record(Event(tool_started=started))
        return self.recorder.history.newest

    def _close(self, call: ToolCall, result: Result, subject: str | None = "") -> None:
        named = _subject(call) if subject is None else subject
        for event in result.events:
            self.recorder.record(event)
        event = Event(tool_result=result_of(call, result, named))
        event.tool_result.text = self.fit(event.tool_result.text)
        self.recorder.record(event)


async def _guarded(tool: Tool, context: Context) -> Result:
    try:
        return await tool.run(context)
    except Exception as error:
        log.exception("The %s tool failed", tool.name)
        return Result(f"The tool failed: {error!r}", failed=True, summary="failed")


def _subject(call: ToolCall) -> str:
    try:
        return parse(call.name, call.arguments).subject
    except BadCall:
        return ""


def result_of(call: ToolCall, result: Result, subject: str = "") -> ToolResult:
    return ToolResult(
        call_id=call.id,
        name=call.name,
        subject=as_text(subject),
        text=as_text(result.text),
        failed=result.failed,
        summary=result.summary,
        diff=result.diff,
        changed=result.changed,
        images=result.images,
    )


def interrupted(call: ToolCall, *, began: bool, output: str) -> ToolResult:
    """The result of a call whose turn ended first."""
    text = "This call was interrupted before it began, and did nothing."
    if began:
        text = "This call was interrupted as it ran. Some or all of its effects may have happened."
    if output:
        text += f" Its last output:\n{output}"
    return result_of(call, Result(text, failed=True, summary="interrupted"), _subject(call))
