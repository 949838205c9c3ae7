"""Messages that wait on disk until an engine has them. Ids make a second delivery harmless."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from farhand_client.errors import Refused
from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_client.link.private import write_private
from farhand_proto.conversations_pb2 import SendReply, SendRequest
from farhand_proto.events_pb2 import Attachment
from farhand_proto.home import Home

if TYPE_CHECKING:
    from farhand_client.link.transfers import Progress

_UNSENT_FILES_KEPT_SECONDS = 7 * 24 * 3600


def send(link: Link, request: SendRequest) -> SendReply:
    """Send one message now. The environment joins it only here, so that it is never on disk."""

    def rpc(api: Api) -> SendReply:
        whole = SendRequest(environment=api.environment)
        whole.MergeFrom(request)
        return api.conversations.Send(whole)

    return link.call(rpc)


class Outbox:
    """One engine's outbox. Every client of this home shares it, and any of them may deliver it."""

    def __init__(self, home: Home, link: Link) -> None:
        self._home = home
        self._link = link
        self._folder = home.client / "outbox" / link.road.key

    def stage(self, path: Path) -> Attachment:
        """Copy a file to attach, so that it is sent as it was now, however much later that is."""
        from farhand_client.link.transfers import read_attachment

        attachment, data = read_attachment(path)
        write_private(self._home.make(self._folder) / f"{attachment.sha256}.file", data)
        return attachment

    def upload(self, attachment: Attachment, progress: "Progress") -> None:
        """Bring a staged file to the engine, ahead of its message or with it."""
        from farhand_client.link.transfers import upload

        try:
            data = (self._folder / f"{attachment.sha256}.file").read_bytes()
        except FileNotFoundError:
            return  # It went with an earlier message. Send says so if the engine lacks it.
        upload(self._link, attachment, data, progress)

    def put(self, request: SendRequest) -> None:
        """Keep a message. Once this returns, no crash loses it."""
        folder = self._home.make(self._folder)
        # Counted, not timed: a clock that is set back must not reorder them.
        turn = max((int(path.name[:9]) for path in self._messages()), default=0) + 1
        write_private(
            folder / f"{turn:09}-{request.command_id}.message", request.SerializeToString()
        )

    def pending(self) -> list[SendRequest]:
        """Oldest first."""
        return [request for _, request in self._read()]

    def deliver(
        self, progress: "Progress" = lambda name, done, size: None
    ) -> Iterator[tuple[SendRequest, SendReply | Refused]]:
        """Send all that waits, in order. A message leaves once the caller has seen its outcome."""
        while waiting := next(self._read(), None):
            path, request = waiting
            outcome: SendReply | Refused
            try:
                for attachment in request.attachments:
                    self.upload(attachment, progress)
                outcome = send(self._link, request)
            except Refused as refusal:
                outcome = refusal
            yield request, outcome
            path.unlink(missing_ok=True)
            self._sweep(set() if isinstance(outcome, Refused) else _hashes([request]))

    def _sweep(self, sent: set[str]) -> None:
        files = list(self._folder.glob("*.file"))
        needed = _hashes(self.pending()) if files else set()
        for file in files:
            try:
                stale = time.time() - file.stat().st_mtime > _UNSENT_FILES_KEPT_SECONDS
                if file.stem not in needed and (stale or file.stem in sent):
                    file.unlink()
            except FileNotFoundError:
                continue  # Another client swept it.

    def _messages(self) -> list[Path]:
        return sorted(self._folder.glob("*.message")) if self._folder.is_dir() else []

    def _read(self) -> Iterator[tuple[Path, SendRequest]]:
        for path in self._messages():
            try:
                yield path, SendRequest.FromString(path.read_bytes())
            except FileNotFoundError:
                continue  # Another client delivered it.


def _hashes(requests: list[SendRequest]) -> set[str]:
    return {attachment.sha256 for request in requests for attachment in request.attachments}
