"""The whole requests that debug turns keep, as private files."""

import shutil
from pathlib import Path

from farhand_proto.home import Home
from farhand_proto.library_pb2 import KeptReply
from farhand_proto.wire import MIB
from farhand_server.errors import NotFound

_PIECE = 2 * MIB


class KeptRequests:
    def __init__(self, home: Home) -> None:
        self._home = home

    def write(self, conversation: str, number: int, body: bytes) -> None:
        path = self._home.make(self._folder(conversation)) / f"{number}.json"
        path.touch(mode=0o600)
        path.write_bytes(body)

    def read(self, conversation: str, number: int, offset: int) -> KeptReply:
        try:
            with (self._folder(conversation) / f"{number}.json").open("rb") as file:
                size = file.seek(0, 2)
                file.seek(min(offset, size))
                return KeptReply(data=file.read(_PIECE), size=size)
        except FileNotFoundError:
            raise NotFound(
                f"No request was kept for event {number}. Only a turn with --debug keeps them."
            ) from None

    def remove(self, conversation: str) -> None:
        shutil.rmtree(self._folder(conversation), ignore_errors=True)

    def _folder(self, conversation: str) -> Path:
        return self._home.state / "requests" / conversation
