"""Takes one tool call from the model's words to its result: parse, judge, ask, run."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

from farhand_proto.events_pb2 import Delta, Event, Question, ToolCall, ToolResult, ToolStarted
from farhand_proto.wire import as_text
from farhand_server.agents.agent import Recorder
from farhand_server.agents.history import Turn
from farhand_server.permissions.judge import Ask, Refuse, Scope, judge
from farhand_server.tools.belt import parse
from farhand_server.tools.tool import BadCall, Context, Result, Tool

log = logging.getLogger(__name__)

_DENIED = "The user denied this call. Do not try to get around that; ask what they want instead."


@dataclass(frozen=True)
class Calls:
    recorder: Recorder
    context: Context
    # Looked up for each call, because an answer or a revocation changes the rules in mid-turn.
    scope: Callable[[], Scope]

    async def run(self, turn: Turn, call: ToolCall) -> ToolResult | None:
        """The call's result, or None once a question about it has been recorded."""
        try:
            tool = parse(call.name, call.arguments)
            result = await self._judge_and_run(turn, call, tool)
        except BadCall as error:
            return result_of(call, Result(str(error), failed=True, summary="bad call"))
        return result_of(call, result, tool.subject) if result else None

    async def _judge_and_run(self, turn: Turn, call: ToolCall, tool: Tool) -> Result | None:
        if turn.choice == "deny":
            return Result(_DENIED, failed=True, summary="denied")
        match judge(tool.access(self.context.workspace), self.scope()):
            case Refuse(reason):
                return Result(reason, failed=True, summary="refused")
            case Ask(text, rules):
                asked = Question(
                    kind="permission",
                    text=as_text(text),
                    choices=["allow", "always", "deny"] if rules else ["allow", "deny"],
                    call_id=call.id,
                    rules=map(as_text, rules),
                    diff=await tool.preview(self.context),
                )
                # An answer holds for what was shown. If a link or the file has changed, ask again.
                shown = turn.question
                if not shown or (shown.text, shown.diff) != (asked.text, asked.diff):
                    self.recorder.ask(asked)
                    return None
        started = ToolStarted(call_id=call.id, name=call.name, subject=as_text(tool.subject))
        self.recorder.record(Event(tool_started=started))
        if not tool.read_only:
            await self.recorder.durable()
        live = self.recorder.stream()
        context = replace(self.context, emit=lambda text: live(Delta.PART_OUTPUT, text))
        try:
            return await tool.run(context)
        except Exception as error:
            log.exception("The %s tool failed", call.name)
            return Result(f"The tool failed: {error!r}", failed=True, summary="failed")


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
    )


def interrupted(call: ToolCall, *, began: bool, output: str) -> ToolResult:
    """The result of a call whose turn ended first."""
    text = "This call was interrupted before it began, and did nothing."
    if began:
        text = "This call was interrupted as it ran. Some or all of its effects may have happened."
    if output:
        text += f" Its last output:\n{output}"
    try:
        subject = parse(call.name, call.arguments).subject
    except BadCall:
        subject = ""
    return result_of(call, Result(text, failed=True, summary="interrupted"), subject)
