"""Adds up model calls, so that an unknown price never passes for zero."""

from typing import TYPE_CHECKING, Any

from farhand_client.words import dollars

if TYPE_CHECKING:
    from farhand_proto.events_pb2 import Usage
    from farhand_proto.settings_pb2 import SpendRow


class Tally:
    def __init__(self) -> None:
        self.calls = self.unpriced_calls = 0
        self.tokens_in = self.tokens_out = self.tokens_cached = 0
        self.known_usd = 0.0

    def add_call(self, usage: "Usage") -> "Tally":
        return self._add(usage, 1, int(not usage.HasField("cost_usd")))

    def add_row(self, row: "SpendRow") -> "Tally":
        return self._add(row, row.calls, row.unpriced_calls)

    def lacks_a_call(self, whole: "Usage") -> bool:
        """Given a turn's own sum: whether it had a call that was broken off and left no reply."""
        return bool(self.calls) and not self.unpriced_calls and not whole.HasField("cost_usd")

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
