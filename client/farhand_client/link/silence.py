"""Tells a dead carrier from a slow one. gRPC's heartbeats keep a live one from going silent."""

import asyncio
import math
import time

from farhand_client.link.road import SILENCE_SECONDS
from farhand_relay.stream import Stream

_LONG_WRITE = 8 * 1024
_LONGEST_GRACE_SECONDS = 280


class Grace:
    """The extra silence that one road is allowed after a long write.

    A heartbeat queues behind that write, and on a slow link nothing comes back meanwhile. So each
    connection that dies in this way gives the next one longer, until the message gets through.
    """

    seconds = 0.0


class Heard:
    """Ends a stream that has gone silent. Any byte counts, as an answer may queue behind a page."""

    def __init__(self, stream: Stream, grace: Grace) -> None:
        self.close = stream.close
        self.fell_silent = False
        self._stream = stream
        self._grace = grace
        self._seconds, grace.seconds = grace.seconds, 0
        self._wrote_much = -math.inf

    async def write(self, data: bytes) -> None:
        if len(data) >= _LONG_WRITE:
            self._wrote_much = time.monotonic()
        await self._stream.write(data)

    async def read(self) -> bytes:
        heard = time.monotonic()
        while (end := max(heard, self._wrote_much + self._seconds) + SILENCE_SECONDS) > (
            now := time.monotonic()
        ):
            try:
                async with asyncio.timeout(end - now):
                    return await self._stream.read()
            except TimeoutError:
                continue
        self.fell_silent = True
        if self._wrote_much > heard - SILENCE_SECONDS:
            self._grace.seconds = min(3 * (self._seconds + SILENCE_SECONDS), _LONGEST_GRACE_SECONDS)
        return b""
