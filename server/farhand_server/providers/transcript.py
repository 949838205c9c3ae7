"""Turns a conversation's entries into a request: the part that every wire format shares.

Each entry is encoded once, so the start of a request is the same bytes from step to step.
"""

import asyncio
import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from farhand_proto.events_pb2 import Event, Reply, ToolCall, UserMessage
from farhand_proto.wire import as_text, new_id
from farhand_server.providers.attachments import image_data, image_type, text_with_paths
from farhand_server.providers.model import Provider, ToolSchema

IMAGE_BYTES = 6000
# Stands for an image's data until a request is really made.
IMAGE_DATA = new_id()
_DEEPEST = 64

encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


@dataclass(frozen=True)
class Concessions:
    """What is done differently because the server refused a request."""

    # So many entries go without their images, and without their reasoning.
    blind: int = 0
    thoughtless: int = 0
    # No optional field is sent.
    lean: bool = False
    # Each reply gets a reasoning_content, if only a blank one.
    filled: bool = False


@dataclass(frozen=True)
class PastCall:
    """A call as every API takes it: a unique id, a plain name, and an object for arguments."""

    id: str
    name: str
    arguments: str


class Transcript(ABC):
    path: ClassVar[str]
    valid_id: ClassVar[re.Pattern[str]] = re.compile("[a-zA-Z0-9_-]{1,64}")
    # What closes the request after the last entry.
    end: ClassVar[bytes] = b"]}"

    def __init__(
        self, provider: Provider, system: str, tools: Sequence[ToolSchema], concessions: Concessions
    ) -> None:
        self.provider, self.system, self.tools = provider, system, tools
        self.concessions = concessions
        self.images = self.natives = 0
        # Bytes that every server must have counted as tokens: no JSON, images or reasoning.
        self.words = len(system) + sum(len(tool.description) for tool in tools)
        self._entries: list[Event] = []
        self._body = bytearray()
        # Where in the body each image that is not read yet belongs.
        self._unread: list[tuple[int, str]] = []
        self._image_data = 0
        self._ids: set[str] = set()
        self._newest_ids: dict[str, str] = {}

    @abstractmethod
    def head(self, conversation: str) -> str:
        """The request up to its first entry. `conversation` is a key for the provider's cache."""

    @abstractmethod
    def user(self, text: str, images: list[str]) -> str:
        """`images` has media types. The data of each is written as IMAGE_DATA."""

    @abstractmethod
    def assistant(self, reply: Reply, text: str, calls: list[PastCall], native: Any) -> str:
        """`text` is blank only if there are calls."""

    @abstractmethod
    def result(self, call_id: str, text: str, *, failed: bool) -> str: ...

    @abstractmethod
    def nudge(self) -> str:
        """A user's message to follow a last reply, which would otherwise be taken as begun."""

    def leads_to(self, entries: Sequence[Event]) -> bool:
        return list(entries[: len(self._entries)]) == self._entries

    @property
    def count(self) -> int:
        return len(self._entries)

    def extend(self, entries: Sequence[Event], end: int | None = None) -> None:
        for entry in entries[self.count : end]:
            if not self._entries:
                seed = self.system.encode(errors="replace") + entry.SerializeToString()
                self._write(self.head(hashlib.sha256(seed).hexdigest()[:32]))
            if entry.HasField("user_message"):
                self._add_message(entry.user_message)
            elif entry.HasField("tool_result"):
                result = entry.tool_result
                text = result.text if result.text.strip() else "[no output]"
                call_id = self._newest_ids.get(result.call_id, result.call_id)
                self.words += len(text)
                self._write(self.result(call_id, text, failed=result.failed))
            else:
                self._add_reply(entry.reply)
            self._entries.append(entry)

    @property
    def size(self) -> int:
        return len(self._body) - self._image_data + self.images * IMAGE_BYTES + len(self.end)

    async def body(self) -> bytes:
        """Raises OSError if an image has gone since it was first seen."""
        while self._unread:
            place, path = self._unread[-1]
            data = await asyncio.to_thread(image_data, path)
            if self._unread[-1:] == [(place, path)]:
                self._unread.pop()
                self._body[place:place] = data
                self._image_data += len(data)
        nudge = self.nudge().encode() if self._entries[-1].HasField("reply") else b""
        return b"".join((self._body, nudge, self.end))

    def _write(self, text: str) -> None:
        self._body += as_text(text).encode()

    def _add_message(self, message: UserMessage) -> None:
        images = []
        blind = len(self._entries) < self.concessions.blind
        if not blind and self.provider.offer.sees_images is not False:
            paths = (each.path for each in message.attachments)
            images = [(path, kind) for path in paths if (kind := image_type(path))]
        text = text_with_paths(message)
        text = text if text.strip() else "[empty message]"
        self.words += len(text)
        self.images += len(images)
        first, *others = self.user(text, [kind for _, kind in images]).rsplit(
            IMAGE_DATA, len(images)
        )
        self._write(first)
        for (path, _), piece in zip(images, others, strict=True):
            self._unread.append((len(self._body), path))
            self._write(piece)

    def _add_reply(self, reply: Reply) -> None:
        calls = [self._past(call) for call in reply.calls]
        self._newest_ids = {was.id: now.id for was, now in zip(reply.calls, calls, strict=True)}
        text = reply.text if reply.text.strip() else ""
        if not calls:  # Providers refuse an empty message.
            text = f"{text}\n[cut short]".lstrip() if reply.cut else text or "[no reply]"
        native = None
        wanted = len(self._entries) >= self.concessions.thoughtless and not reply.cut
        if wanted and reply.native.origin == self.provider.origin:
            native = json.loads(reply.native.data)
            self.natives += 1
        self.words += len(text) + sum(len(call.arguments) for call in calls)
        self._write(self.assistant(reply, text, calls, native))

    def _past(self, call: ToolCall) -> PastCall:
        call_id, number = call.id, len(self._ids)
        while call_id in self._ids or not self.valid_id.fullmatch(call_id):
            # Nine letters and digits is the one shape that every provider takes.
            call_id, number = f"c{number:08}", number + 1
        self._ids.add(call_id)
        name = re.sub("[^a-zA-Z0-9_-]", "_", call.name[:64]) or "unnamed"
        # Servers that parse past calls to fill a template would refuse this history for ever.
        return PastCall(call_id, name, call.arguments if _is_object(call.arguments) else "{}")


def in_order(native: Any, mark: str, calls: list[dict[str, Any]]) -> list[dict[str, Any]] | None:
    """A reply's parts as they came, with each call where its mark is."""
    if not native or sum(part["type"] == mark for part in native) != len(calls):
        return None
    waiting = iter(calls)
    return [part | next(waiting) if part["type"] == mark else part for part in native]


def _is_object(arguments: str) -> bool:
    try:
        value = json.loads(arguments)
        encode(value).encode()  # Python reads NaN and half a surrogate pair; no server does.
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict) and is_shallow(value)


def is_shallow(value: Any) -> bool:
    """Whether any parser will read it, however deep in its own stack."""
    level = [value]
    for _ in range(_DEEPEST):
        nested = (each for each in level if isinstance(each, dict | list))
        if not (level := [v for n in nested for v in (n.values() if isinstance(n, dict) else n)]):
            return True
    return False
