"""`farhand review`: the two reviews that the gate wants before an agent may commit."""

import argparse

from farhand_client.cli.parser import Parser
from farhand_client.cli.turn_options import add_model_options


def configure(parser: Parser) -> None:
    parser.epilog = 'Example: farhand review --about "Retry failed uploads"'
    parser.add_argument("--about", metavar="TEXT", default="", help="what the change is to do")
    parser.add_argument(
        "--tree", metavar="HASH", default="", help="this tree (default: what is staged, else all)"
    )
    parser.add_argument("--more", action="store_true", help="go on after three rejections")
    parser.add_argument("--workspace", metavar="PATH", help="that project, if not the one here")
    parser.add_argument("--repo", metavar="PATH", default="", help="which of its repositories")
    add_model_options(parser, reasoning=False)


def run(args: argparse.Namespace) -> int:
    from farhand_client.cli.outcome import EXIT_CODES
    from farhand_client.cli.output import say
    from farhand_client.cli.target import resolve
    from farhand_client.cli.task.ending import wait_and_report
    from farhand_client.tasks.gate import conclusion, is_approved
    from farhand_client.tasks.reading import detail_of
    from farhand_client.tasks.waiting import with_environment
    from farhand_proto.reviews_pb2 import ReviewRequest
    from farhand_proto.wire import as_text, new_id

    target = resolve(args)
    link = target.link()
    typed = {name: as_text(getattr(args, name)) for name in ("about", "tree", "repo", "model")}
    request = ReviewRequest(command_id=new_id(), place=target.place(args.workspace), more=args.more)
    for name, words in typed.items():
        setattr(request, name, words)
    key = link.call(lambda api: api.reviews.Start(with_environment(request, api))).key
    if code := wait_and_report(args, link, key):
        return code
    verdicts = detail_of(link, key).result.verdicts
    say(conclusion(verdicts))
    return 0 if is_approved(verdicts) else EXIT_CODES["incomplete"]
