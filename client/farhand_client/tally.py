"""Adds up model calls, so that an unknown price never passes for zero."""

from typing import TYPE_CHECKING, Any

from farhand_client.plain import one_line
from farhand_client.words import dollars

if TYPE_CHECKING:
    from farhand_proto.events_pb2 import Purchase, Usage
    from farhand_proto.settings_pb2 import SpendRow
    from farhand_proto.work_pb2 import Effort


class Tally:
    def __init__(self) -> None:
        self.calls = self.unpriced_calls = 0
        self.tokens_in = self.tokens_out = self.tokens_cached = 0
        self.known_usd = 0.0

    def add_call(self, usage: "Usage") -> "Tally":
        return self._add(usage, 1, int(not usage.HasField("cost_usd")))

    def add_row(self, row: "SpendRow") -> "Tally":
        return self._add(row, row.calls, row.unpriced_calls)

    def add_effort(self, used: "Effort") -> None:
        """A task's sum tells only that some of its calls had no price, so they all count so."""
        self.calls += used.steps
        self.unpriced_calls += used.steps * used.unpriced
        self.tokens_in += used.tokens_in
        self.tokens_out += used.tokens_out
        self.known_usd += used.usd

    def rest_of(self, whole: "Usage") -> "Usage | None":
        """What a turn's own sum has beyond this one: calls that failed or were broken off."""
        rest = type(whole)(
            tokens_in=max(whole.tokens_in - self.tokens_in, 0),
            tokens_out=max(whole.tokens_out - self.tokens_out, 0),
            tokens_cached=max(whole.tokens_cached - self.tokens_cached, 0),
        )
        if priced := whole.HasField("cost_usd"):
            rest.cost_usd = max(whole.cost_usd - self.known_usd, 0)
        lost_its_cost = self.calls and not self.unpriced_calls and not priced
        return rest if rest.tokens_in or rest.tokens_out or lost_its_cost else None

    def _add(self, used: "Usage | SpendRow", calls: int, unpriced: int) -> "Tally":
        self.calls += calls
        self.unpriced_calls += unpriced
        self.tokens_in += used.tokens_in
        self.tokens_out += used.tokens_out
        self.tokens_cached += used.tokens_cached
        self.known_usd += used.cost_usd
        return self

    @property
    def spend_usd(self) -> float | None:
        return None if self.unpriced_calls else round(self.known_usd, 10)

    @property
    def cost(self) -> str:
        if not self.unpriced_calls:
            return dollars(self.known_usd)
        some_known = self.calls > self.unpriced_calls
        return f"{dollars(self.known_usd)} + unknown" if some_known else "unknown"

    def as_json(self) -> dict[str, Any]:
        return {
            "calls": self.calls,
            "tokens": {"in": self.tokens_in, "out": self.tokens_out, "cached": self.tokens_cached},
            "spend_usd": self.spend_usd,
            "known_usd": round(self.known_usd, 10)
            if self.calls > self.unpriced_calls
            else self.spend_usd,
            "unpriced_calls": self.unpriced_calls,
        }


def purchased(purchase: "Purchase") -> str:
    return one_line(f"{purchase.model}, cost {Tally().add_call(purchase.usage).cost}")
