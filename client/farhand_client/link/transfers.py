"""Moves files to and from an engine in pieces, each a fraction of a second of the link's time."""

import itertools
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from farhand_client.errors import Failure
from farhand_client.link.link import Link
from farhand_proto.events_pb2 import Attachment, Conversation
from farhand_proto.transfers_pb2 import GetReply, GetRequest, PutRequest
from farhand_proto.wire import (
    MAX_ATTACHED_BYTES,
    MAX_ATTACHMENT_BYTES,
    MAX_ATTACHMENTS,
    MIB,
    as_text,
    new_id,
)

# Told a file's name, the bytes moved so far and its size.
Progress = Callable[[str, int, int], None]


class _Pace:
    """Sizes pieces so that the chat and the heartbeat never queue long behind one."""

    def __init__(self) -> None:
        self._size = 32 * 1024
        self._last = time.monotonic()

    def next_size(self) -> int:
        before, self._last = self._last, time.monotonic()
        wanted = self._size * 2 if self._last - before < 0.5 else self._size // 2
        self._size = max(16 * 1024, min(2 * MIB, wanted))
        return self._size


def measure_attachment(path: Path) -> int:
    """A file's size, if it is one that can be attached."""
    if not os.path.isfile(path):
        raise Failure(f"{path} is not a file on this machine.")
    return _within_limit(path, path.stat().st_size)


def _within_limit(path: Path, size: int) -> int:
    if size > MAX_ATTACHMENT_BYTES:
        raise Failure(f"{path} is over the {MAX_ATTACHMENT_BYTES // MIB} MB that a file may have.")
    return size


def read_attachment(path: Path) -> tuple[Attachment, bytes]:
    try:
        measure_attachment(path)
        with path.open("rb") as file:
            data = file.read(MAX_ATTACHMENT_BYTES + 1)
    except OSError as error:
        raise Failure(f"Cannot read {path}: {error.strerror}.") from None
    return as_attachment(path, data)


def as_attachment(path: Path, data: bytes) -> tuple[Attachment, bytes]:
    _within_limit(path, len(data))
    import hashlib

    digest = hashlib.sha256(data).hexdigest()
    return Attachment(sha256=digest, name=as_text(path.name), size=len(data)), data


def check_attachments(attachments: Sequence[Attachment]) -> None:
    """Refuse, before any upload, what the engine would refuse after it."""
    if len(attachments) > MAX_ATTACHMENTS or sum(a.size for a in attachments) > MAX_ATTACHED_BYTES:
        raise Failure(
            f"A message takes at most {MAX_ATTACHMENTS} files and {MAX_ATTACHED_BYTES // MIB} MB. "
            "Send the rest with another."
        )


def upload(link: Link, attachment: Attachment, data: bytes, progress: Progress) -> None:
    """Send what the engine still lacks of a file."""
    pace = _Pace()
    request = PutRequest(sha256=attachment.sha256, size=len(data))
    while True:
        received = link.call(lambda api: api.files.Put(request)).received
        progress(attachment.name, received, len(data))
        if received == len(data):
            return
        request.offset = received
        request.data = data[received : received + pace.next_size()]


def download(
    link: Link, conversation: Conversation, path: str, folder: Path, progress: Progress
) -> Path:
    """Bring a workspace file into `folder`, under a name that replaces nothing there."""
    pace = _Pace()
    name = PurePosixPath(path).name
    request = GetRequest(conversation=conversation.id, workspace=conversation.workspace, path=path)

    def piece(offset: int) -> GetReply:
        request.offset, request.length = offset, pace.next_size()
        return link.call(lambda api: api.files.Get(request))

    first = reply = piece(0)
    draft = folder / f".farhand-get-{new_id(8)}"
    try:
        with draft.open("xb") as file:
            while True:
                if reply.version != first.version:
                    raise Failure(f"{path} changed on {link.machine} as it came. Get it again.")
                file.write(reply.data)
                progress(name, file.tell(), reply.size)
                if not reply.data or file.tell() >= reply.size:
                    break
                reply = piece(file.tell())
        return draft.replace(claim(folder / name))
    except OSError as error:
        raise Failure(f"Cannot write {name} in {folder}: {error.strerror}.") from None
    finally:
        if draft.exists():
            draft.unlink()


def claim(wanted: Path) -> Path:
    others = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
    candidate = wanted
    while True:
        try:
            candidate.touch(exist_ok=False)
        except FileExistsError:
            candidate = next(others)
        else:
            return candidate
