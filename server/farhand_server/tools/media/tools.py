"""The tools that make an image, speech, music or a video, and the one that edits videos."""

import os
import shutil
import time
from abc import abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import ConfigDict, Field

from farhand_server.late import import_apart
from farhand_server.permissions.access import Access, Write
from farhand_server.permissions.places import is_within
from farhand_server.tools.studio import Progress
from farhand_server.tools.tool import BadCall, Context, Failure, PathTool, Result, Tool

_Prompt = Annotated[str, Field(min_length=1, max_length=32_000)]
_Size = Annotated[str, Field(pattern=r"^([0-9]{2,5}x[0-9]{2,5})?$", description="WIDTHxHEIGHT")]
_Seconds = Annotated[float, Field(ge=0, le=10**6)]
# Every step asks whether ffmpeg is installed.
_LOOK_AGAIN_SECONDS = 10
_PICTURES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg"}


class MediaTool(PathTool):
    model_config = ConfigDict(defer_build=True)

    read_only = False
    # The few words by which the model knows to load it.
    ability: ClassVar[str]
    # By the ending of the file's name.
    formats: ClassVar[dict[str, str]]
    # The seconds after which it goes on as a job.
    patience: ClassVar[float] = 120

    @property
    def subject(self) -> str:
        return self.path

    @property
    def changes_files(self) -> bool:
        """It records its file by itself, as that may be written long after the call."""
        return False

    @property
    def format(self) -> str:
        return self._formats().get(os.path.splitext(self.path)[1].lower(), "")

    def access(self, workspace: Path) -> Access:
        if not self.format:
            raise BadCall(f"The path must end in one of {', '.join(self._formats())}.")
        return Write(self._target(workspace))

    def check(self, context: Context) -> None:
        """Raises if it can be told at once that the work cannot be done."""

    @abstractmethod
    async def make(self, context: Context, progress: Progress) -> bytes: ...

    def _formats(self) -> dict[str, str]:
        return self.formats

    async def _perform(self, context: Context) -> Result:
        await import_apart("farhand_server.tools.media.making")
        from farhand_server.tools.media.making import perform

        return await perform(self, self._target(context.workspace), context)


class _Generating(MediaTool):
    kind: ClassVar[str]

    @classmethod
    def is_offered(cls, context: Context) -> bool:
        return bool(
            context.studio and not context.duty.read_only and context.studio.offers(cls.kind)
        )

    def check(self, context: Context) -> None:
        assert context.studio
        context.studio.check(self.kind, self._wishes())

    async def make(self, context: Context, progress: Progress) -> bytes:
        assert context.studio
        made = await context.studio.buy(self.kind, self._wishes(), progress)
        if isinstance(made, bytes):
            return made
        await import_apart("farhand_server.tools.media.fetching")
        from farhand_server.tools.media.fetching import fetch

        return await fetch(made, context.studio.base_url(self.kind), context)

    def _wishes(self) -> dict[str, object]:
        return self.model_dump(exclude={"path"}) | {"format": self.format}


class GenerateImage(_Generating):
    """Make a picture, as a .png, .jpg or .webp file. Each call costs money."""

    name = "generate_image"
    kind = "image"
    ability = "make images"
    formats: ClassVar[dict[str, str]] = _PICTURES | {".webp": "webp"}

    prompt: _Prompt
    size: _Size = ""


class Speak(_Generating):
    """Have text read aloud, into an .mp3 or .wav file. Each call costs money."""

    name = "speak"
    kind = "speech"
    ability = "speak"
    formats: ClassVar[dict[str, str]] = {".mp3": "mp3", ".wav": "wav"}

    text: str = Field(min_length=1, max_length=4096, description="At most 4096 characters")
    voice: str = Field("alloy", max_length=200, description="One of the model's; default alloy")
    manner: str = Field("", max_length=4096, description="Tone and pace, in words")


class GenerateMusic(_Generating):
    """Make music, as an .mp3 or .wav file. Each call costs money. It may go on as a job."""

    name = "generate_music"
    kind = "music"
    ability = "make music"
    formats: ClassVar[dict[str, str]] = Speak.formats
    patience = 0

    prompt: _Prompt = Field(description="Style, instruments, length, any lyrics")


class GenerateVideo(_Generating):
    """Make a short video, as an .mp4 file. Each call may cost dollars. It may go on as a job."""

    name = "generate_video"
    kind = "video"
    ability = "make video"
    formats: ClassVar[dict[str, str]] = {".mp4": "mp4"}
    patience = 0

    prompt: _Prompt
    seconds: int = Field(0, ge=0, le=600, description="Often one of 4, 8, 12")
    size: _Size = ""


class EditVideo(MediaTool):
    """Write a new .mp4, .mov, .mkv or .webm file. trim: keep start to end of one video. join:
    several in order. add_sound: mix a sound into a video. frame: a .png or .jpg taken at start."""

    name = "edit_video"
    ability = "edit video"
    formats: ClassVar[dict[str, str]] = {
        ".mp4": "mp4",
        ".mov": "mov",
        ".mkv": "matroska",
        ".webm": "webm",
    }

    action: Literal["trim", "join", "add_sound", "frame"]
    inputs: list[str] = Field(
        min_length=1, max_length=20, description="Paths. For add_sound: the video, then the sound"
    )
    start: _Seconds = Field(0, description="Seconds. For add_sound: when the sound begins")
    end: _Seconds = Field(0, description="Seconds; default the video's end")

    @classmethod
    def is_offered(cls, context: Context) -> bool:
        return bool(context.studio and not context.duty.read_only and find_ffmpeg(context))

    def check(self, context: Context) -> None:
        wanted = {"join": max(2, len(self.inputs)), "add_sound": 2}.get(self.action, 1)
        if len(self.inputs) != wanted:
            raise BadCall(f"{self.action} takes {wanted} in inputs, not {len(self.inputs)}.")
        if self.end and self.action != "trim":
            raise BadCall("Only trim takes an end.")
        if self.start and self.action == "join":
            raise BadCall("join takes no start. Trim the result.")
        if 0 < self.end <= self.start:
            raise BadCall("end must be after start.")

    async def make(self, context: Context, progress: Progress) -> bytes:
        await import_apart("farhand_server.tools.media.editing")
        from farhand_server.tools.media.editing import Edit, edit

        if not (programs := find_ffmpeg(context)):
            raise Failure("ffmpeg is no longer installed.")
        call = Edit(self.action, self.inputs, self.start, self.end, self.format)
        return await edit(call, *programs, context, progress)

    def _formats(self) -> dict[str, str]:
        return _PICTURES if self.action == "frame" else self.formats


TOOLS = (GenerateImage, Speak, GenerateMusic, GenerateVideo, EditVideo)


def about(offered: Sequence[type[Tool]]) -> str:
    """Until a model is set for one of these, they add nothing to a request."""
    is_set = any(issubclass(tool, _Generating) for tool in offered)
    named = (tool for tool in offered if is_set or tool is not EditVideo)
    return ", ".join(t.ability if issubclass(t, MediaTool) else "see images" for t in named)


def find_ffmpeg(context: Context) -> tuple[str, str] | None:
    """ffmpeg and ffprobe. They run unasked, so neither may be a file that the model can write."""
    places = (context.workspace, *(context.cell.writable if context.cell else ()))
    period = int(time.monotonic() // _LOOK_AGAIN_SECONDS)
    return _search(context.environment.get("PATH", os.defpath), places, period)


@lru_cache(16)
def _search(search_path: str, places: tuple[Path, ...], _period: int) -> tuple[str, str] | None:
    folders = filter(os.path.isabs, search_path.split(":"))
    path = ":".join(f for f in folders if not any(is_within(f, place) for place in places))
    ffmpeg = shutil.which("ffmpeg", path=path)
    ffprobe = ffmpeg and shutil.which("ffprobe", path=path)
    return (ffmpeg, ffprobe) if ffmpeg and ffprobe else None
