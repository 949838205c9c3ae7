"""Holds each model call to the limits on spend, and writes it in the ledger."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from farhand_proto.events_pb2 import Allowance, Delta, Event, Reply, Usage
from farhand_server.errors import Refusal
from farhand_server.providers.model import Model, ModelError, Provider, Sink
from farhand_server.settings.files import Loaded
from farhand_server.store.ledger import Ledger, Spender

BYTES_A_TOKEN = 3.5


class OverBudget(Refusal):
    """A limit allows no further call."""


@dataclass
class Meter:
    ledger: Ledger
    spender: Spender
    settings: Callable[[], Loaded]
    max_cost: float = 0
    # What counts towards max_cost so far.
    spent: float = 0
    # A call whose cost is unknown is missing from that.
    lost_count: bool = False
    # The cap on one turn, its setting, and what counts towards it so far.
    turn_usd: float = 0
    turn_setting: str = ""
    spent_in_turn: float = 0

    async def reply(self, model: Model, entries: Sequence[Event], live: Sink) -> Reply:
        self.check(model.provider)
        began = False

        def hear(part: Delta.Part.ValueType, text: str) -> None:
            nonlocal began
            began = True
            live(part, text)

        try:
            reply = await model.reply(entries, hear)
        except ModelError as error:
            error.usage = error.usage or (Usage() if began else None)
            if error.usage:
                self._add(model, entries, error.usage)
            raise
        except asyncio.CancelledError:  # The provider may charge for it, and will not say what.
            self._add(model, entries, Usage())
            raise
        self._add(model, entries, reply.usage)
        self.lost_count |= not reply.usage.HasField("cost_usd")
        return reply

    def check(self, provider: Provider) -> None:
        if self.max_cost and self.spent >= self.max_cost:
            raise OverBudget(
                f"This run has cost {_dollars(self.spent)}, which reaches its cap of "
                f"{_dollars(self.max_cost)}. Go on with a higher --max-cost, or with none."
            )
        if self.max_cost and self.lost_count:
            raise OverBudget(
                f"{provider.name} did not say what its last call used, so the cap on cost cannot "
                "be kept. Go on without --max-cost."
            )
        if self.turn_usd and self.spent_in_turn >= self.turn_usd:
            raise OverBudget(
                f"This turn has cost {_dollars(self.spent_in_turn)}, which reaches the "
                f"{_dollars(self.turn_usd)} of {self.turn_setting}. Send a message to go on."
            )
        loaded, today = self.settings(), self.ledger.today()
        limits = loaded.settings.limits
        if loaded.lost_limits and provider.paid:
            raise Refusal(f"{loaded.lost_limits} No money is spent until that is mended.")
        if limits.daily_usd and today.usd >= limits.daily_usd and not provider.is_free:
            raise OverBudget(
                f"Today's calls have cost {_dollars(today.usd)}, which reaches the daily limit of "
                f'{_dollars(limits.daily_usd)}. "farhand config set limits.daily_usd N" changes it.'
            )
        if limits.daily_tokens and today.capped_tokens >= limits.daily_tokens and provider.paid:
            raise OverBudget(
                f"Today's calls at unknown prices have used {today.capped_tokens:,} tokens, which "
                f"reaches the daily cap of {limits.daily_tokens:,}. "
                '"farhand config set limits.daily_tokens N" changes it.'
            )

    def add(self, model: Model, usage: Usage) -> None:
        """What a model used outside any reply."""
        self._add(model, (), usage)

    def add_purchase(self, provider: Provider, usage: Usage, unpriced_tokens: int) -> None:
        """What a tool's own model used. At an unknown price it counts as that many tokens."""
        self.spent += usage.cost_usd
        self.spent_in_turn += usage.cost_usd
        is_unpriced = not usage.HasField("cost_usd")
        self.lost_count |= is_unpriced
        spender = replace(self.spender, model=f"{provider.name}/{provider.model}")
        self.ledger.add(spender, usage, unpriced_tokens * (is_unpriced and provider.paid))

    def _add(self, model: Model, entries: Sequence[Event], usage: Usage) -> None:
        self.spent += usage.cost_usd
        self.spent_in_turn += usage.cost_usd
        capped = 0
        if model.provider.paid and not usage.HasField("cost_usd"):
            counted = usage.tokens_in + usage.tokens_out
            capped = counted or round(model.size(entries) / BYTES_A_TOKEN)
        self.ledger.add(self.spender, usage, capped)


def setting_of(allowance: Allowance, part: str) -> str:
    return f"teams.lead_{part}" if part in allowance.of_lead else f"limits.turn_{part}"


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.3g}"
