"""The tool that keeps a checklist of the work in hand."""

import re
from typing import Annotated

from pydantic import Field

from farhand_proto.events_pb2 import Checklist, Event
from farhand_server.memory.wording import one_line
from farhand_server.tools.tool import Context, HarmlessTool, Result

_SIGNS = {Checklist.MARK_UNSPECIFIED: " ", Checklist.MARK_DOING: ">", Checklist.MARK_DONE: "x"}
# Models bring the marks of other checklists too.
_MARKS = dict.fromkeys("xX✓✔", Checklist.MARK_DONE) | dict.fromkeys(">~-/*→", Checklist.MARK_DOING)
_ITEM = re.compile(rf"(?:(?:[-*]|\d+[.)]) )?(?:\[ ?([{re.escape(''.join(_MARKS))}]?) ?\] ?)?(.*)")


class Track(HarmlessTool):
    """Set the checklist that the user sees, for work of several steps. Send all items each time.
    Begin one with [x] if done, [>] if under way."""

    name = "track"
    read_only = True

    items: list[Annotated[str, Field(max_length=200)]] = Field(max_length=30)

    @property
    def subject(self) -> str:
        return ""

    async def _perform(self, context: Context) -> Result:
        checklist = Checklist()
        for typed in self.items:
            if (found := _ITEM.fullmatch(one_line(typed))) and found[2]:
                checklist.items.add(text=found[2], mark=_MARKS.get(found[1]))
        done = sum(item.mark == Checklist.MARK_DONE for item in checklist.items)
        summary = f"{done} of {len(checklist.items)} done" if checklist.items else "cleared"
        return Result(
            f"Checklist: {summary}.", summary=summary, events=(Event(checklist=checklist),)
        )


def spelled(checklist: Checklist) -> str:
    """As the model would write it."""
    return "\n".join(f"[{_SIGNS[item.mark]}] {item.text}" for item in checklist.items)
