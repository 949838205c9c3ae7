"""Text that is still being made, kept in memory for watchers who join late or fall behind."""

import io
from collections.abc import Callable, Mapping
from typing import TypeAlias

from farhand_proto.events_pb2 import Delta

Part: TypeAlias = Delta.Part.ValueType

_OUTPUT_TAIL = 16 * 1024


class LiveText:
    def __init__(self, live_id: int, changed: Callable[[], None]) -> None:
        self.id = live_id
        self._changed = changed
        self._parts: dict[Part, io.StringIO] = {}
        self._ends: dict[Part, int] = {}

    def add(self, part: Part, text: str) -> None:
        if not text:
            return
        self._ends[part] = self._ends.get(part, 0) + len(text)
        if part == Delta.PART_OUTPUT:
            text = (self.text(part) + text[-_OUTPUT_TAIL:])[-_OUTPUT_TAIL:]
            self._parts.pop(part, None)
        if part not in self._parts:
            self._parts[part] = io.StringIO(newline="")
        self._parts[part].write(text)
        self._changed()

    def text(self, part: Part) -> str:
        return self._parts[part].getvalue() if part in self._parts else ""

    def since(self, ends: Mapping[Part, int]) -> list[Delta]:
        """What a watcher lacks who has each part up to these offsets."""
        deltas = []
        for part, kept in self._parts.items():
            if (lacking := min(self._ends[part] - ends.get(part, 0), kept.tell())) > 0:
                kept.seek(kept.tell() - lacking)
                deltas.append(Delta(part=part, offset=self._ends[part] - lacking, text=kept.read()))
        return deltas
