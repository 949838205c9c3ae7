"""`farhand manual`: the pages, one of them, or the sections that answer a question."""

import argparse

from farhand_client.cli.output import columns, print_json, print_table, say
from farhand_client.cli.target import check_options, resolve
from farhand_client.errors import Failure
from farhand_client.plain import one_line, plain
from farhand_proto.manual.lookup import look_up, named
from farhand_proto.manual.pages import Page, installed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'Examples:\n  farhand manual ssh\n  farhand manual "how do I undo a change?"'
    parser.add_argument(
        "words", nargs="*", help="a page, PAGE#SECTION or a question; none lists the pages"
    )


def run(args: argparse.Namespace) -> int:
    pages = _pages(args)
    if not (words := " ".join(args.words).strip()):
        _list(args, pages)
        return 0
    found = look_up(pages, words)
    if args.json:
        print_json([section._asdict() for section in found.sections] if found else [])
    elif not found:
        raise Failure(
            f'The manual has nothing on "{one_line(words)[:80]}". Try other words; '
            '"farhand manual" lists its pages.'
        )
    elif width := columns():
        from farhand_client.tui.markdown.document import print_document

        print_document(found.markdown, width)
        if len(found.sections) > 1 and not named(pages, words):
            say(f"\nThe best match is at the top: {found.sections[0].address}")
    else:
        print(plain(found.markdown))
    return 0


def _pages(args: argparse.Namespace) -> list[Page]:
    """Another machine may run another version. This one's need no engine."""
    check_options(args)
    if args.host is None and args.at is None:
        return installed()
    from farhand_proto.upkeep_pb2 import ManualRequest

    reply = resolve(args).link().call(lambda api: api.upkeep.Manual(ManualRequest()))
    return [Page(name, text) for name, text in sorted(reply.pages.items())]


def _list(args: argparse.Namespace, pages: list[Page]) -> None:
    if args.json:
        print_json([{"page": page.name, "title": page.title} for page in pages])
        return
    print_table(("PAGE", "ABOUT"), [(page.name, page.title) for page in pages])
    if columns():
        say('\nRead one with "farhand manual PAGE", or ask: farhand manual how do I ...')
