"""Edits videos with ffmpeg.

ffmpeg is given open files and never a name, so no name can be an option, a protocol or a pattern.
It may use only demuxers that read nothing but their own file, which leaves playlists out.
"""

import asyncio
import contextlib
import json
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import IO

from farhand_server.permissions.access import Read
from farhand_server.tools import disk, process
from farhand_server.tools.studio import MOST_BYTES, Progress
from farhand_server.tools.tool import Context, Failure, resolve

_SECONDS = 3600
_DEMUXERS = "mov,matroska,avi,mpegts,mpeg,flv,gif,mp3,wav,flac,ogg,aac"
_SOUND = "aresample=48000,aformat=sample_fmts=fltp:channel_layouts=stereo"
# What every player takes: even sides, and 4:2:0.
_PLAYABLE = "scale=trunc(iw/2)*2:trunc(ih/2)*2,format=yuv420p"


@dataclass(frozen=True)
class Edit:
    action: str
    inputs: Sequence[str]
    start: float
    end: float
    format: str


@dataclass(frozen=True)
class _Clip:
    name: str
    file: IO[bytes]
    seconds: float = 0
    has_sound: bool = False
    # 0 if it has no picture.
    width: int = 0
    height: int = 0
    rate: str = "30"

    @property
    def opening(self) -> list[str]:
        self.file.seek(0)  # On macOS, /dev/fd shares the position.
        whitelists = ["-protocol_whitelist", "file", "-format_whitelist", _DEMUXERS]
        return [*whitelists, "-i", f"file:/dev/fd/{self.file.fileno()}"]


async def edit(
    call: Edit, ffmpeg: str, ffprobe: str, context: Context, progress: Progress
) -> bytes:
    with contextlib.ExitStack() as stack:
        clips = []
        for typed in call.inputs:
            path = resolve(context.workspace, context.cell.locate(typed) if context.cell else typed)
            if not context.allows(Read(path)):
                raise Failure(f"{context.name(path)} is not yours to read unasked. Use a copy.")
            try:
                file = stack.enter_context(await asyncio.to_thread(disk.open_file, path))
            except OSError as error:
                raise Failure(f"Cannot read {context.name(path)}: {error.strerror}.") from None
            clips.append(await _probed(ffprobe, _Clip(context.name(path), file), context))
        _check(call, clips)
        made = stack.enter_context(tempfile.TemporaryFile())

        def hear(chunk: bytes) -> None:
            for microseconds in re.findall(rb"out_time_us=(\d+)\n", chunk)[-1:]:
                progress(f"{int(microseconds) / 1e6:.1f} s are done.")

        words = [ffmpeg, "-nostdin", "-y", "-progress", "pipe:1", *_recipe(call, clips)]
        words += ["-fs", str(MOST_BYTES), f"file:/dev/fd/{made.fileno()}"]
        await _run(words, [made, *(clip.file for clip in clips)], context, hear)
        if not 0 < (size := made.seek(0, os.SEEK_END)) < MOST_BYTES:
            too_large = f"The result is over {MOST_BYTES >> 20} MB. Use ffmpeg in bash."
            raise Failure(too_large if size else "There is no frame that late. Start earlier.")
        made.seek(0)
        return await asyncio.to_thread(made.read)


def _check(call: Edit, clips: list[_Clip]) -> None:
    for clip in clips[:1] if call.action == "add_sound" else clips:
        if not clip.width:
            raise Failure(f"{clip.name} has no picture.")
        if not clip.seconds and call.action in ("join", "add_sound"):
            raise Failure(f"{clip.name} does not say how long it is. Trim it into an .mp4 first.")
    if call.action == "add_sound" and not clips[1].has_sound:
        raise Failure(f"{clips[1].name} has no sound.")
    if 0 < clips[0].seconds <= call.start:
        raise Failure(f"{clips[0].name} is only {clips[0].seconds:g} s long.")


def _recipe(call: Edit, clips: list[_Clip]) -> list[str]:
    first, seek = clips[0], ["-ss", f"{call.start:f}"]
    if call.action == "frame":
        codec = ["png"] if call.format == "png" else ["mjpeg", "-q:v", "2"]
        return [*seek, *first.opening, "-frames:v", "1", "-c:v", *codec, "-f", "image2pipe"]
    if call.action == "trim":
        length = ["-t", f"{call.end - call.start:f}"] if call.end else []
        streams = ["-map", "0:V:0", "-map", "0:a:0?", "-vf", _PLAYABLE]
        return [*seek, *first.opening, *length, *streams, "-f", call.format]
    graph = _joining(clips) if call.action == "join" else _mixing(first, call.start)
    openings = (word for clip in clips for word in clip.opening)
    return [*openings, "-filter_complex", graph, "-map", "[v]", "-map", "[a]", "-f", call.format]


def _joining(clips: list[_Clip]) -> str:
    """Each is fitted into the first one's frame, and one with no sound gets silence."""
    size, chains = f"{clips[0].width}:{clips[0].height}", []
    for at, clip in enumerate(clips):
        fit = f"scale={size}:force_original_aspect_ratio=decrease,format=yuv444p,pad={size}:-1:-1"
        chains.append(f"[{at}:V:0]{fit},setsar=1,fps={clips[0].rate}[v{at}]")
        chains.append(f"{_sound_of(clip, at)}[a{at}]")
    pairs = "".join(f"[v{at}][a{at}]" for at in range(len(clips)))
    return ";".join([*chains, f"{pairs}concat=n={len(clips)}:v=1:a=1[j][a]", f"[j]{_PLAYABLE}[v]"])


def _mixing(video: _Clip, start: float) -> str:
    return (
        f"[0:V:0]{_PLAYABLE}[v];{_sound_of(video, 0)}[own];"
        f"[1:a:0]{_SOUND},adelay={round(start * 1000)}:all=1[added];"
        "[own][added]amix=duration=first:normalize=0[a]"
    )


def _sound_of(clip: _Clip, at: int) -> str:
    """As long as the clip itself."""
    source = f"[{at}:a:0]{_SOUND},apad" if clip.has_sound else f"anullsrc,{_SOUND}"
    return f"{source},atrim=duration={clip.seconds:f}"


async def _probed(ffprobe: str, clip: _Clip, context: Context) -> _Clip:
    said = bytearray()
    words = [ffprobe, "-of", "json", "-show_format", "-show_streams", *clip.opening]
    try:
        await _run(words, [clip.file], context, said.extend)
    except Failure as failure:
        raise Failure(f"{clip.name} is not a plain video or sound file. {failure}") from None
    facts = json.loads(said.decode(errors="replace"))
    streams = facts.get("streams", [])
    clip = replace(
        clip,
        seconds=float(facts["format"].get("duration", 0)),
        has_sound=any(stream.get("codec_type") == "audio" for stream in streams),
    )
    for stream in streams:
        if stream.get("codec_type") == "video" and not stream["disposition"]["attached_pic"]:
            sides = [int(stream.get("width", 0)), int(stream.get("height", 0))]
            # A phone stores an upright video on its side, and ffmpeg turns it.
            if any(each.get("rotation", 0) % 180 for each in stream.get("side_data_list", [])):
                sides.reverse()
            rate = re.fullmatch(r"[1-9]\d*/[1-9]\d*", stream.get("avg_frame_rate", ""))
            return replace(clip, width=sides[0], height=sides[1], rate=rate[0] if rate else "30")
    return clip


async def _run(
    words: list[str], files: Sequence[IO[bytes]], context: Context, receive: Callable[[bytes], None]
) -> None:
    """In the sandbox, where there is one, with no network and the workspace read-only."""
    arguments: Sequence[str] = [words[0], "-v", "error", *words[1:]]
    variables = {n: v for n, v in context.environment.items() if n in ("PATH", "HOME")}
    descriptors = [file.fileno() for file in files]
    with contextlib.ExitStack() as stack:
        errors = stack.enter_context(tempfile.TemporaryFile())
        if cell := context.cell and replace(context.cell, read_only=True):
            launch = stack.enter_context(cell.launch(arguments, variables, context.denied))
            arguments, variables = launch.arguments, dict(launch.environment)
            descriptors += launch.descriptors
        try:
            async with asyncio.timeout(_SECONDS):
                status = await process.run(
                    arguments,
                    context.workspace,
                    variables,
                    receive,
                    errors,
                    descriptors=descriptors,
                )
        except TimeoutError:
            raise Failure("ffmpeg did not finish in an hour.") from None
        if status:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - 1000))
            said = errors.read().decode(errors="replace").strip()
            raise Failure(f"{os.path.basename(words[0])} ended with status {status}: {said}")
