"""The row that says what a running turn is doing."""

from farhand_client.plain import one_line
from farhand_client.tui.box import Box
from farhand_client.tui.entries import elapsed
from farhand_client.tui.lines import ACCENT, BLANK, DIM, Line
from farhand_client.tui.screen import Screen
from farhand_client.tui.shown import Shown
from farhand_client.tui.view import View
from farhand_client.words import clock


class Activity:
    def __init__(self, screen: Screen, box: Box, view: View) -> None:
        self._screen = screen
        self._box = box
        self._view = view

    def rows(self, width: int, free: int) -> list[Line]:
        shown = self._view.shown
        replica = shown.replica
        if not replica.running or replica.questions:
            return []
        age = shown.now() - replica.since
        self._screen.redraw(after=1 - age % 1000 / 1000)
        facts = [elapsed(age / 1000)] if replica.since else []
        if not self._box.lent:
            facts.append("esc interrupts")
            if self._box.text:
                facts += ["enter steers", "tab queues"]
            elif replica.runs_a_command:
                facts.append("ctrl+g backgrounds it")
        rest = "".join(f" · {fact}" for fact in facts)
        return [BLANK, ((ACCENT, f"─ {self._doing(shown)}"), (DIM, rest))]

    def _doing(self, shown: Shown) -> str:
        replica = shown.replica
        if self._view.interrupting and self._view.interrupting.is_alive():
            return "interrupting"
        if (left := replica.waits_until - shown.now()) > 0:
            return f"waiting until {clock(replica.waits_until)}, {elapsed(left / 1000 + 1)} more"
        if replica.tool:
            return f"running {one_line(replica.tool.name)}"
        if replica.compacting:
            return "summarising"
        return "writing" if shown.transcript.writing else "thinking"
