"""Files that clients have sent, kept by the hash of their bytes."""

import asyncio
import hashlib
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

from farhand_proto.events_pb2 import Attachment
from farhand_proto.home import Home
from farhand_proto.wire import MAX_ATTACHED_BYTES, MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS, MIB
from farhand_server.errors import Invalid, NotFound

_ABANDONED_SECONDS = 24 * 3600


class Attachments:
    """`HASH/.bytes` holds a file. Beside it is a hard link for each name that it has come under."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._folder = home.work / "attachments"
        self._writing = asyncio.Lock()

    async def put(self, sha256: str, size: int, offset: int, data: bytes) -> int:
        """Add a piece, and return how much of the file is here."""
        if size > MAX_ATTACHMENT_BYTES:
            raise Invalid(f"A file may have at most {MAX_ATTACHMENT_BYTES // MIB} MB.")
        if offset + len(data) > size:
            raise Invalid("That piece reaches past the end of its file.")
        async with self._writing:
            return await asyncio.to_thread(self._put, sha256, size, offset, data)

    async def keep(self, name: str, data: bytes) -> Attachment:
        """Add a whole file that a tool has made."""
        sha256 = hashlib.sha256(data).hexdigest()
        await self.put(sha256, len(data), 0, data)
        return await asyncio.to_thread(self._name, Attachment(sha256=sha256, name=name))

    def name(self, wanted: Sequence[Attachment]) -> list[Attachment]:
        """Give each of a message's files a path that ends in its name."""
        if len(wanted) > MAX_ATTACHMENTS:
            raise Invalid(f"A message takes at most {MAX_ATTACHMENTS} files.")
        named = [self._name(attachment) for attachment in wanted]
        if sum(attachment.size for attachment in named) > MAX_ATTACHED_BYTES:
            raise Invalid(f"A message's files may have {MAX_ATTACHED_BYTES // MIB} MB in all.")
        return named

    def bytes_of(self, sha256: str) -> Path:
        if not re.fullmatch("[0-9a-f]{64}", sha256):
            raise Invalid("A file is named by its SHA-256, in lower-case hex.")
        return self._folder / sha256 / ".bytes"

    def _put(self, sha256: str, size: int, offset: int, data: bytes) -> int:
        whole = self.bytes_of(sha256)
        if whole.exists():
            if _hash_of(whole) != sha256:  # A command has changed it since.
                for name in whole.parent.iterdir():
                    name.unlink()
            elif whole.stat().st_size == size:
                return size
            else:
                raise Invalid("The file with that hash has another size.")
        incoming = self._home.make(self._folder / "incoming")
        if offset == 0:
            for abandoned in incoming.iterdir():
                if time.time() - abandoned.stat().st_mtime > _ABANDONED_SECONDS:
                    abandoned.unlink()
        part = incoming / sha256
        part.touch(mode=0o600)
        with part.open("ab") as file:
            if file.tell() == offset:
                file.write(data)
            if file.tell() < size:
                return file.tell()
            file.flush()
            os.fsync(file.fileno())
        if _hash_of(part) != sha256:
            part.unlink()
            raise Invalid("The file's bytes do not have the hash that came with them.")
        part.chmod(0o644)  # A copy in the workspace gets this mode too. The folder is private.
        part.replace(self._home.make(whole.parent) / whole.name)
        _sync(whole.parent)
        _sync(self._folder)
        return size

    def _name(self, attachment: Attachment) -> Attachment:
        whole = self.bytes_of(attachment.sha256)
        name = re.sub(r"[\x00-\x1f\x7f/]", "_", attachment.name)
        name = name.encode()[-200:].decode(errors="ignore")
        name = name if name.strip(".") and name != ".fitted" else "file"
        if not whole.exists():
            raise NotFound(f"{name} has not reached the engine. Attach it again.")
        path = whole.with_name(name)
        if not path.exists():
            path.hardlink_to(whole)
            _sync(path.parent)
        return Attachment(
            sha256=attachment.sha256, name=name, size=whole.stat().st_size, path=str(path)
        )


def fitted_beside(path: Path) -> Path:
    """Where an attached picture's copy for models is."""
    return path.with_name(".fitted")


def _hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sync(folder: Path) -> None:
    handle = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
