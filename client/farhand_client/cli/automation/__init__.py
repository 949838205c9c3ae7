"""`farhand automation`: scheduled and triggered work."""

import argparse

from farhand_client.cli.automation import acting, making
from farhand_client.cli.automation.triggers import add_trigger_options
from farhand_client.cli.parser import Parser, number
from farhand_client.cli.target import resolve
from farhand_client.cli.task.options import add_allowance_options, add_proof_options
from farhand_client.cli.turn_options import REASONING, add_model_options
from farhand_client.cli.typed import add_text

_ACTIONS = {
    "list": acting.list_all,
    "add": making.add,
    "show": acting.show,
    "test": acting.test,
    "enable": acting.enable,
    "pause": acting.pause,
    "edit": making.edit,
    "review": making.review,
    "secret": making.secret,
    "send": acting.send,
    "remove": acting.remove,
}


def configure(parser: Parser) -> None:
    nightly = 'farhand automation add --task APP-7 --cron "30 2 * * *" --tz Europe/Berlin'
    parser.epilog = f"Example: {nightly}"
    parser.add_argument("--workspace", metavar="PATH", help="that project, if not the one here")

    def naming(name: str, summary: str, more: str = "") -> Parser:
        each = parser.subcommand(
            name, summary, f"farhand automation {name} 3fa91c07 {more}".strip()
        )
        each.add_argument("id", help="the automation")
        return each

    def hashed(each: Parser) -> None:
        each.add_argument("--hash", default="", help="only if it still has the hash that you saw")

    def with_payload(each: Parser) -> None:
        each.add_argument(
            "--payload", metavar="TEXT", default="", help="a webhook's body; - reads standard input"
        )

    each = parser.subcommand("list", "List this project's automations.", "farhand automation --all")
    each.add_argument("--all", action="store_true", help="those of every project")

    each = parser.subcommand("add", "Make one from a task or a brief. It begins paused.", nightly)
    _add_recipe_options(each, "what each run is to achieve, without --task")
    add_model_options(each)
    each.add_argument("--team", metavar="NAME", default="", help="with a brief: a team's template")
    each.add_argument(
        "--repo", metavar="PATH", default="", help="which repository, if the project has several"
    )
    each.add_argument("--yolo", action="store_true", help="no questions and no sandbox")
    each.set_defaults(source=None, build_on="")

    each = naming("show", "Show what one does, its next times and its history.")
    each.add_argument(
        "--limit", metavar="N", type=number(int), default=20, help="the newest N of its history"
    )
    each = naming("test", "Do one real run now, and wait for it. A paused one stays paused.")
    with_payload(each)
    hashed(each)
    each.add_argument("--no-wait", action="store_true", help="return once the run has started")
    hashed(naming("enable", "Authorise later runs."))
    each = naming("pause", "Start no more runs: the current run or item still goes to its end.")
    each.add_argument("--wait", action="store_true", help="return once that one has ended")

    each = naming("edit", "Change one. All but a new time needs a new review.", "--max-cost 2")
    _add_recipe_options(each, "its new outcome")
    each.add_argument("--model", metavar="PROVIDER/MODEL", help="another model for its seats")
    each.add_argument("--reasoning", choices=REASONING, help="another reasoning effort")
    each.add_argument("--seat", default="", help="the one seat for --model and --reasoning")
    each.add_argument(
        "--yolo", action=argparse.BooleanOptionalAction, help="no questions and no sandbox"
    )
    hashed(naming("review", "Read what a changed one does, and approve that."))
    each = naming("secret", "Print a webhook's secret, and a request to copy.")
    each.add_argument("--new", action="store_true", help="replace the secret first")
    with_payload(naming("send", "Send a test event to an enabled webhook."))
    naming("remove", "Delete one. Its runs stay on the board.")


def _add_recipe_options(parser: Parser, brief: str) -> None:
    add_text(parser, "*", brief)
    parser.add_argument("--task", metavar="KEY", default="", help="freeze that task's approach")
    parser.add_argument("--name", default="", help="what lists call it")
    add_trigger_options(parser)
    add_proof_options(parser)
    add_allowance_options(parser, "max", "each run's allowance")


def run(args: argparse.Namespace) -> int:
    return _ACTIONS[args.action](args, resolve(args)) or 0
