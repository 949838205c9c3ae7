"""The reference in docs/commands.md, made from the parsers.

To bring it up to date: .venv/bin/python tests/harness/reference.py
"""

import argparse
from pathlib import Path

from farhand_client.cli.commands import SECTIONS, parser_of
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import add_options

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
MARK = "<!-- All below is made from the parsers, by tests/harness/reference.py. -->\n"


def examples(parser):
    """The command lines in its help."""
    label, _, lines = (parser.epilog or "").partition(":")
    found = lines.strip().split("\n") if label.startswith("Example") else []
    return [line.strip() for line in found]


def current_page():
    shared = Parser("", "")
    add_options(shared)
    parts = [
        "## Options of every command that uses an engine",
        _table(each for each in dict.fromkeys(shared.options.values()) if each.dest != "help"),
    ]
    for title, commands in SECTIONS.items():
        parts.append(f"## {title}")
        for name in commands:
            parts += _command(parser_of(name), shared)
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n" + "\n\n".join(parts) + "\n"


def _command(parser, shared):
    left_out = shared.options if "--host" in parser.options else ["-h"]
    parts = [f"### {parser.prog}", parser.description]
    arguments = {}
    for name, each in ({"": parser} | parser.subcommands).items():
        for argument in [*each.positionals, *each._actions]:
            hidden = argument.help == argparse.SUPPRESS
            if not hidden and not set(argument.option_strings) & set(left_out):
                arguments.setdefault((_spelling(argument), argument.help), (argument, {}))[1][
                    name
                ] = 0
    if parser.subcommands:
        rows = [
            (f"`{' '.join([name, *map(_spelling, each.positionals)])}`", each.description)
            for name, each in parser.subcommands.items()
        ]
        parts.append(_markdown(("Subcommand", "What it does"), rows))
    if arguments:
        owners = {
            found: "" if "" in names else f"{', '.join(names)}: "
            for found, names in arguments.values()
        }
        parts.append(_table(owners, owners))
    lines = dict.fromkeys(line for each in parser.family for line in examples(each))
    return [*parts, "\n".join(["```sh", *lines, "```"])]


def _spelling(argument):
    choices = "|".join(map(str, argument.choices or ()))
    value = argument.metavar or choices or argument.dest.upper()
    forms = {0: "", "?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}
    return f"{', '.join(argument.option_strings)} {forms.get(argument.nargs, value)}".strip()


def _table(arguments, owners=None):
    rows = [
        (f"`{_spelling(each)}`", (owners or {}).get(each, "") + (each.help or "") % vars(each))
        for each in arguments
    ]
    return _markdown(("Argument", "Meaning"), rows)


def _markdown(headings, rows):
    table = [headings, ("---", "---"), *rows]
    return "\n".join(f"| {' | '.join(_cell(cell) for cell in row)} |" for row in table)


def _cell(text):
    return text.replace("|", "\\|")


if __name__ == "__main__":
    PAGE.write_text(current_page())
