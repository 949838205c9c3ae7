"""`farhand memory`: the notes that are recalled for the model."""

import argparse
from typing import Any

from farhand_client.cli.output import print_json, print_table, report, say
from farhand_client.cli.parser import Parser, number
from farhand_client.cli.target import resolve
from farhand_client.cli.typed import add_text, an_id, text_of
from farhand_client.errors import Failure
from farhand_client.link.link import Link
from farhand_client.notes import NOTE_SCOPES, note_scope, saved, scope_of
from farhand_client.words import ago, timestamp
from farhand_proto import memory_pb2 as pb
from farhand_proto.events_pb2 import Note
from farhand_proto.wire import as_text, new_id

_LARGEST_PAGE = 1000


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand memory add The tests need a running Redis"
    parser.add_argument("--workspace", metavar="PATH", help="that project, if not the one here")

    def listing(name: str, summary: str, example: str) -> Parser:
        each = parser.subcommand(name, summary, example)
        each.add_argument("--all", action="store_true", help="those of every project")
        each.add_argument(
            "--limit", metavar="N", type=number(int, zero=True), default=0, help="only the newest N"
        )
        return each

    listing("list", "List the notes that reach this project.", "farhand memory --all")
    each = listing("search", "Find notes by their words.", "farhand memory search redis")
    each.add_argument("words", nargs="+", help="all must be in the note; a part of a word will do")
    each = parser.subcommand("add", "Save a note.", "farhand memory add --scope person I use fish")
    add_text(each, "+", "the note")
    each.add_argument(
        "--scope", choices=list(NOTE_SCOPES), help="(default: project, and outside any, person)"
    )
    each = parser.subcommand("edit", "Change a note.", "farhand memory edit 12 I use zsh")
    each.add_argument("id", type=an_id, help="its number")
    add_text(each, "*", "its new words")
    each.add_argument("--scope", choices=list(NOTE_SCOPES), help="its new scope")
    each = parser.subcommand("forget", "Delete notes.", "farhand memory forget 12 15")
    each.add_argument("ids", metavar="id", type=an_id, nargs="+", help="their numbers")


def run(args: argparse.Namespace) -> int:
    if args.action == "edit" and not (args.text or args.scope):
        raise Failure('Give the new words, or --scope. See "farhand memory edit --help".')
    text = text_of(args) if args.action in ("add", "edit") else ""
    target = resolve(args)
    link, place = target.link(), target.place(args.workspace)
    match args.action:
        case "add":
            adding = pb.AddNoteRequest(
                command_id=new_id(), place=place, text=text, scope=note_scope(args.scope)
            )
            reply = link.call(lambda api: api.memory.Add(adding))
            row = _as_json(reply.note) | {"known": reply.known}
            report(args, row, saved(reply.note, known=reply.known))
        case "edit":
            editing = pb.EditNoteRequest(
                command_id=new_id(),
                id=args.id,
                text=text if args.text else None,
                scope=note_scope(args.scope),
                place=place,
            )
            note = link.call(lambda api: api.memory.Edit(editing))
            report(args, _as_json(note), f"Note {note.id} ({scope_of(note)}) is now: {note.text}")
        case "forget":
            forgetting = pb.ForgetRequest(command_id=new_id(), ids=args.ids)
            gone = link.call(lambda api: api.memory.Forget(forgetting)).notes
            lines = (f"Forgot note {note.id}: {note.text}" for note in gone)
            report(args, [*map(_as_json, gone)], "\n".join(lines))
        case _:
            words = as_text(" ".join(args.words)) if args.action == "search" else ""
            _list(link, pb.NotesRequest(place=place, all=args.all, words=words), args)
    return 0


def _list(link: Link, request: pb.NotesRequest, args: argparse.Namespace) -> None:
    notes: list[Note] = []
    while True:
        request.limit = min(args.limit - len(notes), _LARGEST_PAGE) if args.limit else _LARGEST_PAGE
        reply = link.call(lambda api: api.memory.List(request))
        notes += reply.notes
        if not reply.more or len(notes) == args.limit:
            break
        request.before = notes[-1].version
    if args.json:
        print_json([*map(_as_json, notes)])
    elif notes:
        rows = [_row(note, args.all) for note in notes]
        print_table(["ID", "SCOPE", "BY", "WRITTEN", "NOTE"], rows, numbers=[0])
    elif request.words:
        say("No note has those words.")
    else:
        where = f"on {link.machine}" if args.all else f"for {reply.project or 'this folder'}"
        say(f'There are no notes {where}. "farhand memory add TEXT" saves one.')
    if reply.off:
        say(reply.off)


def _row(note: Note, with_project: bool) -> list[str]:
    scope = note.project if with_project and note.project else scope_of(note)
    return [str(note.id), scope, "agent" if note.by_agent else "you", ago(note.updated), note.text]


def _as_json(note: Note) -> dict[str, Any]:
    return {
        "id": note.id,
        "text": note.text,
        "scope": scope_of(note),
        "project": note.project or None,
        "by": "agent" if note.by_agent else "person",
        "source": note.source,
        "updated": timestamp(note.updated),
    }
