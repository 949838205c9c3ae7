"""`farhand bridge`: the far end of the ssh road, which joins its session to the engine."""

import argparse
import asyncio
import math
import os

from farhand_client.errors import Failure, Stopped, Unreachable
from farhand_client.link.local import ensure_engine, this_machine
from farhand_client.link.ssh.descriptors import Descriptors
from farhand_client.link.ssh.greeting import NUDGE, greeting
from farhand_proto.home import Home
from farhand_proto.version import VERSION, is_older
from farhand_relay.stream import Pipe, splice


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("nonce", help="printed in the greeting, to tell it from a shell's output")
    parser.add_argument(
        "terms",
        nargs="*",
        metavar="NAME=VALUE",
        help="dial=first starts even a stopped engine; with least=VERSION an older farhand only "
        "tells its version; a newer client's other terms are ignored",
    )


def run(args: argparse.Namespace) -> int:
    terms = dict(term.partition("=")[::2] for term in args.terms)
    if is_older(VERSION, terms.get("least", "")):
        os.write(1, greeting(args.nonce, {"version": VERSION}))
        return 1
    asyncio.run(_bridge(args.nonce, first=terms.get("dial") == "first"))
    # After an error's greeting too: any other code sends the far shell on to the next farhand.
    return 0


class _Client(Descriptors):
    """Standard input and output, without the nudges that no start-up file took."""

    _begun = False

    async def read(self) -> bytes:
        while (data := await super().read()) and not self._begun:
            if data := data.lstrip(NUDGE):
                self._begun = True
                break
        return data


async def _bridge(nonce: str, *, first: bool) -> None:
    def greet(**fields: str) -> None:
        os.write(1, greeting(nonce, {"version": VERSION, **fields}))

    try:
        engine = await _connect(first)
    except Stopped as failure:
        greet(error=str(failure), wait=str(math.ceil(failure.wait)), stopped="1")
    except Unreachable as failure:
        greet(error=str(failure), wait=str(math.ceil(failure.wait)))
    except Failure as failure:
        greet(error=str(failure))
    else:
        greet(ready="1", agent=os.environ.get("SSH_AUTH_SOCK", ""))
        await splice(_Client(os.dup(0), os.dup(1)), engine)


async def _connect(first: bool) -> Pipe:
    try:
        home = Home.from_environment()
        ensure_engine(home, even_if_stopped=first)
        return Pipe(*await asyncio.open_unix_connection(home.socket))
    except OSError as error:
        raise Unreachable(
            f"The engine on {this_machine()} cannot be reached: {error}.", wait=1
        ) from None
