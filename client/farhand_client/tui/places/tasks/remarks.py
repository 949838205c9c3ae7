"""The unsent line comments on one result. They wait on disk, where no key or crash loses one."""

import hashlib
from contextlib import suppress

from google.protobuf.message import DecodeError

from farhand_client.errors import Failure
from farhand_client.link.private import write_private
from farhand_client.tui.places.atlas import Visit
from farhand_proto.tasks_pb2 import TaskResult, TaskWordsRequest
from farhand_proto.work_pb2 import LineComment

# A file, a line, and whether that is counted in the old version.
Spot = tuple[str, int, bool]


class Remarks:
    def __init__(self, here: Visit, key: str, result: TaskResult) -> None:
        self._home = here.home
        result_name = f"{key}-{result.number}-{result.hash}".encode()
        name = hashlib.sha256(result_name).hexdigest()
        self._path = here.home.client / "remarks" / here.link.road.key / name
        self.texts: dict[Spot, str] = {}
        with suppress(OSError, DecodeError):
            kept = TaskWordsRequest.FromString(self._path.read_bytes()).comments
            self.texts = {(each.path, each.line, each.old): each.text for each in kept}

    @property
    def all(self) -> list[LineComment]:
        return [
            LineComment(path=path, line=line, old=old, text=text)
            for (path, line, old), text in sorted(self.texts.items())
        ]

    def put(self, spot: Spot, text: str) -> None:
        """No text removes it."""
        self.texts = {each: words for each, words in (self.texts | {spot: text}).items() if words}
        try:
            self._home.make(self._path.parent)
            write_private(self._path, TaskWordsRequest(comments=self.all).SerializeToString())
        except OSError as error:
            raise Failure(f"The comment lasts only while this page is open: {error}") from None

    def clear(self) -> None:
        self.texts = {}
        with suppress(OSError):
            self._path.unlink()
