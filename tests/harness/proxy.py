"""A TCP proxy on loopback that can record, delay, freeze and cut what passes."""

import asyncio
import contextlib
import socket
import threading
import time


class Proxy:
    def __init__(self, target_port, *, round_trip=0.0, record=False, quick_acks=True, tunnel=False):
        self.target_port = target_port
        self.round_trip = round_trip
        # Whether it is an HTTP proxy, whose every CONNECT leads to the target.
        self._tunnel = tunnel
        # An ssh login waits three times for a delayed acknowledgement, 40 ms each.
        self._quick_acks = quick_acks and hasattr(socket, "TCP_QUICKACK")
        # One bytearray for each direction of each connection.
        self.recorded = [] if record else None
        self.connections = 0
        self.bytes = 0
        self.cuts = 0
        # If set, it is asked how many bytes each new connection may carry; None is no limit.
        self.allowance = None
        # If set, connections that are quiet for this many seconds are dropped.
        self.idle_limit = None
        # If set, the most bytes a second in each direction.
        self.rate = None
        self._refusing = False
        self._writers = set()
        self._loop = asyncio.new_event_loop()
        self._thawed = asyncio.Event()
        self._thawed.set()

    def __enter__(self):
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._server = self._do(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    def __exit__(self, *_):
        async def close():
            self._server.close()
            self._abort()
            others = asyncio.all_tasks() - {asyncio.current_task()}
            self._thawed.set()
            await asyncio.gather(*others, return_exceptions=True)

        self._do(close())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def cut(self):
        """Drop every connection, and each new one until `mend`."""
        self._refusing = True
        self._loop.call_soon_threadsafe(self._abort)

    def freeze(self):
        """Carry nothing and close nothing until `mend`."""
        self._loop.call_soon_threadsafe(self._thawed.clear)

    def mend(self):
        def mend():
            self._refusing = False
            self._thawed.set()

        self._loop.call_soon_threadsafe(mend)

    def _do(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _abort(self):
        for writer in self._writers:
            writer.transport.abort()

    async def _serve(self, near_reader, near_writer):
        writers = [near_writer]
        with contextlib.suppress(OSError, EOFError):
            if self._refusing:
                raise ConnectionRefusedError
            if self._tunnel:
                await near_reader.readuntil(b"\r\n\r\n")
                near_writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target_port)
            writers.append(far_writer)
            self._writers.update(writers)
            self.connections += 1
            state = {"left": self.allowance() if self.allowance else None, "at": time.monotonic()}
            # TCP's own handshake takes a round trip too.
            await asyncio.sleep(self.round_trip)
            await asyncio.gather(
                self._pump(near_reader, far_writer, writers, state),
                self._pump(far_reader, near_writer, writers, state),
            )
        self._writers.difference_update(writers)
        for writer in writers:
            writer.close()

    async def _pump(self, reader, writer, writers, state):
        [source] = [each.get_extra_info("socket") for each in writers if each is not writer]
        in_flight = asyncio.Queue(256)
        delivering = asyncio.create_task(self._deliver(in_flight, writer, writers, state))
        if self.recorded is not None:
            self.recorded.append(record := bytearray())
        with contextlib.suppress(OSError):
            while data := await self._read(reader, state):
                if self.recorded is not None:
                    record += data
                await in_flight.put((time.monotonic() + self.round_trip / 2, data))
                if self._quick_acks:
                    with contextlib.suppress(OSError):  # What it has read outlasts the socket.
                        source.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        await in_flight.put((time.monotonic() + self.round_trip / 2, b""))
        await delivering

    async def _read(self, reader, state):
        while True:
            try:
                data = await asyncio.wait_for(
                    reader.read(self.rate // 10 if self.rate else 256 * 1024), self.idle_limit
                )
            except TimeoutError:
                if time.monotonic() - state["at"] >= self.idle_limit:
                    return b""
            else:
                state["at"] = time.monotonic()
                return data

    async def _deliver(self, in_flight, writer, writers, state):
        while True:
            due, data = await in_flight.get()
            await asyncio.sleep(due - time.monotonic())
            await asyncio.sleep(len(data) / self.rate if self.rate else 0)
            await self._thawed.wait()
            if not data:
                writer.close()
                return
            if writer.is_closing():
                continue
            if state["left"] is not None:
                data, state["left"] = data[: state["left"]], state["left"] - len(data)
            self.bytes += len(data)
            writer.write(data)
            if state["left"] is not None and state["left"] <= 0:
                self.cuts += 1
                for each in writers:
                    each.close()
            with contextlib.suppress(OSError):
                await writer.drain()
