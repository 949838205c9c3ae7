"""The options that describe a new task, for every command that makes one."""

import argparse
import re
from typing import TYPE_CHECKING

from farhand_client.cli.parser import number
from farhand_client.cli.turn_options import add_model_options, dollars_typed
from farhand_client.cli.typed import text_of

if TYPE_CHECKING:
    from farhand_client.cli.target import Target
    from farhand_proto.tasks_pb2 import AddTaskRequest
    from farhand_proto.work_pb2 import Effort

# At four bytes a character, so that the engine is the one to state its limit.
_MOST_BYTES = 1 << 18


def add_task_options(parser: argparse.ArgumentParser) -> None:
    """The parser needs --workspace too, and `request_of` reads them."""
    add_proof_options(parser)
    add_model_options(parser)
    parser.add_argument("--yolo", action="store_true", help="no questions and no sandbox")
    parser.add_argument(
        "--repo", metavar="PATH", default="", help="which repository, if the project has several"
    )
    parser.add_argument(
        "--source",
        choices=["tracked", "committed", "with-new"],
        help="start from the checkout with its tracked changes (the default), from what is "
        "committed, or with its new files too",
    )
    parser.add_argument(
        "--build-on", metavar="KEY", default="", help="go on from that task's plan and work"
    )
    add_allowance_options(parser, "max", "its allowance (default: the tasks.* settings)")


def add_proof_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--check",
        metavar="CMD",
        action="append",
        help="a command that must pass, in place of the project's; repeat it for more",
    )
    parser.add_argument(
        "--criterion",
        "--criteria",
        metavar="TEXT",
        action="append",
        help="how to tell that it is done; repeat it for more",
    )


def add_allowance_options(parser: argparse.ArgumentParser, lead: str, title: str) -> None:
    group = parser.add_argument_group(title)
    for name, metavar, kind, about in (
        ("cost", "USD", dollars_typed, "US dollars, where prices are known"),
        ("minutes", "N", number(float, most=10**6), "time at work"),
        ("assignments", "N", number(int, most=10**6), "whole turns of its seats"),
    ):
        group.add_argument(f"--{lead}-{name}", dest=name, metavar=metavar, type=kind, help=about)


def allowance_of(args: argparse.Namespace) -> "Effort":
    from farhand_proto.work_pb2 import Effort

    return Effort(usd=args.cost, minutes=args.minutes, assignments=args.assignments)


def words_of(args: argparse.Namespace) -> str:
    """A brief or a remark, from the argument of `typed.add_text`."""
    return text_of(args, _MOST_BYTES, "Put it in a file, and name that file.").strip()


def given(values: list[str] | None) -> list[str]:
    return [value.strip() for value in values or () if value.strip()]


def keys_in(values: list[str] | None) -> list[str]:
    return re.findall(r"[^\s,]+", " ".join(values or ()))


def request_of(args: argparse.Namespace, target: "Target", brief: str) -> "AddTaskRequest":
    from farhand_proto.approaches_pb2 import Source
    from farhand_proto.tasks_pb2 import AddTaskRequest
    from farhand_proto.wire import new_id
    from farhand_proto.work_pb2 import Brief

    source = (args.source or "").upper().replace("-", "_")
    return AddTaskRequest(
        command_id=new_id(),
        place=target.place(args.workspace),
        # A bare name is the project's, and ./name is from where the person stands.
        repo=target.path(args.repo) if re.match(r"(\.\.?|~)(/|$)", args.repo) else args.repo,
        brief=Brief(outcome=brief, criteria=given(args.criterion)),
        model=args.model,
        reasoning=args.reasoning,
        checks=given(args.check),
        source=Source.Value(f"SOURCE_{source}") if source else None,
        allowance=allowance_of(args),
        yolo=args.yolo,
        build_on=args.build_on,
    )
