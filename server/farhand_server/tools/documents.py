"""The tools that read what is not text: documents and pictures."""

import asyncio
import base64
import importlib.util
import shlex
import sys
from pathlib import Path
from typing import Any

from pydantic import Field

from farhand_server.permissions.access import Access, Read
from farhand_server.tools import disk
from farhand_server.tools.readers.child import read_apart
from farhand_server.tools.tool import Context, Failure, PathTool, Result

# uv's environments have no pip. The extra's libraries are named, as no index has Farhand itself.
_INSTALLER = (
    "{} -m pip install" if importlib.util.find_spec("pip") else "uv pip install --python {}"
)
INSTALL = f"{_INSTALLER.format(shlex.quote(sys.executable))} openpyxl pypdf python-docx"
HOW_TO_INSTALL = f"To have such files read, the user can run: {INSTALL}"
_missing = ["pypdf", "docx", "openpyxl"]
_DOCUMENTS = (".pdf", ".docx", ".docm", ".dotx", ".xlsx", ".xlsm")
_VIDEOS = (".mp4", ".mov", ".mkv", ".webm", ".avi")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".bmp", ".tif", ".tiff", ".ico")


def is_installed() -> bool:
    """Whether the extra is. An install counts at once, and costs no search after that."""
    while _missing and importlib.util.find_spec(_missing[-1]):
        _missing.pop()
    return not _missing


def point_elsewhere(path: Path, context: Context) -> None:
    """Raises Failure if the file is one for these tools, and not for `read`."""
    videos = _VIDEOS if "edit_video" in context.capabilities.get("media", ()) else ()
    if (suffix := path.suffix.lower()) not in (*_DOCUMENTS, *_PICTURES, *videos):
        return
    with disk.open_file(path) as file:
        start = file.read(1024)
    if b"\0" not in start and b"%PDF-" not in start:  # Such as a Git LFS pointer.
        return
    if suffix in videos:
        raise Failure(f"{context.name(path)} is a video. Use edit_video, of the capability media.")
    if suffix in _DOCUMENTS:
        use = "Use read_document, of the capability documents."
        raise Failure(
            f"{context.name(path)} is not text. {use if is_installed() else HOW_TO_INSTALL}"
        )
    use = (
        "Use view_image, of the capability media." if context.pictures else "This model sees none."
    )
    raise Failure(f"{context.name(path)} is a picture. {use}")


class _Reading(PathTool):
    read_only = True

    path: str = Field(min_length=1)

    @property
    def subject(self) -> str:
        return self.path

    def access(self, workspace: Path) -> Access:
        return Read(self._target(workspace))

    async def _read(self, reader: str, context: Context, **options: object) -> dict[str, Any]:
        path = self._target(context.workspace)
        with await asyncio.to_thread(disk.open_file, path) as file:
            version = await asyncio.to_thread(disk.stamp, file)
            read = await read_apart(reader, file.fileno(), context.name(path), **options)
        if reader == "picture":  # It has been seen whole, so a media tool may replace it.
            context.seen[path] = version
        return read


class ReadDocument(_Reading):
    """Read a PDF, docx or xlsx file as text. A long one comes in pieces."""

    name = "read_document"

    offset: int = Field(1, ge=0, lt=2**31, description="First page, paragraph or row, from 1")
    sheet: str = Field("", max_length=200, description="Only the sheet of this name")
    layout: bool = Field(False, description="Keep a PDF's columns lined up, for tables")

    @classmethod
    def is_offered(cls, context: Context) -> bool:
        return is_installed()

    async def _perform(self, context: Context) -> Result:
        piece = await self._read(
            "document", context, offset=max(self.offset, 1), sheet=self.sheet, layout=self.layout
        )
        return Result(piece["text"], summary=piece["summary"])


class ViewImage(_Reading):
    """Look at a picture file, such as a screenshot."""

    name = "view_image"

    @classmethod
    def is_offered(cls, context: Context) -> bool:
        return context.pictures is not None

    async def _perform(self, context: Context) -> Result:
        assert context.pictures
        picture, path = await self._read("picture", context), self._target(context.workspace)
        name = path.stem.encode(errors="replace").decode() + picture["suffix"]
        kept = await context.pictures.keep(name, base64.b64decode(picture["data"]))
        text = f"{context.name(path)} follows: {picture['about']}."
        return Result(text, summary=picture["summary"], images=(kept,))
