"""Farhand's own agent: ask the model, record, run the tools, repeat."""

from farhand_proto.events_pb2 import STOP_DONE, STOP_TURN_CAP, Event, Stop
from farhand_server.agents.agent import Recorder
from farhand_server.agents.calls import Calls
from farhand_server.agents.history import Turn
from farhand_server.agents.retries import ask_model
from farhand_server.providers.model import Model


async def take_turn(
    turn: Turn, recorder: Recorder, model: Model, calls: Calls
) -> Stop.ValueType | None:
    """Go on with a turn from wherever its journal stands. Returns None if it waits for a person.

    All that it knows is in the history, so a turn that waited goes on the same way a second later
    or after a restart.
    """
    history = recorder.history
    while True:
        while turn.open_calls:
            result = await calls.run(turn, turn.open_calls[0])
            if result is None:
                return None
            recorder.record(Event(tool_result=result))
        if history.answered:
            return STOP_DONE
        if turn.started.max_steps and turn.steps >= turn.started.max_steps:
            return STOP_TURN_CAP
        recorder.record(Event(reply=await ask_model(model, recorder)))
