"""`farhand acp`: the engine as an editor's agent, over the Agent Client Protocol on stdio."""

import argparse

from farhand_client.cli.turn_options import add_model_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Examples, as the command in an editor's settings:\n"
        "  farhand acp\n  farhand acp --host devbox:app"
    )
    parser.add_argument("--workspace", metavar="PATH", help="work here, not in the editor's folder")
    add_model_options(parser, "the conversation's, else ")
    parser.add_argument("--yolo", action="store_true", help="no questions and no sandbox")


def run(args: argparse.Namespace) -> int:
    from farhand_client.cli.acp.agent import serve

    serve(args)
    return 0
