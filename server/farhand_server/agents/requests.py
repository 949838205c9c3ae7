"""A turn's requests to a model, each tried again after faults that pass."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from farhand_proto.events_pb2 import Event, Notice, Reply
from farhand_proto.wire import now
from farhand_server.agents.agent import Recorder
from farhand_server.agents.history import add_usage
from farhand_server.agents.meter import Meter
from farhand_server.providers.model import Model, ModelError, Sink

log = logging.getLogger(__name__)

# In seconds. A chat rides out five minutes of trouble; a script is told after the first four.
_PAUSES = (0.5, 1, 2, 4, 8, 15, 30, 60, 60, 60, 60)
_HEADLESS_TRIES = 4
_LONGEST_HEADLESS_WAIT = 60


@dataclass
class Requests:
    recorder: Recorder
    meter: Meter
    headless: bool
    # Given each request's body, just before the event that it led to is recorded.
    keep: Callable[[bytes], None] | None
    _warned: bool = False

    async def step(self, model: Model) -> None:
        """Ask with all that has been said, and record the reply."""
        history = self.recorder.history

        async def attempt() -> Reply:
            history.show(saw := history.newest)
            reply = await self._once(model, history.entries, self.recorder.stream())
            reply.saw = saw
            return reply

        reply = await self._persist(attempt)
        self.recorder.record(Event(reply=reply))
        if reply.cut:
            self._say("The provider cut the reply short, most likely at its limit on output.")
        elif not (reply.text.strip() or reply.calls):
            self._say(f"{self.meter.spender.model} answered with nothing.")
        if model.warning and not self._warned:
            self._warned = True
            self._say(model.warning)

    async def aside(self, model: Model, entries: Sequence[Event]) -> Reply:
        """A request of the engine's own, whose reply nobody watches."""
        return await self._persist(lambda: self._once(model, entries, lambda *_: None))

    async def _once(self, model: Model, entries: Sequence[Event], live: Sink) -> Reply:
        before, turn, task = model.sent, self.recorder.history.turn, asyncio.current_task()
        assert turn and task
        turn.calling = True
        try:
            return await self.meter.reply(model, entries, live)
        except ModelError as error:
            if error.usage:
                add_usage(turn.usage, error.usage)
            raise
        finally:
            turn.calling = bool(task.cancelling())  # The turn's end must know that it was cut off.
            if self.keep and model.sent is not before:
                self.keep(model.sent)

    async def _persist(self, attempt: Callable[[], Awaitable[Reply]]) -> Reply:
        pauses = iter(_PAUSES[:_HEADLESS_TRIES] if self.headless else _PAUSES)
        while True:
            try:
                return await attempt()
            except ModelError as error:
                log.warning("A call to %s failed: %s", self.meter.spender.model, error)
                if not error.passing or (pause := next(pauses, None)) is None:
                    raise
                await self._wait(error, pause if error.wait is None else error.wait)

    async def _wait(self, error: ModelError, seconds: float) -> None:
        until = now() + round(seconds * 1000)
        if self.headless and seconds > _LONGEST_HEADLESS_WAIT:
            end = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(until / 1000))
            raise ModelError(f"{error} It asks for a wait of {_span(seconds)}, until {end}.")
        when = f" in {_span(seconds)}" if seconds else ""
        self._say(f"{error} Trying again{when}.", until if seconds else 0)
        # By either clock: one stands still while the machine sleeps, and one can be set back.
        latest = time.monotonic() + seconds
        while (left := min((until - now()) / 1000, latest - time.monotonic())) > 0:
            await asyncio.sleep(min(left, 30))

    def _say(self, text: str, until: int = 0) -> None:
        self.recorder.record(Event(notice=Notice(text=text, until=until)))


def _span(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
