"""`farhand link`: link a project with another person's, and pass tasks and messages."""

import argparse

from farhand_client import links
from farhand_client.cli.link import making
from farhand_client.cli.output import BOLD, print_json, print_table, report, say, styled
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import command_line, resolve
from farhand_client.cli.typed import add_text, an_id, text_of
from farhand_client.link.link import Link
from farhand_client.plain import one_line
from farhand_proto import links_pb2 as pb
from farhand_proto.wire import as_text, new_id


def configure(parser: Parser) -> None:
    parser.epilog = 'Examples:\n  farhand link invite bob\n  farhand link send bob "The API is up"'
    parser.subcommand("list", "List the links, and how each stands.", "farhand link list")

    def about_one(name: str, summary: str, example: str) -> Parser:
        made = parser.subcommand(name, summary, f"farhand link {name} {example}")
        made.add_argument("name", type=as_text, help="what you call the other team")
        return made

    invite = about_one("invite", "Make a one-use invitation to this project.", "bob")
    example = f"alice otter-lamp-42:123456:{'0f' * 16}:{'a1' * 16}@ws://lab:8700"
    join = about_one("join", "Take up an invitation, for this project.", example)
    join.add_argument("invitation", type=as_text, help='as "farhand link invite" printed it')
    for each in (invite, join):
        each.add_argument("--workspace", metavar="PATH", help="that project, if not the one here")
        each.add_argument("--repo", default="", help="where accepted tasks go, if it has several")
    confirm = about_one(
        "confirm", "Say that the other person has the same digits.", "bob 1234 5678"
    )
    confirm.add_argument("digits", nargs="+", type=as_text, help="the eight that they see")
    propose = about_one("propose", "Propose a task to them.", 'bob "Add a cursor to /orders"')
    add_text(propose, "+", "what it is to achieve")
    send = about_one("send", "Write to their team inbox.", 'bob "The API is up"')
    add_text(send, "+", "the message")
    inbox = parser.subcommand("inbox", "Read what has come and gone.", "farhand link inbox bob")
    inbox.add_argument("name", nargs="?", default="", type=as_text, help="only this link's")
    inbox.add_argument("--before", metavar="N", type=an_id, help="those older than that letter")
    about_one("move", "Meet at another relay.", "bob --relay wss://relay.example.com")
    about_one("revoke", "End a link, or take an invitation back.", "bob")


def run(args: argparse.Namespace) -> int:
    target = resolve(args)
    link = target.link()
    match args.action:
        case "invite":
            return making.invite(args, target, link)
        case "join":
            return making.join(args, target, link)
        case "confirm":
            making.confirm(args, link, args.name, " ".join(args.digits))
        case "move":
            return making.move(args, link)
        case "revoke":
            making.revoke(args, link, args.name)
        case "propose" | "send":
            _post(args, link)
        case "inbox":
            _read(args, link)
        case _:
            _list(args, link)
    return 0


def _list(args: argparse.Namespace, link: Link) -> None:
    found = making.links_of(link)
    if args.json:
        print_json([*map(links.link_json, found)])
    elif not found:
        say(f'{link.machine} has no team link. "farhand link invite NAME" begins one.')
    else:
        rows = [[it.name, links.state_of(it), it.project, links.backlog(it)] for it in found]
        print_table(["NAME", "STATE", "PROJECT", "LETTERS"], rows)
        for each in found:
            standing = each.standing * (each.state != pb.TeamLink.STATE_LINKED)
            if note := one_line(f"{standing} {each.problem}"):
                print(f"\nThe link {one_line(each.name)}: {note}")


def _post(args: argparse.Namespace, link: Link) -> None:
    text = text_of(args, advice="A link carries a few pages at most.")
    request = pb.PostLetterRequest(
        command_id=new_id(), name=args.name, text=text, proposal=args.action == "propose"
    )
    letter = link.call(lambda api: api.links.Post(request))
    report(args, links.letter_json(letter), links.posted(letter))


def _read(args: argparse.Namespace, link: Link) -> None:
    request = pb.LettersRequest(name=args.name, before=args.before, mark_read=True)
    page = link.call(lambda api: api.links.Letters(request))
    if args.json:
        print_json([*map(links.letter_json, page.letters)])
    elif page.letters:
        shown = ([styled(links.heading(it), BOLD), *links.body(it)] for it in page.letters)
        print("\n\n".join("\n  ".join(lines) for lines in shown))
    else:
        say("There is no letter.")
    if page.has_older:
        words = [*filter(None, [args.name]), "--before", str(page.letters[0].number)]
        say(f"There are older ones: {command_line(args, 'link', 'inbox', *words)}")
