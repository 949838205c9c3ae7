"""One turn of the loop with a program as its model: its tools, its pauses and its end."""

from collections.abc import Awaitable, Callable

from farhand_proto.events_pb2 import Stop
from farhand_server.agents.agent import Recorder
from farhand_server.agents.calls import Bounds
from farhand_server.agents.history import Turn, add_usage
from farhand_server.agents.native.driver import Setup
from farhand_server.agents.native.model import NativeModel
from farhand_server.agents.native.programs import Natives
from farhand_server.agents.requests import Requests
from farhand_server.providers.model import Model, Provider

Brief = Callable[[], Awaitable[bool]]


class NativeTurn:
    def __init__(
        self,
        natives: Natives,
        recorder: Recorder,
        turn: Turn,
        provider: Provider,
        bounds: Callable[[], Bounds],
        system: Callable[[], str],
        earlier: "NativeTurn | None",
        *,
        compacts: bool,
    ) -> None:
        def setup() -> Setup:
            now = bounds()
            # All at once: a program cannot be given more in mid-turn.
            tools = [tool.described() for family in now.belt.families for tool in family.tools]
            return Setup(provider, now.context.workspace, system(), tools, compacts)

        self.turn = turn
        self._windows, self._recorder, self._bounds = natives.windows, recorder, bounds
        former = earlier._model if earlier else None
        self._model: NativeModel = NativeModel(provider, setup, natives.heard, recorder, former)

    def model(self) -> Model:
        return self._model

    def bounds(self) -> Bounds:
        return self._model.with_patches(self._bounds())

    def close(self) -> None:
        self._model.close()

    async def take(
        self,
        loop: Callable[[Brief], Awaitable[Stop.ValueType | None]],
        brief: Brief,
        requests: Requests,
    ) -> Stop.ValueType | None:
        model, recorder = self._model, self._recorder
        names = model.provider.name, model.provider.model

        async def before_a_step() -> bool:
            if not await brief():
                return False
            model.rest()
            self._windows.warn(*names, recorder)
            await self._windows.pause(*names, recorder, waits=not requests.headless)
            return True

        model.wake()
        if (stop := await loop(before_a_step)) is None:
            model.rest()
            return None
        if not recorder.history.entries[-1].HasField("reply"):
            usage = await model.settle()
            if usage.tokens_in:
                requests.meter.add(model, usage)
                add_usage(self.turn.usage, usage)
        self._windows.warn(*names, recorder)
        return stop
