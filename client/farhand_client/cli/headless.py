"""Runs one turn with no screen, for `exec` and `chat --once`."""

import argparse
import sys

from farhand_client.cli.outcome import Outcome
from farhand_client.cli.output import say
from farhand_client.cli.target import command_line, resolve
from farhand_client.cli.turn_options import check_start_options
from farhand_client.errors import Failure, ShutOut, explain
from farhand_client.plain import plain
from farhand_proto.wire import MAX_MESSAGE_BYTES, MIB


def run_headless(args: argparse.Namespace, prompt: str) -> int:
    outcome = Outcome()
    try:
        check_start_options(args)
        prompt = _read_prompt(prompt)
        target = resolve(args, may_pair=True, meanwhile="farhand_client.cli.headless_turn")
        from farhand_client.cli.headless_turn import take_turn

        take_turn(args, prompt, target, outcome)
    except BrokenPipeError:
        raise
    except Exception as failure:
        outcome.error = explain(failure)
        if isinstance(failure, ShutOut):
            outcome.stop = "error"
        elif outcome.stop == "incomplete":
            resume = command_line(args, "resume", outcome.conversation)
            outcome.error += f' The turn may go on: see "{resume}".'
    except KeyboardInterrupt:
        outcome.error = "Left by Ctrl+C."
    if args.json or args.stream_json:
        outcome.print_json()
    elif outcome.answer:
        print(plain(outcome.answer).rstrip("\n"), flush=True)
    if outcome.error:
        say(outcome.error)
    return outcome.exit_code


def _read_prompt(prompt: str) -> str:
    if prompt == "-":
        if sys.stdin.isatty():
            say("Type the prompt, then Ctrl+D on a line of its own.")
        data = sys.stdin.buffer.read(MAX_MESSAGE_BYTES + 1)
        if len(data) > MAX_MESSAGE_BYTES:
            raise Failure(f"A prompt may have {MAX_MESSAGE_BYTES // MIB} MB. Use --attach FILE.")
        try:
            return data.decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError as error:
            raise Failure(f"The prompt is not UTF-8 text (at byte {error.start}).") from None
    # Bytes that the locale has no reading for are most likely UTF-8.
    return prompt.encode(errors="surrogateescape").decode(errors="replace")
