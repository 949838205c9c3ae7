"""`farhand conversations`: the list, and one conversation's whole transcript."""

import argparse
from collections.abc import Iterator
from typing import Any

from farhand_client.cli.output import print_json, print_table, say, timestamp
from farhand_client.cli.target import resolve
from farhand_client.errors import Failure
from farhand_client.link.link import Link
from farhand_client.words import ago, enum_word
from farhand_proto.conversations_pb2 import ListRequest, OpenRequest
from farhand_proto.events_pb2 import Conversation, State

HEADINGS = ["ID", "STATE", "ACTIVE", "WORKSPACE", "TITLE"]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand conversations show 3fa9"
    parser.add_argument("action", nargs="?", choices=["list", "show"], default="list")
    parser.add_argument("id", nargs="?", help="for show: its id, or the beginning of it")
    parser.add_argument("--limit", metavar="N", type=int, default=0, help="list only the newest N")


def run(args: argparse.Namespace) -> int:
    if (args.action == "show") != bool(args.id) or args.limit < 0:
        raise Failure('Use "farhand conversations [--limit N]" or "farhand conversations show ID".')
    link = resolve(args).link()
    if args.action == "show":
        from farhand_client.cli.transcript import print_transcript

        request = OpenRequest(conversation=args.id)
        row = link.call(lambda api: api.conversations.Open(request)).conversation
        print_transcript(link, row, _as_json(row) if args.json else None)
    elif args.json:
        print_json([_as_json(row) for row in newest(link, args.limit)])
    elif rows := [cells(row) for row in newest(link, args.limit)]:
        print_table(HEADINGS, rows)
    else:
        say(f'There are no conversations on {link.machine} yet. "farhand" begins one.')
    return 0


def newest(link: Link, limit: int) -> Iterator[Conversation]:
    """Newest first; all of them for a limit of 0."""
    request = ListRequest(limit=min(limit, 1000))
    given = 0
    while True:
        reply = link.call(lambda api: api.conversations.List(request))
        yield from reply.conversations[: limit - given if limit else None]
        given += len(reply.conversations)
        if not reply.next_page or 0 < limit <= given:
            return
        request.page = reply.next_page


def cells(row: Conversation) -> list[str]:
    workspace = "(scratch)" if row.scratch else row.workspace
    return [row.id, enum_word(State, row.state), ago(row.updated), workspace, row.title]


def _as_json(row: Conversation) -> dict[str, Any]:
    return {
        "id": row.id,
        "title": row.title,
        "workspace": row.workspace,
        "state": enum_word(State, row.state),
        "model": row.model,
        "created": timestamp(row.created),
        "updated": timestamp(row.updated),
    }
