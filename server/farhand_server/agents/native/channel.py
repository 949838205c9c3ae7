"""A running program that speaks lines of JSON on its standard input and output."""

import asyncio
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from farhand_proto.wire import MIB, as_text
from farhand_server.providers.model import MACHINE, ModelError, Native
from farhand_server.threads import wait_out
from farhand_server.tools import process

Json = dict[str, Any]

_LONGEST_LINE = 64 * MIB
_KEPT_BYTES = 2000
_LAST_WORDS_SECONDS = 0.5
# Both run `git status` outside the sandbox, and that runs filters which a model may have set up.
_NO_REPOSITORY = {"GIT_DIR": os.devnull}


class Ended(ModelError):
    """The program is gone."""


class Channel(asyncio.Protocol):
    """As a protocol, it keeps the end of standard error."""

    def __init__(self, native: Native, words: Sequence[str], folder: Path) -> None:
        self._name = native.name
        self._arrived: asyncio.Queue[Json | str] = asyncio.Queue()
        self._line = bytearray()
        self._errors = b""
        self._silent = asyncio.Event()
        self._unsent: list[bytes] = []
        self._writer: asyncio.WriteTransport | None = None
        self._running = asyncio.create_task(self._run(native, words, folder))

    def send(self, message: Json) -> None:
        line = json.dumps(message).encode() + b"\n"
        if self._writer is None:
            self._unsent.append(line)
        elif not self._writer.is_closing():
            self._writer.write(line)

    async def receive(self) -> Json:
        if isinstance(message := await self._arrived.get(), str):
            self._arrived.put_nowait(message)
            raise Ended(message)
        return message

    def close(self) -> None:
        if not self._running.cancelling():
            self._running.cancel()

    async def closed(self) -> None:
        """Once this returns, the program has saved its conversation and let go of it."""
        self.close()
        await wait_out(asyncio.create_task(asyncio.wait([self._running])))

    def data_received(self, data: bytes) -> None:
        self._errors = (self._errors + data)[-_KEPT_BYTES:]

    def connection_lost(self, exc: Exception | None) -> None:
        self._silent.set()

    async def _run(self, native: Native, words: Sequence[str], folder: Path) -> None:
        loop, how = asyncio.get_running_loop(), "was stopped"
        (their_input, ours), (our_errors, their_errors) = os.pipe(), os.pipe()
        try:
            with (
                open(ours, "wb", 0) as sink,
                open(our_errors, "rb", 0) as source,
                open(their_input, "rb", 0) as feed,
                open(their_errors, "wb", 0) as errors,
            ):
                writer, _ = await loop.connect_write_pipe(asyncio.Protocol, sink)
                self._writer = writer
                reader, _ = await loop.connect_read_pipe(lambda: self, source)
                try:
                    writer.writelines(self._unsent)
                    status = await process.run(
                        [native.path, *words],
                        folder,
                        {**native.variables, **_NO_REPOSITORY},
                        self._add,
                        errors,
                        feed=feed,
                        # If the engine dies, the end of its input would send it back to the model.
                        descriptors=[ours],
                    )
                    how = f"exited with status {status}"
                    errors.close()
                    await asyncio.wait_for(self._silent.wait(), _LAST_WORDS_SECONDS)
                finally:
                    reader.close()
                    if not writer.is_closing():
                        writer.abort()
        except TimeoutError:
            pass
        except OSError as error:
            how = f"could not run: {error.strerror}"
        finally:
            said = " ".join(as_text(self._errors.decode(errors="replace")).split())[-400:]
            self._arrived.put_nowait(
                f"{self._name} on {MACHINE} {how}." + (said and f' It last said: "{said}"')
            )

    def _add(self, chunk: bytes) -> None:
        self._line += chunk
        if len(self._line) > _LONGEST_LINE:
            raise OSError(0, f"it wrote a line of over {_LONGEST_LINE // MIB} MB")
        if b"\n" not in chunk:
            return
        *lines, self._line = self._line.split(b"\n")
        for line in lines:
            try:
                message = json.loads(line)
            except ValueError:  # A version manager's shim may print a banner.
                message = None
            if isinstance(message, dict):
                self._arrived.put_nowait(message)
            else:
                self.data_received(bytes(line) + b"\n")
