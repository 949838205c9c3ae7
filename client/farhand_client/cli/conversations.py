"""`farhand conversations`: the list, one conversation's transcript, and keeping them in order."""

import argparse
import os
from collections.abc import Iterator
from typing import Any

from farhand_client.cli.output import ask, can_ask, columns, print_json, print_table, report, say
from farhand_client.cli.parser import Parser, number
from farhand_client.cli.target import resolve
from farhand_client.errors import Failure
from farhand_client.export import conversation_json, export, format_for
from farhand_client.link.link import Link
from farhand_client.plain import one_line
from farhand_client.words import ago, enum_word, whereabouts
from farhand_proto.conversations_pb2 import ListRequest, OpenRequest
from farhand_proto.events_pb2 import Conversation, State
from farhand_proto.wire import as_text, new_id
from farhand_proto.words import clipped

_LARGEST_PAGE = 1000
# Each has its summary, what it changes, and the word for having done it.
_MARKS: dict[str, tuple[str, dict[str, Any], str]] = {
    "pin": ("Keep one at the top of the conversations place.", {"pinned": True}, "Pinned"),
    "unpin": ("Undo pin.", {"pinned": False}, "Unpinned"),
    "archive": ("Leave one out of lists. Search still finds it.", {"archived": True}, "Archived"),
    "restore": ("Undo archive.", {"archived": False}, "Restored"),
}


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand conversations show 3fa9"

    def of_one(name: str, summary: str, more: str = "") -> Parser:
        each = parser.subcommand(name, summary, f"farhand conversations {name} 3fa9{more}")
        each.add_argument("id", type=_id, help="its id, or the beginning of it")
        return each

    add = parser.subcommand("list", "List them, newest first.", "farhand conversations --limit 5")
    add.add_argument(
        "--limit", metavar="N", type=number(int, zero=True), default=0, help="only the newest N"
    )
    add.add_argument("--archived", action="store_true", help="the archived ones")
    add.add_argument("--pinned", action="store_true", help="only the pinned ones")
    of_one("show", "Print a whole transcript.")
    add = of_one("export", "Write a transcript as Markdown, text or JSON.", " --output talk.md")
    add.add_argument("--output", metavar="FILE", help="a new file here (default: standard output)")
    add.add_argument(
        "--format",
        choices=["markdown", "text", "json"],
        help="(default: by the file's suffix, else markdown)",
    )
    add = of_one("rename", "Give one another title.", " The login bug")
    add.add_argument("title", nargs="+", help="its new title")
    for name, (summary, _, _) in _MARKS.items():
        of_one(name, summary)
    add = of_one("delete", "Delete one for good. The files that it changed stay.")
    add.add_argument("--yes", action="store_true", help="do not ask, even on a terminal")


def run(args: argparse.Namespace) -> int:
    link = resolve(args).link()
    match args.action:
        case "list":
            _list(link, args)
        case "show":
            print(export(link, _find(link, args.id), "json" if args.json else "text"), end="")
        case "export":
            _export(link, args)
        case "rename":
            _change(link, args, {"title": as_text(" ".join(args.title))}, "Renamed")
        case "delete":
            _delete(link, args)
        case mark:
            _change(link, args, *_MARKS[mark][1:])
    return 0


def _id(typed: str) -> str:
    # To the engine, no id means the last conversation.
    if not typed.strip():
        raise argparse.ArgumentTypeError("it is empty")
    return as_text(typed.strip())


def _find(link: Link, typed: str) -> Conversation:
    request = OpenRequest(conversation=typed)
    return link.call(lambda api: api.conversations.Open(request)).conversation


def _list(link: Link, args: argparse.Namespace) -> None:
    request = ListRequest(archived=args.archived, pinned=args.pinned)
    rows = list(_newest(link, request, args.limit))
    if args.json:
        print_json([conversation_json(row) for row in rows])
    elif rows:
        print_table(["ID", "STATE", "ACTIVE", "WORKSPACE", "TITLE"], _table(rows))
    elif args.archived or args.pinned:
        say(f"There are no such conversations on {link.machine}.")
    else:
        say(f'There are no conversations on {link.machine} yet. "farhand" begins one.')


def _newest(link: Link, request: ListRequest, limit: int) -> Iterator[Conversation]:
    """All of them, for a limit of 0."""
    given = 0
    while True:
        request.limit = min(limit - given, _LARGEST_PAGE) if limit else _LARGEST_PAGE
        reply = link.call(lambda api: api.conversations.List(request))
        yield from reply.conversations
        given += len(reply.conversations)
        if not reply.next_page or 0 < limit <= given:
            return
        request.page = reply.next_page


def _table(rows: list[Conversation]) -> list[list[str]]:
    """On a terminal, the workspace and the title are shortened so that each row fits."""
    table = [
        [
            row.id,
            enum_word(State, row.state),
            ago(row.updated),
            f"({whereabouts(row)})" if row.scratch else row.workspace,
            "* " * row.pinned + one_line(row.title),
        ]
        for row in rows
    ]
    if width := columns():
        room = width - sum(max(len(cells[at]) for cells in table) + 3 for at in range(3)) - 2
        if max(len(cells[3]) for cells in table) > room // 2:
            for cells in table:
                cells[3] = clipped(os.path.basename(cells[3]) or cells[3], max(room // 3, 10))
        room -= max(len("WORKSPACE"), *(len(cells[3]) for cells in table))
        for cells in table:
            cells[4] = clipped(cells[4], max(room, 10))
    return table


def _export(link: Link, args: argparse.Namespace) -> None:
    to_file = args.output not in (None, "-")
    if args.json and not to_file and args.format not in (None, "json"):
        raise Failure(f"Give --json or --format {args.format}, not both.")
    row = _find(link, args.id)
    form = args.format or (format_for(args.output) if to_file else "json" if args.json else None)
    text = export(link, row, form or "markdown")
    if not to_file:
        print(text, end="")
        return
    path = os.path.abspath(os.path.expanduser(args.output))
    try:
        with open(path, "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise Failure(f"{path} exists already. Remove it, or name another file.") from None
    report(args, {"id": row.id, "path": path, "format": form}, f"Wrote {path}.")


def _change(link: Link, args: argparse.Namespace, change: dict[str, Any], done: str) -> None:
    from farhand_proto.library_pb2 import ChangeConversationRequest

    request = ChangeConversationRequest(command_id=new_id(), conversation=args.id, **change)
    row = link.call(lambda api: api.library.Change(request))
    report(args, conversation_json(row), f'{done} {row.id}, "{one_line(row.title)}".')


def _delete(link: Link, args: argparse.Namespace) -> None:
    from farhand_proto.library_pb2 import DeleteRequest

    request = DeleteRequest(command_id=new_id(), conversation=args.id)
    if can_ask() and not args.yes:
        row = _find(link, args.id)
        request.conversation = row.id
        question = f'Delete "{one_line(row.title)}" on {link.machine} for good? [y/N]'
        if ask(question).lower() not in ("y", "yes"):
            raise Failure("Nothing was deleted.")
    row = link.call(lambda api: api.library.Delete(request))
    report(args, conversation_json(row), f'Deleted {row.id}, "{one_line(row.title)}".')
