"""What becomes of a request that has shown its secret: it is queued once, within the limits."""

import asyncio
import time
from collections import defaultdict, deque
from http import HTTPStatus

from farhand_proto.automations_pb2 import Automation
from farhand_server.automations.book import Book
from farhand_server.automations.quoting import of_event
from farhand_server.errors import Refusal
from farhand_server.store.store import Change

MOST_BYTES = 256 << 10
TOO_LARGE = f"A webhook's body has at most {MOST_BYTES >> 10} KiB."
MOST_A_MINUTE = 60
MOST_QUEUED = 20
_LONGEST_ID = 200


class Turned(Refusal):
    """A request is turned away."""

    def __init__(self, status: HTTPStatus, text: str) -> None:
        super().__init__(text)
        self.status = status


class Deliveries:
    def __init__(self, book: Book) -> None:
        self._book = book
        # Held until an event is stored, so that its repeat finds it there.
        self._storing = asyncio.Lock()
        self._recent = defaultdict[str, deque[float]](lambda: deque(maxlen=MOST_A_MINUTE))

    def secret(self, name: str, address: str) -> str:
        """Empty unless that webhook is enabled, and at this address."""
        record = self._book.find(name)
        if record and record.automation.state == Automation.STATE_ENABLED:
            return record.secret if record.automation.trigger.listen == address else ""
        return ""

    async def accept(self, name: str, secret: str, delivery: str, event: str, body: bytes) -> bool:
        """False for a repeat. True once the event is on the disk."""
        recent, moment = self._recent[name], time.monotonic()
        if len(recent) == MOST_A_MINUTE and moment - recent[0] < 60:
            raise Turned(
                HTTPStatus.TOO_MANY_REQUESTS, f"It takes {MOST_A_MINUTE} requests a minute."
            )
        recent.append(moment)
        if len(delivery) > _LONGEST_ID:
            raise Turned(
                HTTPStatus.BAD_REQUEST, f"A delivery id has up to {_LONGEST_ID} characters."
            )
        cause = await asyncio.to_thread(of_event, delivery, event, body)
        async with self._storing:
            found = self._book.find(name)
            if not found or self.secret(name, found.automation.trigger.listen) != secret:
                raise Turned(HTTPStatus.NOT_FOUND, "This webhook has just been paused or changed.")
            if self._book.history.has_taken(name, cause):
                return False
            if found.automation.queued >= MOST_QUEUED:
                raise Turned(HTTPStatus.TOO_MANY_REQUESTS, f"{MOST_QUEUED} events wait already.")
            change, record = Change(), self._book.get(name)
            self._book.history.queue(change, record, cause)
            self._book.save(change, record)
            await self._book.store.commit(change)
        return True
