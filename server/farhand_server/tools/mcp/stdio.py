"""A server as a program. The SDK's own transport has no sandbox, lifeline or limit on output."""

import asyncio
import contextlib
import math
import os
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from farhand_server.permissions.places import spell
from farhand_server.threads import wait_out
from farhand_server.tools import command, process
from farhand_server.tools.mcp.launch import Launch
from farhand_server.tools.mcp.wire import Line

# How long a server has to end by itself once its input is closed.
_PARTING_SECONDS = 0.5
_KEPT_BYTES = 8000
_SANDBOXED = (
    " It ran in the sandbox. If it needs Docker or your logins, put it in your own mcp.json with "
    '"sandbox": false.'
)


@contextlib.asynccontextmanager
async def connect(launch: Launch, line: Line) -> AsyncIterator[tuple[Any, Any]]:
    loop = asyncio.get_running_loop()
    arrived, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
    outgoing, leaving = anyio.create_memory_object_stream[SessionMessage](math.inf)
    output = _Output(line, arrived.send_nowait)
    their_input, our_output = os.pipe()
    our_errors, their_errors = os.pipe()
    writer, _ = await loop.connect_write_pipe(asyncio.Protocol, open(our_output, "wb", 0))  # noqa: SIM115
    reader, _ = await loop.connect_read_pipe(lambda: output, open(our_errors, "rb", 0))  # noqa: SIM115

    async def write() -> None:
        async for each in leaving:
            text = each.message.model_dump_json(by_alias=True, exclude_unset=True)
            if not writer.is_closing():
                writer.write(f"{text}\n".encode())

    async def run() -> None:
        try:
            with open(their_input, "rb", 0) as feed, open(their_errors, "wb", 0) as errors:
                status = await _run(launch, output.add, feed, errors, output.data_received)
        except OSError as error:
            what = spell(error.filename or launch.entry.words[0])
            line.fail(f"could not start: {what}: {error.strerror}.")
            return
        if not output.is_wanted:  # It was told to end, for a reason that this would hide.
            return
        await asyncio.wait([output.ended], timeout=_PARTING_SECONDS)
        how = f"exited with status {status}" if status >= 0 else f"was killed by signal {-status}"
        said = " ".join(launch.without_private(output.last.decode(errors="replace")).split())
        note = _SANDBOXED if launch.cell and not output.has_spoken else ""
        line.fail(f'{how}.{note} It last said: "{said[-400:]}"' if said else f"{how}.{note}")

    writing, running = asyncio.create_task(write()), asyncio.create_task(run())

    async def part() -> None:
        outgoing.close()
        await asyncio.wait([writing])
        writer.close()
        await asyncio.wait([running], timeout=_PARTING_SECONDS)
        running.cancel()
        await asyncio.wait([running])
        if writer.get_write_buffer_size():
            writer.abort()
        for each in (reader, arrived, incoming, leaving):
            each.close()

    try:
        yield incoming, outgoing
    finally:
        output.is_wanted = False
        with anyio.CancelScope(shield=True):
            await wait_out(asyncio.create_task(part()))


async def _run(
    launch: Launch,
    receive: Callable[[bytes], None],
    feed: IO[bytes],
    errors: IO[bytes],
    note: Callable[[bytes], None],
) -> int:
    words, folder = launch.entry.words, Path(launch.entry.folder)
    if not (launch.cell and launch.bounds):
        environment = {**launch.inherited, "PWD": str(folder), **dict(launch.entry.pairs)}
        return await process.run(words, folder, environment, receive, errors, feed=feed)
    # A sandbox has its own /tmp, in which a program that is kept in the machine's would be missing.
    tops = [Path(*Path(word).parts[:3]) for word in words if word.startswith("/tmp/")]
    cell = replace(launch.cell, readable=lambda: tops)
    # The entry's variables are set inside, where they cannot steer what sets the sandbox up.
    outer, script = dict(launch.inherited), 'cd "$0" || exit; '
    for number, (name, value) in enumerate(launch.entry.pairs):
        if name.isidentifier():
            outer[held := f"FARHAND_MCP_{number}"] = value
            script += f'export {name}="${held}"; unset {held}; '
        else:
            outer[name] = value
    arguments = ["/bin/sh", "-c", f'{script}exec "$@"', str(folder), *words]
    with cell.launch(arguments, outer, launch.bounds[1], network=True, as_job=True) as it:
        started = process.run(
            it.arguments,
            launch.workspace,
            it.environment,
            receive,
            errors,
            feed=feed,
            descriptors=it.descriptors,
            leader_last=cell.mechanism.namespaces,
        )
        return await command.guard(asyncio.create_task(started), it.reserved, note, as_job=True)


class _Output(asyncio.Protocol):
    """Splits standard output into messages. As a protocol, it keeps the end of standard error."""

    def __init__(self, line: Line, deliver: Callable[[SessionMessage], None]) -> None:
        self._line = line
        self._deliver = deliver
        self._pieces: list[bytes] = []
        self.last = b""
        self.is_wanted = True
        self.has_spoken = False
        self.ended: asyncio.Future[None] = asyncio.Future()

    def add(self, chunk: bytes) -> None:
        if not (self.is_wanted and self._line.admits(len(chunk), chunk.count(b"\n"))):
            return
        self._pieces.append(chunk)
        if b"\n" not in chunk:
            return
        *lines, rest = b"".join(self._pieces).split(b"\n")
        self._pieces = [rest]
        for text in lines:
            try:
                sound = text.decode("utf-8-sig", "replace")
                message = jsonrpc_message_adapter.validate_json(sound, by_name=False)
            except ValueError:  # Many print a banner, or their log, to the wrong stream.
                self.data_received(text + b"\n")
                continue
            self.has_spoken = True
            with contextlib.suppress(anyio.BrokenResourceError):
                self._deliver(SessionMessage(message))

    def data_received(self, data: bytes) -> None:
        self._line.admits(len(data), 0)
        self.last = (self.last + data[-_KEPT_BYTES:])[-_KEPT_BYTES:]

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set_result(None)
