"""One step's request, tried again after faults that pass."""

import asyncio

from farhand_proto.events_pb2 import Event, Notice, Reply
from farhand_server.agents.agent import Recorder
from farhand_server.providers.model import Model, ModelError

_PAUSES = (0.5, 1, 2, 4)
_LONGEST_WAIT = 60


async def ask_model(model: Model, recorder: Recorder) -> Reply:
    history = recorder.history
    pauses = iter(_PAUSES)
    while True:
        saw = history.newest
        history.show(saw)
        try:
            reply = await model.reply(history.entries, recorder.stream())
        except ModelError as error:
            pause = next(pauses, None)
            if pause is None or not error.passing or (error.wait or 0) > _LONGEST_WAIT:
                raise
            pause = pause if error.wait is None else error.wait
            when = f" in {pause:g} s" if pause else ""
            recorder.record(Event(notice=Notice(text=f"{error} Trying again{when}.")))
            await asyncio.sleep(pause)
        else:
            reply.saw = saw
            return reply
