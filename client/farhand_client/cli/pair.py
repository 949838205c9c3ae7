"""`farhand pair`: pair this device with a machine that is serving."""

import argparse
import contextlib
import os
from collections.abc import Iterator

from farhand_client.cli.output import ask, can_ask, report
from farhand_client.errors import Failure
from farhand_client.link.local import this_machine
from farhand_client.link.machines import Machines, PairedMachine
from farhand_proto.home import Home
from farhand_relay.address import Relay, parse_url
from farhand_relay.errors import RelayError
from farhand_relay.names import fingerprint_of, parse_code, parse_name


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand pair otter-lamp-42 --relay wss://relay.example.com"
    parser.add_argument(
        "name", nargs="+", help='the machine\'s name, as "farhand serve" printed it'
    )
    parser.add_argument("--code", nargs="+", help="its six digits; asked for if left out")
    parser.add_argument(
        "--device-name", metavar="NAME", default="", help="what it calls this device"
    )
    parser.add_argument("--relay", metavar="URL", help="the relay (default: FARHAND_RELAY)")
    parser.add_argument("--fingerprint", default="", help="where two machines have one name")
    parser.add_argument("--json", action="store_true", help="print one JSON value")


def run(args: argparse.Namespace) -> int:
    with sentences():
        name = parse_name(" ".join(args.name))
        code = " ".join(args.code or ())
        home = Home.from_environment()
        paired = pair(home, name, args.relay, code, args.device_name, args.fingerprint)
    fingerprint = fingerprint_of(paired.machine_certificate.encode())
    report(
        args,
        {"name": name, "device": paired.device, "relay": paired.relay, "fingerprint": fingerprint},
        f'Paired with {name} as {paired.device}. "farhand --at {name}" opens a chat there.',
    )
    return 0


@contextlib.contextmanager
def sentences() -> Iterator[None]:
    try:
        yield
    except RelayError as error:
        raise Failure(str(error)) from None


def pair(
    home: Home,
    name: str,
    relay: str | None,
    code: str = "",
    device_name: str = "",
    fingerprint: str = "",
) -> PairedMachine:
    from farhand_client.link import carrier
    from farhand_relay import pairing
    from farhand_relay.identity import Identity

    machines = Machines(home)
    before = machines.paired(name)
    url = relay or os.environ.get("FARHAND_RELAY") or (before and before.relay)
    if not url:
        raise Failure(
            f"No relay is set. Give --relay URL or set FARHAND_RELAY, to the one that "
            f'"farhand serve" printed on {name}.'
        )
    url = parse_url(url)
    kept_token = before.token if before and before.relay == url else ""
    token = os.environ.get("FARHAND_RELAY_TOKEN", "").strip() or kept_token
    if not code and not can_ask():
        raise Failure(f'Give --code, with the six digits that "farhand serve" printed on {name}.')
    code = parse_code(code or ask(f'Pairing code ("farhand serve" on {name} prints one):'))
    home.make(home.client)  # Fail now, not once the code is used up.
    identity = Identity.generate()
    done = carrier.run(
        pairing.pair(
            Relay(url, token), name, code, identity, device_name or this_machine(), fingerprint
        )
    )
    paired = PairedMachine(
        name=name,
        relay=url,
        token=token,
        machine_certificate=done.machine_certificate.decode(),
        device=done.device_name,
        certificate=identity.certificate.decode(),
        key=identity.key.decode(),
    )
    machines.remember(paired)
    return paired
