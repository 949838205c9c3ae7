"""What one run of the chat asks of all its turns, in whichever conversation they are."""

import argparse
import time
from typing import TYPE_CHECKING

from farhand_client.errors import Failure

if TYPE_CHECKING:
    from farhand_proto.conversations_pb2 import SendRequest
    from farhand_proto.events_pb2 import Event


class Terms:
    def __init__(self, options: argparse.Namespace) -> None:
        # Empty or 0 where the person has not chosen.
        self.model: str = options.model
        self.reasoning: str = options.reasoning or ""
        self.max_cost: float = options.max_cost or 0
        self.max_hours: float = options.max_hours or 0
        self.yolo: bool = options.yolo
        self.no_compact: bool = options.no_compact
        self.debug: bool = options.debug
        # When the chat began, on the attached engine's clock; 0 until that has told the time.
        self.since = 0
        # The same moment on this machine's.
        self._began = 0.0
        # What each call since then has cost, by conversation and event.
        self._costs: dict[tuple[str, int], float] = {}

    def attach(self, engine_now: int) -> None:
        self._began = self._began or time.time()
        self.since = engine_now - int(self.seconds * 1000)

    def change_machine(self) -> None:
        """Models differ from one to the next, and nobody has waived the next one's questions."""
        self.model, self.reasoning, self.yolo = "", "", False

    @property
    def seconds(self) -> float:
        return max(0, time.time() - self._began)

    def count(self, conversation: str, event: "Event") -> None:
        cost = sum(each.usage.cost_usd for each in (event.reply, event.compacted, event.purchase))
        if cost and event.time >= self.since:
            self._costs[conversation, event.number] = cost

    def spent(self, *, outside: str = "") -> float:
        return sum(cost for (where, _), cost in list(self._costs.items()) if where != outside)

    def cap(self, request: "SendRequest") -> None:
        """The engine counts one conversation's calls, so what the others cost is taken off here."""
        request.since, request.timeout = self.since, self.max_hours * 3600
        if self.max_cost:
            left = self.max_cost - self.spent(outside=request.conversation)
            if left <= 0:
                raise Failure(
                    f"This chat has reached its cap of ${self.max_cost:g}. /budget raises it."
                )
            request.max_cost = left
