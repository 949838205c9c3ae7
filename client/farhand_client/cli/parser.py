"""A command's parser: argparse, with subcommands, examples in help, and "did you mean"."""

import argparse
import contextlib
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

from farhand_client.errors import Failure


class Sorted(NamedTuple):
    """A command line's words by what they are, each kind in the order typed."""

    # Options, with their values.
    options: list[str]
    # The place of each other word on the line.
    plain: list[int]
    unknown: list[str]
    # The option whose value would come next.
    wanting: argparse.Action | None


# Options that people bring from other coding agents, and how the same is done here.
_HABITS = {
    ("-p", "--print"): 'To print one answer, use "farhand exec PROMPT".',
    ("-c", "--continue"): 'Plain "farhand" reopens the project\'s last conversation.',
    ("-r", "--resume"): 'Use "farhand resume".',
    ("--dangerously-skip-permissions",): '"--yolo" asks no questions, and has no sandbox.',
}


class Parser(argparse.ArgumentParser):
    """Options may stand anywhere on the line. `epilog` is "Example:" or "Examples:", and lines."""

    def __init__(self, prog: str, summary: str, *, parent: "Parser | None" = None) -> None:
        super().__init__(
            prog,
            description=summary,
            formatter_class=_Formatter,
            allow_abbrev=False,
            parents=[parent] if parent else [],
            add_help=not parent,
        )
        self.subcommands: dict[str, Parser] = {}

    def subcommand(self, name: str, summary: str, example: str) -> "Parser":
        """Add one, with the options so far. `args.action` names it. The first is the default."""
        parser = self.subcommands[name] = Parser(f"{self.prog} {name}", summary, parent=self)
        parser.epilog = f"Example: {example}"
        parser.set_defaults(action=name)
        return parser

    @property
    def family(self) -> list["Parser"]:
        return [self, *self.subcommands.values()]

    @property
    def options(self) -> dict[str, argparse.Action]:
        """By each spelling, those of its subcommands included."""
        actions = (action for parser in reversed(self.family) for action in parser._actions)
        return {spelling: action for action in actions for spelling in action.option_strings}

    @property
    def positionals(self) -> list[argparse.Action]:
        return [action for action in self._actions if not action.option_strings]

    def sort(self, words: Sequence[str]) -> Sorted:
        known = self.options
        options: list[str] = []
        plain: list[int] = []
        unknown: list[str] = []
        wanting = None
        for place, word in enumerate(words):
            if word == "--":
                return Sorted(options, [*plain, *range(place + 1, len(words))], unknown, None)
            name, equals, _ = word.partition("=")
            if name in known:
                options.append(word)
                wanting = None if equals or known[name].nargs == 0 else known[name]
            elif word[:2] in known and known[word[:2]].nargs is None and word[2:].isdecimal():
                options.append(word)  # As in -n20.
                wanting = None
            elif re.fullmatch(r"--?[^\W\d]\S*", word):
                unknown.append(name)
                wanting = None
            elif wanting and wanting.nargs in ("+", "*"):
                options.append(word)
            elif wanting:
                options[-1] += f"={word}"  # Joined, so that it may begin with a dash.
                wanting = None
            else:
                plain.append(place)
        return Sorted(options, plain, unknown, wanting)

    def read(self, words: list[str]) -> argparse.Namespace:
        """The arguments. Raises Failure for wrong ones, and SystemExit once it has printed help."""
        line = self.sort(words)
        if self.subcommands and line.plain:
            place = line.plain[0]
            if not (chosen := self.subcommands.get(words[place].lower())):
                for name in line.unknown:  # The word may well be that option's value.
                    self._no_such("option", name, self.options)
                self._no_such("subcommand", words[place], self.subcommands)
            return chosen.read(words[:place] + words[place + 1 :])
        if {"-h", "--help"} & set(line.options):
            print(self.format_help(), end="")
            raise SystemExit(0)
        if self.subcommands:
            return next(iter(self.subcommands.values())).read(words)
        for name in line.unknown:
            self._no_such("option", name, self.options)
        plain = ["--", *(words[place] for place in line.plain)] if line.plain else []
        args, more = self.parse_known_args(line.options + plain)
        if more := [word for word in more if word != "--"]:
            advice = " Put quotes around text that has spaces." if self.positionals else ""
            raise Failure(f'"{more[0]}" is one word too many.{advice} See "{self.prog} --help".')
        return args

    def format_help(self) -> str:
        if not self.subcommands:
            return super().format_help()
        formatter = self._get_formatter()
        formatter.add_usage(f"{self.prog} [SUBCOMMAND] ...", [], [])
        formatter.add_text(self.description)
        formatter.start_section("subcommands (the first is the default)")
        for name, parser in self.subcommands.items():
            formatter.add_argument(argparse.Action([], name, help=parser.description))
        formatter.end_section()
        formatter.add_text(f'"{self.prog} SUBCOMMAND --help" shows its options.')
        formatter.add_text(self.epilog)
        return formatter.format_help()

    def error(self, message: str) -> NoReturn:
        message = message.replace("the following arguments are required", "this is required")
        message = message.removeprefix("argument ").rstrip(".")
        first = message[0] if ":" in message.partition(" ")[0] else message[0].upper()
        raise Failure(f'{first}{message[1:]}. See "{self.prog} --help".')

    def _get_value(self, action: argparse.Action, typed: str) -> Any:
        value = super()._get_value(action, typed)
        if not action.choices or not isinstance(value, str) or value in action.choices:
            return value
        if value.lower() in action.choices:
            return value.lower()
        name = action.option_strings[-1] if action.option_strings else action.dest
        choices = [str(choice) for choice in action.choices]
        hint = did_you_mean(value, choices)
        raise Failure(f'"{typed}" is not a choice for {name}.{hint} It takes {", ".join(choices)}.')

    def _no_such(self, kind: str, typed: str, known: Iterable[str]) -> NoReturn:
        hint = did_you_mean(typed, known) or f' See "{self.prog} --help".'
        if self.prog == "farhand chat":
            hint = next((f" {way}" for words, way in _HABITS.items() if typed in words), hint)
        raise Failure(f'"{self.prog}" has no {kind} "{typed}".{hint}')


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence with a space before it, or nothing if no known word is close."""
    import difflib

    # Without the dashes, which would make any two options look alike.
    bare = {word.lstrip("-"): word for word in known}
    word = typed[:100].lstrip("-").lower()
    begun = [each for each in bare if word and each.startswith(word)]
    close = begun[:3] or difflib.get_close_matches(word, bare, n=1, cutoff=0.66)
    names = " or ".join(f'"{bare[each]}"' for each in close)
    return names and f" Did you mean {names}?"


def number(
    kind: type[int] | type[float], *, zero: bool = False, most: int = 10**9
) -> Callable[[str], float]:
    """An argument's type: a number above 0, or from 0 up with `zero`."""

    def read(typed: str) -> float:
        with contextlib.suppress(ValueError):
            if 0 <= (value := kind(typed)) <= most and (value or zero):
                return value
        what = "a whole number" if kind is int else "a number"
        least = "from 0" if zero else "above 0,"
        raise argparse.ArgumentTypeError(f'"{typed}" is not {what} {least} up to {most:,}')

    return read


class _Formatter(argparse.HelpFormatter):
    def _fill_text(self, text: str, width: int, indent: str) -> str:
        """An example is left unbroken, so that it can be pasted."""
        return text if text.startswith("Example") else super()._fill_text(text, width, indent)
