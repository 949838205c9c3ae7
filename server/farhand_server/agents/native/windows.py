"""How much of each subscription is used, and the warning and the pause that follow from it."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterable

from farhand_proto.events_pb2 import Event, Notice, UsageWindow
from farhand_proto.wire import now
from farhand_server.agents.agent import Recorder
from farhand_server.agents.meter import OverBudget
from farhand_server.providers.model import MACHINE
from farhand_server.settings.schema import Agents

# By the wall clock, as the event loop's stands still while the machine sleeps.
_LOOK_SECONDS = 30


class Windows:
    def __init__(self, settings: Callable[[], Agents]) -> None:
        self.settings = settings
        self._known: dict[tuple[str, str], UsageWindow] = {}
        # For each window that a person has let go on: until when.
        self._waived: dict[tuple[str, str], int] = {}
        self._changed = asyncio.Event()

    def take(self, agent: str, windows: Iterable[UsageWindow]) -> None:
        for window in windows:
            self._known[agent, window.name] = kept = UsageWindow(agent=agent)
            kept.MergeFrom(window)

    def of(self, agent: str) -> list[UsageWindow]:
        return [w for w in self._known.values() if w.agent == agent and w.resets > now()]

    def pausing(self, agent: str, model: str = "") -> list[UsageWindow]:
        limit = self.settings().pause_percent
        return [
            window
            for window in self._binding(agent, model)
            if 0 < limit <= window.percent and self._waived.get((agent, window.name), 0) < now()
        ]

    def waive(self, agent: str) -> bool:
        """Go on until the windows that are full have reset. False if none is."""
        for window in (full := self.pausing(agent)):
            self._waived[agent, window.name] = window.resets
        self._changed.set()
        self._changed = asyncio.Event()
        return bool(full)

    def warn(self, agent: str, model: str, recorder: Recorder) -> None:
        """Once in a conversation for each window."""
        limits = self.settings()
        for window in self._binding(agent, model):
            if 0 < limits.warn_percent <= window.percent:
                text = (
                    f"{agent} has used {limits.warn_percent:g}% or more of its {window.name} "
                    f"window, which resets {_when(window)}."
                )
                if text not in recorder.history.briefs.noticed:
                    recorder.record(Event(notice=Notice(text=text)))

    async def pause(self, agent: str, model: str, recorder: Recorder, *, waits: bool) -> None:
        if not (full := self.pausing(agent, model)):
            return
        window = max(full, key=lambda each: each.resets)
        text = (
            f"{agent} on {MACHINE} has used {window.percent:.0f}% of its {window.name} window, so "
            f"it is paused until {_when(window)}. "
            '/continue or "farhand usage --continue" goes on now.'
        )
        if not waits:
            raise OverBudget(text)
        recorder.record(Event(notice=Notice(text=text, until=window.resets)))
        while full := self.pausing(agent, model):
            left = (min(each.resets for each in full) - now()) / 1000
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), min(left, _LOOK_SECONDS))
        recorder.record(Event(notice=Notice(text=f"{agent} goes on.")))

    def _binding(self, agent: str, model: str) -> list[UsageWindow]:
        """A window such as "7d opus" binds only that model."""
        return [w for w in self.of(agent) if not model or w.name.partition(" ")[2] in model]


def _when(window: UsageWindow) -> str:
    return time.strftime("%a %H:%M %Z", time.localtime(window.resets / 1000))
