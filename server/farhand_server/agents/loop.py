"""Farhand's own agent: ask the model, record, run the tools, repeat."""

from collections.abc import Awaitable, Callable

from farhand_proto.events_pb2 import STOP_DEADLINE, STOP_DONE, STOP_TURN_CAP, Stop
from farhand_proto.wire import now
from farhand_server.agents.calls import Calls
from farhand_server.agents.compaction import Compactor
from farhand_server.agents.history import History, Turn
from farhand_server.agents.recalling import Recaller
from farhand_server.agents.requests import Requests
from farhand_server.providers.model import Model, ModelError

_MOST_CUTS = 3


async def take_turn(
    turn: Turn,
    history: History,
    model: Callable[[], Model],
    requests: Requests,
    calls: Calls,
    compactor: Compactor,
    recaller: Recaller,
    brief: Callable[[], Awaitable[bool]],
) -> Stop.ValueType | None:
    """Go on with a turn from wherever its journal stands. Returns None if it waits for a person.

    All that it knows is in the history, so a turn that waited goes on the same way a second later
    or after a restart.
    """
    while True:
        if not await calls.finish(turn):
            return None
        if history.answered:
            return STOP_DONE
        if turn.started.max_steps and history.steps >= turn.started.max_steps:
            return STOP_TURN_CAP
        if 0 < turn.started.deadline <= now():
            return STOP_DEADLINE
        if turn.cuts == _MOST_CUTS:
            raise ModelError(
                f"{_MOST_CUTS} replies in a row were cut short, most likely at the model's limit "
                "on output. Ask for less at a time, or lower the reasoning effort."
            )
        if not await brief():
            return None
        await compactor.make_room(current := model())
        await recaller.recall()
        try:
            await requests.step(current)
        except ModelError as error:
            if not error.overflow:
                raise
            await compactor.recover(error, turn.steps)
