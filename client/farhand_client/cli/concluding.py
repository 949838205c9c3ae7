"""What `exec`, `run` and `do` share: their end, their stream of events, and Ctrl+C."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING

from farhand_client.cli.outcome import Outcome
from farhand_client.cli.output import print_json, say
from farhand_client.cli.target import command_line
from farhand_client.errors import ShutOut, explain
from farhand_client.plain import plain

if TYPE_CHECKING:
    from farhand_proto.events_pb2 import Delta, Event


def conclude(args: argparse.Namespace, outcome: Outcome, work: Callable[[], None]) -> int:
    """`work` fills the outcome in. However it ends, that is printed, and gives the exit code."""
    try:
        work()
    except BrokenPipeError:
        raise
    except Exception as failure:
        outcome.error = explain(failure)
        if isinstance(failure, ShutOut):
            outcome.stop = "error"
        elif outcome.stop == "incomplete":
            what, *words = outcome.goes_on or ("turn", "resume", outcome.conversation)
            outcome.error += f' The {what} may go on: see "{command_line(args, *words)}".'
    except KeyboardInterrupt:
        outcome.error = "Left by Ctrl+C."
    if args.json or args.stream_json:
        outcome.print_json()
    elif outcome.answer:
        print(plain(outcome.answer).rstrip("\n"), flush=True)
    if outcome.error:
        say(outcome.error)
    return outcome.exit_code


def on_first_ctrl_c(stop: Callable[[], None]) -> None:
    """The first asks the engine to stop, and stays for the end. A second one leaves."""
    import signal

    def handle(*_: object) -> None:
        import threading

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=stop, daemon=True).start()

    signal.signal(signal.SIGINT, handle)


def stream(message: "Event | Delta") -> None:
    from farhand_client.export import event_json

    print_json(event_json(message))
