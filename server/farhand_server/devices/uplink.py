"""The engine's standing connection to a relay, which may be one that it runs itself."""

import asyncio
import contextlib
import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from farhand_relay.address import Relay, parse_listen, url_of
from farhand_relay.errors import RelayError

if TYPE_CHECKING:
    from farhand_relay.identity import Identity
    from farhand_relay.machine import Host

log = logging.getLogger(__name__)

_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_LISTEN_AGAIN_SECONDS = 2


@dataclass(frozen=True)
class Route:
    """`relay` is the URL that devices dial. With `listen`, the engine is that relay."""

    relay: str
    listen: str
    token: str = field(repr=False)


class Uplink:
    def __init__(
        self,
        route: Route,
        identity: "Identity",
        host: "Host",
        proxies: Mapping[str, str],
        on_change: Callable[[], object],
    ) -> None:
        self._on_change = on_change
        self.route = route
        self.problem = "The engine has not reached the relay yet."
        self._reported = asyncio.Event()
        self._task = asyncio.create_task(self._keep(identity, host, proxies))

    @property
    def url(self) -> str:
        """The relay, as this machine dials it."""
        if not self.route.listen:
            return self.route.relay
        host, port = parse_listen(self.route.listen)
        return url_of(_EVERYWHERE.get(host, host), port)

    async def first_report(self) -> str:
        """Why the first dial failed, or "" if the relay has the engine."""
        await self._reported.wait()
        return self.problem

    async def close(self) -> None:
        self._task.cancel()
        self._reported.set()
        await asyncio.wait([self._task])

    async def _keep(self, identity: "Identity", host: "Host", proxies: Mapping[str, str]) -> None:
        from farhand_relay.machine import stay_registered

        while True:
            try:
                async with contextlib.AsyncExitStack() as stack:
                    if self.route.listen:
                        await self._listen(stack)
                    relay = Relay(self.url, self.route.token, {} if self.route.listen else proxies)
                    await stay_registered(relay, identity, host, self._report)
            except RelayError as error:  # After a boot, the address may not be there yet.
                self._report(str(error))
            except Exception as error:
                log.exception("Serving failed")
                self._report(f"Serving failed with {error!r}.")
            await asyncio.sleep(_LISTEN_AGAIN_SECONDS)

    async def _listen(self, stack: contextlib.AsyncExitStack) -> None:
        from farhand_relay.service import running

        host, port = parse_listen(self.route.listen)
        port = (await stack.enter_async_context(running(host, port, token=self.route.token))).port
        self.route = replace(
            self.route,
            relay=url_of(os.uname().nodename if host in _EVERYWHERE else host, port),
            listen=url_of(host, port).removeprefix("ws://"),
        )

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            log.info("%s", problem or "The relay has the engine.")
            self._on_change()
        self.problem = problem
        self._reported.set()
