"""Every model call, with its tokens and its cost."""

from dataclasses import dataclass
from datetime import date, timedelta

from sqlalchemy import Connection, func, insert, select

from farhand_proto.events_pb2 import Usage
from farhand_proto.settings_pb2 import SpendRow
from farhand_proto.wire import now
from farhand_server.store.schema import ledger
from farhand_server.store.store import Change, Store

_ADD = insert(ledger)
_COST = func.total(ledger.c.cost_usd)
_UNPRICED = func.count() - func.count(ledger.c.cost_usd)
_GROUP = (ledger.c.day, ledger.c.model, ledger.c.project)
_SUMS = select(
    *_GROUP,
    func.count().label("calls"),
    func.sum(ledger.c.tokens_in).label("tokens_in"),
    func.sum(ledger.c.tokens_out).label("tokens_out"),
    func.sum(ledger.c.tokens_cached).label("tokens_cached"),
    func.sum(ledger.c.cost_usd).label("cost_usd"),
    _UNPRICED.label("unpriced_calls"),
).group_by(*_GROUP)


@dataclass(frozen=True)
class Spender:
    """Whom a call is put down to."""

    conversation: str
    project: str
    model: str


@dataclass
class Day:
    name: str
    usd: float
    unpriced_calls: int
    capped_tokens: int


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._day: Day | None = None

    def today(self) -> Day:
        """Kept in memory, so that it counts calls whose rows are still on their way to the disk."""
        name = date.today().isoformat()
        if self._day is None or self._day.name != name:
            tokens = func.total(ledger.c.capped_tokens).label("tokens")
            query = select(_COST.label("usd"), _UNPRICED.label("unpriced"), tokens)
            [sums] = self._store.rows(query.where(ledger.c.day == name))
            self._day = Day(name, sums.usd, sums.unpriced, int(sums.tokens))
        return self._day

    def add(self, spender: Spender, usage: Usage, capped_tokens: int) -> None:
        day = self.today()
        day.usd += usage.cost_usd
        day.unpriced_calls += not usage.HasField("cost_usd")
        day.capped_tokens += capped_tokens
        row = {
            **vars(spender),
            "time": now(),
            "day": day.name,
            "tokens_in": usage.tokens_in,
            "tokens_out": usage.tokens_out,
            "tokens_cached": usage.tokens_cached,
            "cost_usd": usage.cost_usd if usage.HasField("cost_usd") else None,
            "capped_tokens": capped_tokens,
        }
        self._store.commit_soon(Change([(_ADD, row)]))

    def cost_of(self, conversation: str, since: int) -> float:
        """Without the calls that a clock which was set back has put in the future."""
        its = ledger.c.conversation == conversation
        query = select(_COST).where(its, ledger.c.time.between(since, now()))
        return float(self._store.rows(query)[0][0])

    async def sums(self, days: int) -> list[SpendRow]:
        first = date.today() - timedelta(min(days, 36500) - 1)
        query = _SUMS.where(ledger.c.day >= first.isoformat()).order_by(ledger.c.day.desc())

        def read(connection: Connection) -> list[SpendRow]:
            return [SpendRow(**row._asdict()) for row in connection.execute(query)]

        return await self._store.read(read)
