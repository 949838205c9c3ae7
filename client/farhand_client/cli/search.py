"""`farhand search`: find words in all conversations."""

import argparse
from typing import Any

from farhand_client.cli.output import BOLD, DIM, print_json, say, styled
from farhand_client.cli.parser import Parser, number
from farhand_client.cli.target import resolve
from farhand_client.export import conversation_json
from farhand_client.plain import one_line, plain
from farhand_client.words import ago, whereabouts
from farhand_proto.library_pb2 import Hit, SearchRequest
from farhand_proto.wire import as_text

_MOST = 500


def configure(parser: Parser) -> None:
    parser.epilog = "Examples:\n  farhand search rate limit\n  farhand search '\"rate limit\"'"
    parser.add_argument(
        "words", nargs="+", help="all must be in one message; in double quotes, side by side"
    )
    parser.add_argument(
        "--limit",
        metavar="N",
        type=number(int, most=_MOST),
        default=50,
        help="at most N conversations (default: 50)",
    )


def run(args: argparse.Namespace) -> int:
    link = resolve(args).link()
    request = SearchRequest(words=as_text(" ".join(args.words)), limit=args.limit)
    reply = link.call(lambda api: api.library.Search(request))
    if args.json:
        print_json([_as_json(hit) for hit in reply.hits])
    elif reply.hits:
        print("\n\n".join(map(_as_text, reply.hits)), flush=True)
    else:
        say(f"No conversation on {link.machine} has those words.")
    if reply.more:
        say(f"There are more. Add a word{', or raise --limit' * (args.limit < _MOST)}.")
    return 0


def _as_text(hit: Hit) -> str:
    row = hit.conversation
    facts = [ago(row.updated), whereabouts(row) or row.workspace]
    about = styled(one_line(" · ".join(facts + ["archived"] * row.archived)), DIM)
    pieces = (plain(piece).replace("\n", " ") for piece in hit.pieces)
    passage = "".join(styled(each, BOLD) if at % 2 else each for at, each in enumerate(pieces))
    lines = [one_line(f"{row.id} {row.title}").replace(" ", "  ", 1), about, passage]
    return "\n    ".join(lines)


def _as_json(hit: Hit) -> dict[str, Any]:
    found = {"event": hit.number or None, "text": "".join(hit.pieces)}
    return conversation_json(hit.conversation) | found
