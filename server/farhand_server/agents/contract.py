"""Holds a saved program's turn to its tools and to its output's schema."""

import itertools
from collections.abc import Iterable

from farhand_proto.events_pb2 import Event, Notice, Program, UserMessage
from farhand_proto.wire import as_text
from farhand_server.agents.agent import Recorder
from farhand_server.agents.history import Turn
from farhand_server.agents.prompt import prompt
from farhand_server.errors import Refusal
from farhand_server.programs.apart import apart
from farhand_server.programs.values import Mistake
from farhand_server.tools.families import Family
from farhand_server.tools.memory import Recall

_MOST_REPAIRS = 2
_OF_A_SERVER = "mcp__"


def narrowed(families: Iterable[Family], turn: Turn) -> list[Family]:
    """For a program: only the tools that it lists, all offered at once."""
    if not turn.started.HasField("program"):
        return list(families)
    listed = turn.started.program.tools
    tools = (tool for family in families for tool in family.tools)
    kept = tuple(tool for tool in tools if any(_covers(name, tool.name) for name in listed))
    return [Family("program", kept)]


def wants_servers(turn: Turn) -> bool:
    listed = turn.started.program.tools
    return not turn.started.HasField("program") or any(n.startswith(_OF_A_SERVER) for n in listed)


def wants_notes(turn: Turn) -> bool:
    """A program's input would choose among the user's notes, and a stranger may have written it."""
    return not turn.started.HasField("program") or Recall.name in turn.started.program.tools


def check_tools(program: Program, families: Iterable[Family]) -> None:
    """Without a tool that its prompt relies on, a model would make its answer up."""
    present = [tool.name for family in families for tool in family.tools]
    if missing := [n for n in program.tools if not any(_covers(n, tool) for tool in present)]:
        raise Refusal(
            f"The program {program.name} needs {', '.join(missing)}, which is not on offer here. "
            '"farhand tools" lists what is.'
        )


def _covers(listed: str, tool: str) -> bool:
    return tool == listed or (listed.startswith(_OF_A_SERVER) and tool.startswith(f"{listed}__"))


async def is_kept(turn: Turn, recorder: Recorder) -> bool:
    """After the model's last word. False if it has more to read, such as what to repair."""
    if not turn.started.HasField("program"):
        return True
    program, history = turn.started.program, recorder.history
    *earlier, last = history.entries
    begun = itertools.takewhile(lambda entry: entry.reply.cut, reversed(earlier))
    reply = "".join(entry.reply.text for entry in [*reversed([*begun]), last])
    output = fault = ""
    try:
        about = f"the output of {program.name}"
        output = await apart("check", about, reply=reply, schema=program.output_schema)
    except Mistake as mistake:
        fault = as_text(str(mistake))
    if history.unseen:
        return False
    if not fault:
        recorder.record(Event(program_output=output))
        return True
    if turn.repairs >= _MOST_REPAIRS:
        raise Refusal(
            f"The output of {program.name} is still wrong after {_MOST_REPAIRS} repairs: {fault}."
        )
    notice = f"Asking for repair {turn.repairs + 1} of {_MOST_REPAIRS} to the output: {fault}."
    recorder.record(Event(notice=Notice(text=notice)))
    text = prompt("repair", fault=fault, schema=program.output_schema)
    recorder.record(Event(user_message=UserMessage(text=text, from_engine=True, repair=True)))
    return False
