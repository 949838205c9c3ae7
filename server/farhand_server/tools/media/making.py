"""Takes a media tool's work to its file: in the call, or as a job if it is long."""

import asyncio
import os
import re
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, ClassVar, Protocol

from farhand_proto.wire import MIB, as_text
from farhand_server.errors import Refusal
from farhand_server.threads import to_completion, wait_out
from farhand_server.tools import disk
from farhand_server.tools.jobs import MOST_RUNNING
from farhand_server.tools.studio import Progress
from farhand_server.tools.tool import BadCall, Context, Failure, Result, refusal_as
from farhand_server.workspaces.snapshots.disk import LARGEST_FILE

# How each format's files begin.
_MAGIC = {
    "png": rb"\x89PNG",
    "jpeg": rb"\xff\xd8\xff",
    "webp": rb"RIFF....WEBP",
    "gif": rb"GIF8",
    "mp3": rb"ID3|\xff[\xe0-\xff]",
    "wav": rb"RIFF....WAVE",
    "flac": rb"fLaC",
    "ogg": rb"OggS",
    "mp4 mov": rb"....ftyp",
    "matroska webm": rb"\x1a\x45\xdf\xa3",
}


class Maker(Protocol):
    name: ClassVar[str]
    patience: ClassVar[float]
    path: str

    @property
    def format(self) -> str: ...

    def check(self, context: Context) -> None: ...

    async def make(self, context: Context, progress: Progress) -> bytes: ...


async def perform(tool: Maker, path: Path, context: Context) -> Result:
    assert context.studio
    jobs = context.jobs if context.studio.may_outlast_the_call else None
    before = await asyncio.to_thread(_replaceable, path, context)
    with refusal_as(Failure):
        tool.check(context)
    sinks: list[Callable[[str], None]] = [context.emit]
    cause = context.studio.cause
    work = _produce(tool, path, before, context, cause, lambda line: sinks[-1](f"{line}\n"))
    running = asyncio.create_task(work)

    async def adopt(receive: Callable[[bytes], None]) -> str:
        sinks.append(lambda text: receive(as_text(text).encode()))
        return (await running).text.removesuffix(".")

    detached: asyncio.Future[None] = asyncio.Future()
    is_adopted = False
    try:
        if jobs:
            jobs.foreground = detached
            either: list[asyncio.Future[Any]] = [running, detached]
            await asyncio.wait(either, timeout=tool.patience, return_when=asyncio.FIRST_COMPLETED)
        if not jobs or running.done() or jobs.running >= MOST_RUNNING:
            return await running
        job, is_adopted = jobs.start(f"{tool.name} {tool.path}", adopt), True
        job.task.add_done_callback(lambda _: running.cancel())
        jobs.watch(job, None)
        return Result(
            f"It goes on as job {job.number}, and you will get a message when that ends. Do other "
            "work or end your turn; do not call this again for it.",
            summary=f"job {job.number}",
        )
    finally:
        if jobs:
            jobs.foreground = None
        if not is_adopted and running.cancel():
            await wait_out(running)


async def _produce(
    tool: Maker,
    path: Path,
    before: Hashable,
    context: Context,
    cause: int,
    progress: Progress,
) -> Result:
    assert context.studio
    try:
        content = await tool.make(context, progress)
        found = next((n for n, m in _MAGIC.items() if re.match(m, content, re.DOTALL)), None)
        if not found:
            raise Failure("What came is no picture, sound or video, so nothing was written.")
        notes = "" if tool.format in found.split() else f" Despite its name, it is {found}."
        if await asyncio.to_thread(_stamp, path) != before:
            notes += f" {context.name(path)} had changed meanwhile, and was left as it is."
            path = path.with_stem(f"{path.stem}-{os.urandom(3).hex()}")
        async with context.studio.recording(path, cause):
            context.seen[path] = await to_completion(lambda: disk.save(path, content))
    except (BadCall, Failure, Refusal) as error:
        return Result(str(error), failed=True, summary="failed")
    except OSError as error:
        return Result(f"{context.name(path)}: {error.strerror}.", failed=True, summary="failed")
    size = f"{len(content) / MIB:.1f} MB" if len(content) >= MIB else f"{len(content):,} bytes"
    name = context.name(path)
    return Result(f"Wrote {name} ({size}).{notes}", summary=size, changed=name)


def _stamp(path: Path) -> Hashable:
    try:
        with disk.open_file(path) as file:
            return disk.stamp(file)
    except FileNotFoundError:
        return None


def _replaceable(path: Path, context: Context) -> Hashable:
    """The file's stamp, or None if there is none. This comes before anything is paid for."""
    name, stamp = context.name(path), _stamp(path)
    if stamp is not None and context.seen.get(path) != stamp:
        raise Failure(f"{name} exists, and you have not seen it as it is now. Choose a new name.")
    if stamp is not None and path.stat().st_size > LARGEST_FILE:
        raise Failure(f"{name} is too large for a rewind to bring back. Choose a new name.")
    nearest = next(place for place in (path, *path.parents) if place.exists())
    if not (nearest.stat().st_mode & 0o222 and os.access(nearest, os.W_OK)):
        raise Failure(f"{context.name(nearest)} is read-only.")
    return stamp
