"""One dial's talk with the far machine, from the login to the bridge's greeting."""

import asyncio
import contextlib

from farhand_client.errors import Failure, Stopped, Unreachable
from farhand_client.link.carrier import run
from farhand_client.link.ssh.greeting import Greetings
from farhand_client.link.ssh.refusals import Refusal, TurnedAway, refusal
from farhand_client.link.ssh.session import Remarks, Session


class Dial:
    """Its methods block, so that questions are asked on the caller's thread."""

    def __init__(self, session: Session, remarks: Remarks, nonce: str) -> None:
        self.nonce = nonce
        self.stream = Greetings(session, nonce)
        self._session = session
        self._remarks = remarks

    def hear(self, patience: float | None) -> dict[str, str]:
        """The next greeting. One that reports an error is raised."""
        try:
            fields = run(asyncio.wait_for(self._hear(), patience))
        except TimeoutError:
            raise TurnedAway(Refusal.SILENT) from None
        if "error" not in fields:
            return fields
        if fields.get("wait", "").isdecimal():
            raise (Stopped if "stopped" in fields else Unreachable)(
                fields["error"], wait=float(fields["wait"])
            )
        raise Failure(fields["error"])

    def send(self, data: bytes) -> None:
        with contextlib.suppress(OSError):  # The next `hear` tells why.
            run(self.stream.write(data))

    async def _hear(self) -> dict[str, str]:
        fields = await self.stream.next()
        if fields is None:
            status = await self._session.status()
            raise TurnedAway(refusal(status, self._remarks.text), self._remarks.text)
        self._remarks.show = None
        self._session.logged_in()
        return fields
