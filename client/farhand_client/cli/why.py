"""`farhand why`: what a conversation did and cost, step by step."""

import argparse
import sys
import textwrap
from collections.abc import Iterator
from typing import Any

from farhand_client.cli.breakdown import Breakdown, Entry, Turn
from farhand_client.cli.output import BOLD, columns, print_json, print_table, styled
from farhand_client.cli.parser import number
from farhand_client.cli.target import command_line, resolve
from farhand_client.errors import Failure
from farhand_client.export import conversation_json, journal
from farhand_client.link.link import Link
from farhand_client.plain import one_line, plain
from farhand_client.tally import Tally
from farhand_client.words import clock, count, duration, pinned, timestamp, tokens
from farhand_proto.conversations_pb2 import OpenRequest
from farhand_proto.events_pb2 import Conversation
from farhand_proto.library_pb2 import KeptRequest
from farhand_proto.wire import new_id
from farhand_proto.words import clipped

_HEADINGS = ["#", "TIME", "IN", "CACHED", "OUT", "COST", "WHAT"]
# What the other columns usually take, and the room for a line that no terminal limits.
_FIGURES, _WIDEST = 46, 240
_LONGEST = 120


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand why 3fa9"
    parser.add_argument(
        "id", nargs="?", help="its id, or the beginning of it (default: this project's newest)"
    )
    parser.add_argument(
        "--request",
        metavar="N",
        type=number(int),
        help="print the request behind row N, of a turn that was run with --debug",
    )


def run(args: argparse.Namespace) -> int:
    target = resolve(args)
    link = target.link()
    request = OpenRequest(conversation=args.id, new_id=new_id(12))
    if not args.id:
        request.place.CopyFrom(target.place(None))
    opened = link.call(lambda api: api.conversations.Open(request))
    if opened.new:
        raise Failure('No conversation began here. Give an id from "farhand conversations".')
    row = opened.conversation
    if args.request:
        _print_request(link, KeptRequest(conversation=row.id, number=args.request))
        return 0
    breakdown = Breakdown(journal(link, row.id))
    if args.json:
        turns = [_turn_json(turn) for turn in breakdown.turns]
        totals = {
            "steps": breakdown.steps,
            "seconds": breakdown.seconds,
            **breakdown.used.as_json(),
        }
        print_json(conversation_json(row) | totals | {"turns": turns})
    else:
        _print(args, row, breakdown)
    return 0


def _print_request(link: Link, request: KeptRequest) -> None:
    pieces: list[bytes] = []
    while True:
        reply = link.call(lambda api: api.library.Request(request))
        pieces.append(reply.data)
        request.offset += len(reply.data)
        if not reply.data or request.offset >= reply.size:
            break
    if sys.stdout.isatty():
        print(plain(b"".join(pieces).decode(errors="replace")))
    else:
        sys.stdout.buffer.writelines([*pieces, b"\n"])


def _print(args: argparse.Namespace, row: Conversation, breakdown: Breakdown) -> None:
    width = columns() or _WIDEST
    where = "a discussion" if row.discussion else f"in {row.workspace}"
    print(one_line(f"Conversation {row.id}, {where}"))
    for turn in breakdown.turns:
        print(f"\n{styled(_fit(f'› {turn.message}', width), BOLD)}")
        started = turn.started
        effort = "" if started.reasoning in ("", "auto") else f"{started.reasoning} effort"
        about = [clock(turn.time), turn.device, started.model, effort, "yolo" * started.yolo]
        about.append(pinned(turn.pin))
        print(one_line(" · ".join(filter(None, about))))
        if turn.entries:
            room = max(width - _FIGURES, 30)
            rows = [row for entry in turn.entries for row in _rows(entry, room)]
            print_table(_HEADINGS, rows, numbers=range(6))
        print(f"─ {turn.stop or 'not ended'} · {_totals(turn.steps, turn.seconds, turn.used)}")
        if turn.error:
            print(plain(turn.error))
    if len(breakdown.turns) > 1:
        totals = _totals(breakdown.steps, breakdown.seconds, breakdown.used)
        print(f"\n{styled(count(len(breakdown.turns), 'turn'), BOLD)} · {totals}")
    if kept := next((e for turn in breakdown.turns for e in turn.entries if e.kept), None):
        command = command_line(args, "why", row.id, "--request", str(kept.number))
        print(plain(f'\nRequests were kept. For row {kept.number}: "{command}".'))


def _rows(entry: Entry, room: int) -> Iterator[list[str]]:
    figures = ["", "", "", ""]
    if used := entry.used:
        counts = (used.tokens_in, used.tokens_cached, used.tokens_out)
        figures = [*(tokens(each) if any(counts) else "?" for each in counts), used.cost]
    took = "" if entry.seconds is None else duration(entry.seconds)
    what = _fit(entry.text, _LONGEST) + (entry.outcome and f" ({_fit(entry.outcome, 60)})")
    lines = textwrap.wrap(what, room) if len(what) > room else [what]
    if not all(path in entry.text for path in entry.files):
        lines.append(_fit(f"changed {', '.join(entry.files)}", room))
    yield [str(entry.number), took, *figures, lines[0]]
    yield from ([""] * 6 + [line] for line in lines[1:])


def _fit(text: str, room: int) -> str:
    return clipped(one_line(text[: 8 * room]), room)


def _totals(steps: int, seconds: float, used: Tally) -> str:
    facts = [count(steps, "step"), duration(seconds)]
    if used.calls:
        facts.append(f"{tokens(used.tokens_in)} tokens in, {tokens(used.tokens_out)} out")
        facts.append("cost unknown" if used.calls == used.unpriced_calls else used.cost)
    return " · ".join(facts)


def _turn_json(turn: Turn) -> dict[str, Any]:
    return {
        "message": turn.message,
        "device": turn.device,
        "time": timestamp(turn.time),
        "model": turn.started.model or None,
        "project": turn.pin.project or None,
        "project_version": turn.pin.version or None,
        "stop": turn.stop or None,
        "error": turn.error or None,
        "steps": turn.steps,
        "seconds": turn.seconds,
        **turn.used.as_json(),
        "entries": [_entry_json(entry) for entry in turn.entries],
    }


def _entry_json(entry: Entry) -> dict[str, Any]:
    used = entry.used.as_json() if entry.used else {}
    return {
        "number": entry.number,
        "kind": entry.kind,
        "text": entry.text,
        "outcome": entry.outcome or None,
        "files": entry.files,
        "seconds": entry.seconds,
        "tokens": used.get("tokens"),
        "spend_usd": used.get("spend_usd"),
        "request_kept": entry.kept,
    }
