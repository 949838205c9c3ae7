"""A spend report as rows: totals, a bar for each day split by model, and tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta
from functools import reduce

from farhand_client.tally import Tally
from farhand_client.tui.lines import BAD, BLANK, BOLD, DIM, Line, Span, wrap
from farhand_client.tui.places.rows import INDENT, Cell, columns, folder, heading
from farhand_client.words import count, dollars, tokens
from farhand_proto.settings_pb2 import SpendReply, SpendRow

# A model has a fill as well as a colour, for a terminal or an eye without colours.
_FILLS: tuple[Span, ...] = (
    ("ansicyan", "█"),
    ("ansimagenta", "▓"),
    ("ansigreen", "▒"),
    ("ansired", "▚"),
)
_OTHERS: Span = (DIM, "░")
_AMOUNT = 18
_DAY = "%a %d %b"

Rows = Sequence[SpendRow]


def report_rows(reply: SpendReply, days: int, width: int, *, by_tokens: bool) -> list[Line]:
    def size(rows: Rows) -> float:
        return _tokens(rows) if by_tokens else sum(row.cost_usd for row in rows)

    def largest_first(groups: dict[str, list[SpendRow]]) -> list[tuple[str, list[SpendRow]]]:
        return sorted(groups.items(), key=lambda each: (-size(each[1]), -_tokens(each[1])))

    by_day = _grouped(reply.rows, lambda row: row.day)
    lines = _summary(reply, by_day.get(reply.today, []), days, width)
    if not reply.rows:
        return lines
    models = largest_first(_grouped(reply.rows, lambda row: row.model))
    fills = {model: fill for (model, _), fill in zip(models, _FILLS, strict=False)}

    lines += [BLANK, heading("Tokens by day" if by_tokens else "Cost by day")]
    room = max(4, width - 16 - _AMOUNT)
    peak = max(map(size, by_day.values()))
    after = date.fromisoformat(reply.today)
    for name, rows in sorted({reply.today: [], **by_day}.items(), reverse=True):
        day = date.fromisoformat(name)
        lines += _quiet_days(day, after)
        after = day
        parts = _grouped(rows, lambda row: row.model if row.model in fills else "")
        lengths = apportion([size(parts.get(model, [])) for model in [*fills, ""]], peak, room)
        bar = [(s, f * n) for (s, f), n in zip([*fills.values(), _OTHERS], lengths, strict=True)]
        amount = "" if not rows else tokens(_tokens(rows)) if by_tokens else _cost(rows)
        label = "today" if name == reply.today else f"{day:{_DAY}}"
        lines.append((*INDENT, (DIM, f"{label:<12}"), *bar, ("", " " * any(lengths) + amount)))

    lines += [BLANK, heading("By model")]
    for model, rows in models:
        lines.append(
            (*INDENT, fills.get(model, _OTHERS), ("", " "), *_totals(model, rows, width - 4))
        )
    lines += [BLANK, heading("By project")]
    projects = largest_first(_grouped(reply.rows, lambda row: row.project))
    names = _grouped((rows[0] for _, rows in projects), lambda row: folder(row.project))
    for path, rows in projects:
        name = folder(path) if len(names[folder(path)]) == 1 else path
        lines.append((*INDENT, *_totals(name, rows, width - 2)))
    return lines


def _cost(rows: Rows) -> str:
    return reduce(Tally.add_row, rows, Tally()).cost


def apportion(sizes: Sequence[float], peak: float, room: int) -> list[int]:
    """The cells of a bar's parts. A whole of `peak` fills `room`, and no whole above 0 is empty."""
    lengths: list[int] = []
    total = 0.0
    for size in sizes:
        total += size
        end = min(room, round(total / peak * room)) if peak else 0
        lengths.append(end - sum(lengths))
    if total and not any(lengths):
        lengths[sizes.index(max(sizes))] = 1
    return lengths


def _summary(reply: SpendReply, today: Rows, days: int, width: int) -> list[Line]:
    spent = sum(row.cost_usd for row in today)
    reached = 0 < reply.daily_usd <= spent
    limit = (
        f"the daily limit is {dollars(reply.daily_usd)}" if reply.daily_usd else "no daily limit"
    )
    if reply.daily_tokens and any(row.unpriced_calls for row in today):
        limit += f", and {tokens(reply.daily_tokens)} tokens at unknown prices"
    calls = count(sum(row.calls for row in reply.rows), "call")
    facts = {
        "Today": [("", _cost(today)), (BAD if reached else DIM, f" · {limit}")],
        f"{days} days": [("", _cost(reply.rows)), (DIM, f" · {calls}")],
    }
    margin: Line = (("", " " * 14),)
    return [
        row
        for name, spans in facts.items()
        for row in wrap(spans, width, ((BOLD, f"{name:<14}"),), margin)
    ]


def _totals(name: str, rows: Rows, width: int) -> Line:
    sent = sum(row.tokens_in for row in rows)
    cached = f"{sum(row.tokens_cached for row in rows) / sent:.0%} cached" if sent else ""
    return columns(
        width,
        Cell(name),
        Cell(_cost(rows), -_AMOUNT),
        Cell(f"{tokens(_tokens(rows))} tokens", -13, DIM),
        *[Cell(cached, -11, DIM), Cell(count(sum(r.calls for r in rows), "call"), -12, DIM)]
        * (width >= 100),
    )


def _tokens(rows: Rows) -> int:
    return sum(row.tokens_in + row.tokens_out for row in rows)


def _grouped(rows: Iterable[SpendRow], by: Callable[[SpendRow], str]) -> dict[str, list[SpendRow]]:
    groups: dict[str, list[SpendRow]] = defaultdict(list)
    for row in rows:
        groups[by(row)].append(row)
    return dict(groups)


def _quiet_days(before: date, after: date) -> list[Line]:
    """For the days between these two, which had no call."""
    between = (after - before).days - 1
    if between > 2:
        return [(*INDENT, (DIM, f"{'⋮':<12}{between} days without a call"))]
    days = (after - timedelta(back + 1) for back in range(between))
    return [(*INDENT, (DIM, f"{day:{_DAY}}")) for day in days]
