"""`farhand logs`: the engine's log. The engine removes secrets before it sends any."""

import argparse
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any

from farhand_client.cli.output import DIM, RED, YELLOW, print_json, styled
from farhand_client.cli.parser import number
from farhand_client.cli.target import resolve
from farhand_client.errors import Failure
from farhand_client.link.link import Link
from farhand_client.plain import literal
from farhand_client.words import timestamp
from farhand_proto.upkeep_pb2 import LogRecord, LogsRequest

_STYLES = {"WARNING": YELLOW, "ERROR": RED, "CRITICAL": RED}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand logs --tail 20 --follow --host devbox"
    parser.add_argument(
        "-n",
        "--tail",
        metavar="N",
        type=number(int, zero=True),
        default=100,
        help="begin with the last N records (default: 100)",
    )
    parser.add_argument(
        "-f", "--follow", action="store_true", help="go on until Ctrl+C; --json is then a line each"
    )


def run(args: argparse.Namespace) -> int:
    target = resolve(args)
    link = target.link(patience=None) if args.follow else target.link()
    try:
        # To the engine a tail of 0 is the whole log. Its last record tells where "now" is.
        request = LogsRequest(tail=args.tail or 1)
        last = link.call(lambda api: [r for page in api.upkeep.Logs(request) for r in page.records])
    except Failure as failure:
        if target.dialled or not target.home.log.is_file():
            raise
        raise Failure(f"{failure} The log itself is {target.home.log}.") from None
    shown = last if args.tail else []
    if not args.follow and args.json:
        print_json([_as_json(record) for record in shown])
        return 0
    try:
        _print(args, shown)
        if args.follow:
            for records in _later(link, last[-1].time if last else 1):
                _print(args, records)
    except KeyboardInterrupt:
        pass
    return 0


def _later(link: Link, after: int) -> Iterator[Iterable[LogRecord]]:
    request = LogsRequest(follow=True, after=after)
    for page in link.follow(lambda api: api.upkeep.Logs(request)):
        if page.records:
            request.after = page.records[-1].time
            yield page.records


def _print(args: argparse.Namespace, records: Iterable[LogRecord]) -> None:
    for record in records:
        if args.json:
            print_json(_as_json(record))
            continue
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(record.time // 10**6))
        level = styled(f"{literal(record.level):<7}", _STYLES.get(record.level, DIM))
        # Indented, no line of a record can pass for another record.
        text = literal(f"{record.source}: {record.text}").rstrip().replace("\n", "\n    ")
        print(styled(when, DIM), level, text)
    sys.stdout.flush()


def _as_json(record: LogRecord) -> dict[str, Any]:
    when = timestamp(record.time // 1000)
    return {"time": when, "level": record.level, "source": record.source, "text": record.text}
