"""Runs a program with no terminal and no input, and passes on its output as it comes."""

import asyncio
import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

from farhand_server.threads import to_completion
from farhand_server.tools import descendants
from farhand_server.tools.lifeline import Lifeline

_CHUNK = 1 << 16
# How long output may trail the exit, as that of `program > >(tee log)` does.
_TRAILING_SECONDS = 0.05
_LIFELINE = Lifeline()


async def run(
    arguments: Sequence[str | bytes],
    folder: Path,
    environment: Mapping[str, str],
    receive: Callable[[bytes], None],
    errors: IO[bytes] | None = None,
    *,
    descriptors: Sequence[int] = (),
    leader_last: bool = False,
    feed: IO[bytes] | None = None,
) -> int:
    """The exit status, negative for a signal. Standard error goes to `errors`, else to `receive`.

    Cancelling ends the program and all that it started. So does an exception from `receive`,
    which is raised here, and so does the exit of a server: a program with a `feed` as its input.
    """
    loop = asyncio.get_running_loop()
    reader, writer = os.pipe()
    pipe = os.fstat(reader).st_ino
    _LIFELINE.hold(pipe)
    try:
        process = subprocess.Popen(
            arguments,
            stdin=feed or subprocess.DEVNULL,
            stdout=writer,
            stderr=errors or writer,
            cwd=folder,
            env=environment,
            pass_fds=descriptors,
            start_new_session=True,
        )
    except BaseException:
        os.close(reader)
        _LIFELINE.release(pipe)
        raise
    finally:
        os.close(writer)
    _LIFELINE.hold(pipe, process.pid)
    exited, drained = loop.create_future(), loop.create_future()
    faults: list[Exception] = []

    def read() -> None:
        try:
            if chunk := os.read(reader, _CHUNK):
                receive(chunk)
                return
        except Exception as fault:
            faults.append(fault)
            _settle(exited)
        loop.remove_reader(reader)
        _settle(drained)

    def end() -> None:
        descendants.end(process.pid, pipe, leader_last=leader_last)
        process.poll()

    loop.add_reader(reader, read)
    try:
        _watch_exit(process, exited)
        await exited
        if not drained.done():
            await asyncio.wait([drained], timeout=_TRAILING_SECONDS)
        if faults:
            raise faults[0]
        if feed:
            await to_completion(end)
        elif not drained.done():
            _discard_the_rest(reader)
        return process.wait()
    except BaseException:
        await to_completion(end)
        raise
    finally:
        loop.remove_reader(reader)
        os.close(reader)
        _LIFELINE.release(pipe)


def _watch_exit(process: subprocess.Popen[bytes], exited: asyncio.Future[None]) -> None:
    loop = exited.get_loop()

    def notice(handle: int) -> None:
        loop.remove_reader(handle)
        os.close(handle)
        process.poll()
        _settle(exited)

    def wait() -> None:
        process.wait()
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(_settle, exited)

    if sys.platform == "linux":
        # Old kernels, and Pythons built for them, have no pidfd.
        with contextlib.suppress(OSError, AttributeError):
            handle = os.pidfd_open(process.pid)
            loop.add_reader(handle, notice, handle)
            return
    threading.Thread(target=wait, daemon=True).start()


def _settle(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)


def _discard_the_rest(reader: int) -> None:
    """Give the pipe a reader outside the engine, or a server left running would die of SIGPIPE."""
    subprocess.run(
        ["/bin/sh", "-c", "exec 3<&0; command -p cat <&3 &"],
        stdin=reader,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={},
        start_new_session=True,
        check=False,
    )
