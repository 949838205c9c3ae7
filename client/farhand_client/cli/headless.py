"""Runs one turn with no screen, for `exec`, `run` and `chat --once`."""

import argparse
import os
import sys
from typing import BinaryIO

from farhand_client.cli.concluding import conclude
from farhand_client.cli.outcome import Outcome
from farhand_client.cli.output import say
from farhand_client.cli.target import resolve
from farhand_client.cli.turn_options import check_start_options
from farhand_client.errors import Failure
from farhand_proto.lean import import_for_calls
from farhand_proto.wire import MAX_INPUT_BYTES, MAX_MESSAGE_BYTES, MIB


def run_headless(args: argparse.Namespace, prompt: str, program: str = "") -> int:
    """With a program, `prompt` is its input."""
    outcome = Outcome(program)

    def work() -> None:
        check_start_options(args)
        text = _read_input(prompt) if program else _read_prompt(prompt)
        target = resolve(args, may_pair=True, meanwhile="farhand_client.cli.headless_turn")
        import_for_calls()
        from farhand_client.cli.headless_turn import take_turn

        take_turn(args, text, target, outcome)

    return conclude(args, outcome, work)


def _read_prompt(prompt: str) -> str:
    if prompt == "-":
        if sys.stdin.isatty():
            say("Type the prompt, then Ctrl+D on a line of its own.")
        too_long = f"A prompt may have {MAX_MESSAGE_BYTES // MIB} MB."
        return _read(sys.stdin.buffer, "prompt", MAX_MESSAGE_BYTES, too_long)
    # Bytes that the locale has no reading for are most likely UTF-8.
    return prompt.encode(errors="surrogateescape").decode(errors="replace")


def _read_input(typed: str) -> str:
    limit = MAX_INPUT_BYTES, f"A program's input may have {MAX_INPUT_BYTES // 1024} KB."
    if typed.startswith("@") and typed[1:]:
        with open(os.path.expanduser(typed[1:]), "rb") as file:
            return _read(file, "input", *limit)
    if typed != "-":
        return typed.encode(errors="surrogateescape").decode("utf-8-sig")
    if sys.stdin.isatty():
        say("Type the JSON, then Ctrl+D on a line of its own.")
    return _read(sys.stdin.buffer, "input", *limit)


def _read(file: BinaryIO, what: str, most_bytes: int, too_long: str) -> str:
    if len(data := file.read(most_bytes + 1)) > most_bytes:
        raise Failure(f"{too_long} Use --attach FILE.")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise Failure(f"The {what} is not UTF-8 text (at byte {error.start}).") from None
