"""Which engine a command is pointed at, and where on its machine."""

import argparse
import importlib
import os
import re
from typing import TYPE_CHECKING, NamedTuple

from farhand_client.cli.output import can_ask, confirm, say
from farhand_client.errors import Failure
from farhand_client.link.local import LocalRoad
from farhand_client.link.road import Endpoint, Road
from farhand_proto.home import Home
from farhand_proto.lean import import_for_calls

if TYPE_CHECKING:
    from farhand_client.link.link import Link
    from farhand_proto.conversations_pb2 import Place


_HEADLESS_PATIENCE = 300


class Target(NamedTuple):
    home: Home
    road: Road
    # Where the person is, on the engine's machine. "" leaves it to the engine; None is deleted.
    whereabouts: str | None
    # The first connection of a remote road. It is made before anything else, as it may prompt.
    dialled: Endpoint | None = None

    @property
    def directory(self) -> str:
        if self.whereabouts is None:
            raise Failure("The current directory no longer exists. Change to one that does.")
        return self.whereabouts

    def place(self, workspace: str | None) -> "Place":
        """The place that --workspace names, or else the one that the person is in."""
        from farhand_proto.conversations_pb2 import Place

        return (
            Place(workspace=self.path(workspace)) if workspace else Place(directory=self.directory)
        )

    def link(self, patience: float | None = _HEADLESS_PATIENCE) -> "Link":
        """A link for a command that has no screen: it reports cuts on stderr."""
        import_for_calls()
        from farhand_client.link.link import Link

        def report(cause: str) -> None:
            say(f"{cause} Reconnecting…" if cause else "Reconnected.")

        return Link(self.road, patience=patience, on_trouble=report, dialled=self.dialled)

    def path(self, typed: str | None) -> str:
        """A path from the command line, as the engine should get it."""
        if typed and isinstance(self.road, LocalRoad):
            path = os.path.expanduser(typed)
            return os.path.normpath(path if os.path.isabs(path) else f"{self.directory}/{path}")
        return typed or ""


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("on another machine")
    group.add_argument("--host", metavar="[USER@]HOST[:PATH]", help="reach its engine over ssh")
    group.add_argument("--at", metavar="NAME[:PATH]", help="reach its engine through a relay")
    group.add_argument("--remote-command", metavar="CMD", help="with --host: the far `farhand`")
    group.add_argument("--relay", metavar="URL", help="the relay (default: FARHAND_RELAY)")
    parser.add_argument("--json", action="store_true", help="print one JSON value")


def check_options(args: argparse.Namespace) -> None:
    if args.host is not None and args.at is not None:
        raise Failure("Give --host or --at, not both.")
    if args.remote_command and args.host is None:
        raise Failure("--remote-command needs --host.")


def resolve(
    args: argparse.Namespace,
    *,
    may_pair: bool = False,
    start: bool = True,
    meanwhile: str = "farhand_client.link.link",
) -> Target:
    """Dial a remote road. Without `start`, an engine that is not running raises Stopped.

    The module `meanwhile` is imported while the dial waits for the network.
    """
    home = Home.from_environment()
    check_options(args)
    if args.host is not None:
        return _over_ssh(home, *_split(args.host), args.remote_command or "", start, meanwhile)
    if args.at is not None:
        return _through_relay(home, *_split(args.at), args.relay, may_pair, meanwhile)
    if not start:
        road = LocalRoad(home, start=False)
        return Target(home, road, "", road.dial(first=True))
    try:
        return Target(home, LocalRoad(home), os.getcwd())
    except FileNotFoundError:
        return Target(home, LocalRoad(home), None)


def command_line(args: argparse.Namespace, *words: str) -> str:
    """A command to suggest, pointed at the same machine as this one was."""
    import shlex

    given = {"--host": args.host, "--at": args.at, "--remote-command": args.remote_command}
    where = (word for option, value in given.items() if value for word in (option, value))
    return shlex.join(["farhand", *words, *where])


def _split(address: str) -> tuple[str, str]:
    """HOST[:PATH]. As with scp, an IPv6 address stands in brackets."""
    if bracketed := re.fullmatch(r"([^@:]+@)?\[([^\]]+)\](?::(.*))?", address, re.DOTALL):
        return (bracketed[1] or "") + bracketed[2], bracketed[3] or ""
    name, _, path = address.partition(":")
    if not name:
        raise Failure(f'"{address}" names no machine.')
    return name, path


def _dial(road: Road, meanwhile: str) -> Endpoint:
    import threading

    importing = threading.Thread(target=importlib.import_module, args=[meanwhile], daemon=True)
    importing.start()
    dialled = road.dial(first=True)
    # Two threads in one package's circular imports can each be handed a half-made module.
    importing.join()
    return dialled


def _over_ssh(
    home: Home, host: str, path: str, remote_command: str, start: bool, meanwhile: str
) -> Target:
    from farhand_client.link.machines import Machines, SshMachine
    from farhand_client.link.ssh import SshRoad

    road = SshRoad(
        host, remote_command, confirm=confirm if can_ask() else None, say=say, revive=start
    )
    dialled = _dial(road, meanwhile)
    Machines(home).remember(SshMachine(host, remote_command))
    return Target(home, road, path, dialled)


def _through_relay(
    home: Home, typed: str, path: str, relay: str | None, may_pair: bool, meanwhile: str
) -> Target:
    from farhand_client.cli.pair import pair, sentences
    from farhand_client.link.machines import Machines
    from farhand_client.link.relay import RelayRoad
    from farhand_relay.address import parse_url
    from farhand_relay.names import parse_name

    with sentences():
        name = parse_name(typed)
        paired = Machines(home).paired(name)
        if paired is None and may_pair and can_ask():
            paired = pair(home, name, relay=relay)
        if paired is None:
            raise Failure(
                f'This device is not paired with {name}. Run "farhand serve" on that machine, '
                f'then "farhand pair {name}" here.'
            )
        if relay and parse_url(relay) != paired.relay:
            paired = paired._replace(relay=parse_url(relay), token="")
        if token := os.environ.get("FARHAND_RELAY_TOKEN"):
            paired = paired._replace(token=token)
    road = RelayRoad(paired)
    dialled = _dial(road, meanwhile)
    if relay:
        Machines(home).remember(paired)
    return Target(home, road, path, dialled)
