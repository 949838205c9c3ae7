"""`farhand answer`: answer an open question."""

import argparse

from farhand_client.cli.output import report
from farhand_client.cli.target import resolve
from farhand_client.link.api import Api
from farhand_proto.inbox_pb2 import AnswerReply, AnswerRequest
from farhand_proto.wire import new_id


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand answer 9c41d07be2 allow"
    parser.add_argument("id", help='the question, as "farhand inbox" lists it')
    parser.add_argument("choice", help="for a permission: allow, always or deny")


def run(args: argparse.Namespace) -> int:
    request = AnswerRequest(command_id=new_id(), question=args.id, choice=args.choice)

    def answer(api: Api) -> AnswerReply:
        request.environment.CopyFrom(api.environment)
        return api.inbox.Answer(request)

    question = resolve(args).link().call(answer).question
    choice = args.choice.strip().lower()
    report(
        args,
        {"id": question.id, "choice": choice, "conversation": question.conversation},
        f"Answered {choice}. Conversation {question.conversation} goes on.",
    )
    return 0
