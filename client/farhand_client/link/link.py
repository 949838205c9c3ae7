"""A link to one engine that heals: calls made through it outlast cuts, on any road."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import grpc

from farhand_client.errors import Failure, Refused, Unreachable
from farhand_client.link.api import Api
from farhand_client.link.local import LocalRoad, this_machine
from farhand_client.link.road import Endpoint, Road
from farhand_proto.environment_pb2 import Environment
from farhand_proto.wire import ANSWERED, pack_environment
from farhand_relay.redial import Sleep, pause

T = TypeVar("T")

_LOOK_FOR_SLEEP_SECONDS = 1.0


class Closed(Failure):
    """The link was closed while a call was using it."""


class Link:
    """Safe to use from many threads: they share one connection, and one of them redials.

    `patience` is how many seconds of one cut a call waits out; None is for ever. `on_trouble` is
    told the cause when the link is cut or the cause changes, and "" when it works again. `dialled`
    is the first connection, where the caller has already made it.
    """

    def __init__(
        self,
        road: Road,
        *,
        patience: float | None,
        on_trouble: Callable[[str], None] = lambda cause: None,
        dialled: Endpoint | None = None,
    ) -> None:
        self.road = road
        self.machine = road.machine
        self._patience = patience
        self._on_trouble = on_trouble
        self._api = self._open(dialled) if dialled else None
        self._ever_dialled = dialled is not None
        self._dialling = threading.Lock()
        self._changing = threading.Lock()
        self._closed = threading.Event()
        # Ends the pause before a redial.
        self._hurry = threading.Event()
        self._cut_at: float | None = None
        self._cause = Unreachable("")
        self._final: Failure | None = None
        if not isinstance(road, LocalRoad):
            threading.Thread(target=self._redial_on_waking, args=[Sleep()], daemon=True).start()

    def call(self, rpc: Callable[[Api], T]) -> T:
        """Make a call, again after each cut, so a command must keep its id from try to try."""
        while True:
            api = self.connected()
            try:
                reply = rpc(api)
            except (grpc.RpcError, ValueError) as error:
                self.failed(api, error)
            else:
                self._worked(api)
                return reply

    def follow(self, rpc: Callable[[Api], Iterable[T]]) -> Iterator[T]:
        """Read an endless stream. After a cut `rpc` is called again, and must ask for the rest."""
        while True:
            api = self.connected()
            try:
                for reply in rpc(api):
                    self._worked(api)
                    yield reply
                self._drop(api, Unreachable(f"The engine on {self.machine} ended the stream."))
            except (grpc.RpcError, ValueError) as error:
                self.failed(api, error)

    def quiet(self) -> None:
        """Report no more cuts: the caller is about to cause one."""
        self._on_trouble = lambda cause: None

    def close(self) -> None:
        """End the connection. Calls in other threads raise Closed."""
        self._closed.set()
        self._hurry.set()
        if api := self._api:
            self._drop(api, self._cause)

    def connected(self) -> Api:
        """The live connection. Only the very first dial fails at once."""
        with self._dialling:
            while True:
                if self._closed.is_set():
                    raise Closed(f"The link to {self.machine} is closed.")
                if self._final:
                    raise self._final
                if api := self._api:
                    return api
                self._dial()

    def failed(self, api: Api, error: Exception) -> None:
        """Raise if `error` is the engine's answer. If it is the link's, drop the connection."""
        if not isinstance(error, grpc.RpcError):
            if api is self._api:  # Otherwise it is gRPC's complaint about a closed channel.
                raise error
            return
        code, details = error.code(), error.details() or ""
        if code == grpc.StatusCode.UNIMPLEMENTED:
            raise Refused(
                f"Farhand on {self.machine} is too old to do this. Update it on that machine."
            ) from None
        answered = any(trailer.key == ANSWERED for trailer in error.trailing_metadata() or ())
        if answered or code == grpc.StatusCode.RESOURCE_EXHAUSTED:
            self._worked(api)
            raise Refused(details) from None
        fell_silent = api.endpoint.fell_silent
        self._drop(api, Unreachable(self._explain(details, bool(fell_silent and fell_silent()))))

    def _explain(self, details: str, fell_silent: bool) -> str:
        if "CERTIFICATE_VERIFY_FAILED" in details:
            return (
                f"What answers as {self.machine} does not have that machine's key. If its key "
                'changed, run "farhand serve" there and pair again; if not, distrust the relay.'
            )
        if fell_silent or re.search("timeout|timed out|deadline", details, re.IGNORECASE):
            return f"The engine on {self.machine} is not answering."
        return f"The link to {self.machine} was cut."

    def _dial(self) -> None:
        first = not self._ever_dialled
        if not first:
            self._wait_to_redial()
        if self._closed.is_set():
            return
        try:
            api = self._open(self.road.dial(first=first))
        except Unreachable as cause:
            if first:
                raise
            self._report(cause)
        except Failure as final:
            self._final = final
        else:
            self._ever_dialled = True
            self._api = api
            if self._closed.is_set():
                self.close()

    def _wait_to_redial(self) -> None:
        now = time.monotonic()
        if self._cut_at is None:
            self._cut_at = now
            if self._patience != 0:
                return
        if self._patience is not None and now - self._cut_at >= self._patience:
            raise self._cause
        self._hurry.clear()
        seconds = max(pause(now - self._cut_at), self._cause.wait)
        if not self._closed.is_set():
            self._hurry.wait(seconds)

    def _redial_on_waking(self, sleep: Sleep) -> None:
        """After a suspend the connection is surely dead: do not wait for the heartbeat to tell."""
        while not self._closed.wait(_LOOK_FOR_SLEEP_SECONDS):
            if not sleep.happened():
                continue
            if api := self._api:
                self._drop(api, Unreachable("This machine has been asleep."))
            elif self._cut_at is not None:
                self._cut_at = time.monotonic()  # A new cut, so the tries are eager again.
                self._hurry.set()

    def _open(self, endpoint: Endpoint) -> Api:
        if isinstance(self.road, LocalRoad):
            whole = Environment(whole=True, variables=pack_environment(os.environ))
            return Api(endpoint, this_machine(), whole)
        return Api(endpoint, f"{this_machine()} (ssh)", Environment(variables=endpoint.variables))

    def _drop(self, api: Api, cause: Unreachable) -> None:
        with self._changing:
            if api is not self._api:
                return
            self._api = None
        self._report(cause)
        api.close()

    def _report(self, cause: Unreachable) -> None:
        before, self._cause = self._cause, cause
        if str(cause) != str(before) and not self._closed.is_set():
            self._on_trouble(str(cause))

    def _worked(self, api: Api) -> None:
        if self._cut_at is not None and api is self._api:
            self._cut_at = None
            self._report(Unreachable(""))
