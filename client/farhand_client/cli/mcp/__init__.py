"""`farhand mcp`: the board as an MCP server, so that another agent can coordinate tasks."""

import argparse

from farhand_client.cli.turn_options import add_model_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Examples:\n  claude mcp add tasks -- farhand mcp\n"
        "  codex mcp add tasks -- farhand mcp --host devbox:app"
    )
    parser.add_argument("--workspace", metavar="PATH", help="that project, if not the one here")
    add_model_options(parser)
    parser.add_argument(
        "--yolo", action="store_true", help="its tasks ask no questions, and have no sandbox"
    )


def run(args: argparse.Namespace) -> int:
    from farhand_client.cli.mcp.server import serve

    serve(args)
    return 0
