"""`farhand spend`: the ledger, summed by day, model and project."""

import argparse
from collections import defaultdict

from farhand_client.cli.output import print_json, print_table
from farhand_client.cli.parser import number
from farhand_client.cli.target import resolve
from farhand_client.plain import plain
from farhand_client.tally import Tally
from farhand_client.words import count, dollars, tokens
from farhand_proto.settings_pb2 import SpendReply, SpendRequest

_WAYS = ("day", "model", "project")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand spend --days 7 --by model"
    parser.add_argument(
        "--days",
        metavar="N",
        type=number(int, most=36500),
        default=30,
        help="how many days, today included (default: 30)",
    )
    parser.add_argument("--by", choices=_WAYS, help="show only this table")


def run(args: argparse.Namespace) -> int:
    link = resolve(args).link()
    reply = link.call(lambda api: api.spend.Report(SpendRequest(days=args.days)))
    total, today = Tally(), Tally()
    for row in reply.rows:
        total.add_row(row)
        if row.day == reply.today:
            today.add_row(row)
    tables = {way: _summed(reply, way) for way in _WAYS if args.by in (None, way)}
    if args.json:
        lists = {
            f"by_{way}": [{way: name} | tally.as_json() for name, tally in table]
            for way, table in tables.items()
        }
        limits = {"daily_usd": reply.daily_usd, "daily_tokens": reply.daily_tokens}
        whole = {"days": args.days, **total.as_json(), "today": today.as_json(), **limits, **lists}
        print_json(lists[f"by_{args.by}"] if args.by else whole)
        return 0
    limit = (
        f"the daily limit is {dollars(reply.daily_usd)}" if reply.daily_usd else "no daily limit"
    )
    print(plain(f"Today on {link.machine}: {_in_words(today)}; {limit}."))
    if args.days > 1:
        print(f"The last {args.days} days: {_in_words(total)}.")
    for way, table in tables.items():
        if table:
            print()
            headings = [way.upper(), "CALLS", "IN", "CACHED", "OUT", "COST"]
            print_table(headings, [_cells(*row) for row in table], numbers=range(1, 6))
    if total.unpriced_calls:
        cap = (
            f"at most {tokens(reply.daily_tokens)} tokens a day" if reply.daily_tokens else "no cap"
        )
        print(f"\n{count(total.unpriced_calls, 'call')} had no known price. Such calls have {cap}.")
    return 0


def _summed(reply: SpendReply, way: str) -> list[tuple[str, Tally]]:
    """Days newest first, as they came; the others dearest first."""
    tallies: dict[str, Tally] = defaultdict(Tally)
    for row in reply.rows:
        tallies[getattr(row, way)].add_row(row)
    if way == "day":
        return [*tallies.items()]
    return sorted(tallies.items(), key=lambda item: (-item[1].known_usd, -item[1].tokens_in))


def _in_words(tally: Tally) -> str:
    if not tally.calls:
        return "no model calls"
    cost = "an unknown cost" if tally.calls == tally.unpriced_calls else tally.cost
    return f"{cost} for {count(tally.calls, 'call')}"


def _cells(name: str, tally: Tally) -> list[str]:
    used = (tally.tokens_in, tally.tokens_cached, tally.tokens_out)
    return [name or "(none)", f"{tally.calls:,}", *map(tokens, used), tally.cost]
