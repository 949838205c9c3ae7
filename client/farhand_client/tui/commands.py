"""The slash commands. Help and completion come from the same table."""

import os
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from farhand_client.errors import Failure

if TYPE_CHECKING:
    from farhand_client.tui.parts import Parts


class Command(NamedTuple):
    name: str
    # What must follow the name, as help shows it; empty if nothing may.
    takes: str
    summary: str
    run: Callable[["Parts", str], None]
    completer: Completer | None = None

    @property
    def usage(self) -> str:
        return f"/{self.name} {self.takes}".strip()


def _attach(parts: "Parts", words: str) -> None:
    from farhand_client.tui.paths import split_paths

    parts.files.attach(split_paths(words))


def _get(parts: "Parts", words: str) -> None:
    from farhand_client.tui.paths import unquoted

    parts.files.get(unquoted(words))


COMMANDS = (
    Command(
        "attach",
        "PATH...",
        "Send files from this machine with the next message",
        _attach,
        PathCompleter(expanduser=True),
    ),
    Command("get", "PATH", "Bring a workspace file into the current directory", _get),
    Command("help", "", "Show the commands and keys", lambda parts, _: parts.help()),
    Command("new", "", "Begin a new conversation", lambda parts, _: parts.view.begin_new()),
    Command("older", "", "Print the page before", lambda parts, _: parts.view.show_older()),
    Command("quit", "", "Leave; a running turn goes on", lambda parts, _: parts.quit()),
)
_BY_NAME = {command.name: command for command in COMMANDS}
_TYPED = re.compile(r"/([\w-]*)(?:\s+(.*))?", re.DOTALL)


def parse(draft: str) -> tuple[Command, str] | None:
    """The command and its words, or None for a message, which may well begin with a path."""
    typed = _TYPED.fullmatch(draft)
    if not typed:
        return None
    name, words = typed[1], (typed[2] or "").strip()
    command = _BY_NAME.get(name.lower())
    if command is None:
        if name and os.path.exists(f"/{name}"):
            return None
        import difflib

        close = [known for known in _BY_NAME if name and known.startswith(name)]
        close += difflib.get_close_matches(name, _BY_NAME, n=1)
        hint = f"Did you mean /{close[0]}?" if close else "/help lists them."
        raise Failure(f"There is no command /{name}. {hint} To send it, put a space before it.")
    if bool(words) != bool(command.takes):
        raise Failure(f"Write it as: {command.usage}")
    return command, words


def is_command(draft: str) -> bool:
    typed = _TYPED.fullmatch(draft)
    return bool(typed and typed[1].lower() in _BY_NAME)


class CommandCompleter(Completer):
    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        typed = _TYPED.fullmatch(document.text_before_cursor)
        if not typed:
            return
        name, words = typed[1].lower(), typed[2]
        if words is None:
            for found in COMMANDS:
                if found.name.startswith(name):
                    text = found.name + (" " if found.takes else "")
                    yield Completion(text, -len(name), found.usage, found.summary)
        elif event.completion_requested and (command := _BY_NAME.get(name)) and command.completer:
            yield from command.completer.get_completions(Document(words.split(" ")[-1]), event)
