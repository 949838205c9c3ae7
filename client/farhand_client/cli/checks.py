"""What `doctor` looks at from the client's side: the home, the engine itself, ssh and the relay."""

import argparse
import os
import re
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator

from farhand_client.cli.target import Target, check_options, command_line, resolve
from farhand_client.errors import Failure, Refused, explain
from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_client.link.machines import Machines
from farhand_client.link.road import SILENCE_SECONDS
from farhand_proto.devices_pb2 import DevicesRequest
from farhand_proto.engine_pb2 import StatusRequest
from farhand_proto.home import Home
from farhand_proto.upkeep_pb2 import CheckReply, CheckRequest, Finding
from farhand_proto.version import VERSION, is_older
from farhand_proto.wire import MIB

OK, WARNING, FAULT = Finding.LEVEL_OK, Finding.LEVEL_WARNING, Finding.LEVEL_FAULT

_LEAST_FREE_BYTES = 100 * MIB
_OLDEST_OPENSSH = "7.6"


def findings(args: argparse.Namespace) -> Iterator[Finding]:
    """One at a time, as some take seconds. No fault stops the checks that do not depend on it."""
    check_options(args)
    home = Home.from_environment()
    here = args.host is None and args.at is None
    yield (of_home := _home(home))
    if of_home.level != FAULT:
        yield from _engine(args, home, here)
    if args.at is None:
        yield _ssh()
    if url := args.relay or (here and os.environ.get("FARHAND_RELAY", "").strip()):
        yield _relay(url)
    if here and of_home.level != FAULT:
        yield from _known_machines(home)


def _ok(area: str, text: str) -> Finding:
    return Finding(area=area, level=OK, text=text)


def _told(area: str, level: "Finding.Level.ValueType", sentences: str, fix: str) -> Finding:
    """An error's sentences end with their own fix, where they have one."""
    own = re.search(
        r"(?<=[.?]) (?=(Check|Run|Give|Put|Set|Add|Try|Update|Remove|End|Move) )", sentences
    )
    if own:
        sentences, fix = sentences[: own.start()], sentences[own.end() :]
    return Finding(area=area, level=level, text=sentences, fix=fix)


def _home(home: Home) -> Finding:
    import tempfile

    try:
        for folder in (home.state, home.client):
            tempfile.TemporaryFile(dir=home.make(folder)).close()
    except OSError as error:
        text = f"Farhand cannot write in {home.root}: {error.strerror}."
        fix = "Make it a folder that you own, on a disk with room, or set FARHAND_HOME to one."
        return Finding(area="home", level=FAULT, text=text, fix=fix)
    if (free := shutil.disk_usage(home.root).free) < _LEAST_FREE_BYTES:
        text = f"The disk of {home.root} has {free // MIB} MB left."
        return Finding(area="home", level=WARNING, text=text, fix="Make room on it.")
    return _ok("home", f"{home.root} can be written.")


def _engine(args: argparse.Namespace, home: Home, here: bool) -> Iterator[Finding]:
    try:
        target = resolve(args)
    except Failure as failure:
        road = "ssh" if args.host is not None else "relay"
        fix = 'Run "farhand doctor" on that machine itself.'
        yield _told(road, FAULT, str(failure), fix)
        return
    link = target.link(patience=0)
    link.quiet()
    try:
        status = link.call(lambda api: api.engine.Status(StatusRequest()))
    except (Failure, OSError) as failure:
        yield _told("engine", FAULT, explain(failure), _engine_fix(failure, home, here))
        if here and not shutil.which("git"):
            fix = "Install it with your system's package manager."
            yield Finding(area="git", level=FAULT, text="There is no git on PATH.", fix=fix)
        return
    text = f"Farhand {status.version} runs on {link.machine}, with pid {status.pid}."
    if is_older(status.version, VERSION):
        restart = command_line(args, "engine", "restart")
        fix = f'Install {VERSION} there if it has not got it, then run "{restart}".'
        text += f" This client is {VERSION}."
        yield Finding(area="engine", level=WARNING, text=text, fix=fix)
    elif status.version != VERSION:
        yield _other_version("engine", link.machine, status.version)
    else:
        yield _ok("engine", text)
    try:
        yield from _its_own(target, link)
    except Refused as refusal:
        yield _told("engine", WARNING, str(refusal), 'Run "farhand doctor" on that machine itself.')
    except Failure as failure:
        yield _told("engine", FAULT, str(failure), f'See "{command_line(args, "logs")}".')


def _engine_fix(failure: Exception, home: Home, here: bool) -> str:
    if not here:
        return 'Run "farhand doctor" on that machine itself.'
    if "not answering" in str(failure):
        return f'Run "kill -9 {_listener(home)}". The next command starts another engine.'
    if "--restore" in str(failure):
        return (
            f"Restore {home.store} from a backup. Or move store.db* out of that folder, "
            "to begin with no conversations, keys or devices."
        )
    if re.search("ImportError|ModuleNotFoundError", str(failure)):
        return "Install Farhand again."
    return f"Mend what that names, and run doctor again. The engine's log is {home.log}."


def _listener(home: Home) -> int:
    """The process id behind the socket, which the kernel knows even if that process is frozen."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(SILENCE_SECONDS)
        probe.connect(str(home.socket))
        if sys.platform == "darwin":
            return probe.getsockopt(0, 2)  # SOL_LOCAL, LOCAL_PEERPID
        return probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)  # Its first field.


def _its_own(target: Target, link: Link) -> Iterator[Finding]:
    def check(api: Api) -> CheckReply:
        request = CheckRequest(environment=api.environment, directory=target.whereabouts or "")
        return api.upkeep.Check(request)

    yield from link.call(check).findings
    serving = link.call(lambda api: api.devices.List(DevicesRequest()))
    if serving.problem:
        yield _told("relay", FAULT, serving.problem, 'Run "farhand serve --relay URL" again.')
    elif serving.name:
        yield _ok("relay", f"Serving as {serving.name} through {serving.relay}.")
    elif serving.devices:
        text = f"{link.machine} is not serving, so its paired devices cannot reach it."
        yield Finding(area="relay", level=WARNING, text=text, fix='Run "farhand serve" there.')
    else:
        yield _ok("relay", f'{link.machine} is not serving. "farhand serve" lets devices reach it.')


def _ssh() -> Finding:
    from farhand_client.link.ssh.system import ssh_program

    if (program := ssh_program()) is None:
        text = "With no ssh program, --host uses a client that follows less of ~/.ssh/config."
        return Finding(area="ssh", level=WARNING, text=text, fix="Install OpenSSH's client.")
    fix = "Install OpenSSH's client, and check FARHAND_SSH if it is set."
    try:
        done = subprocess.run(
            [*program, "-V"], stdin=subprocess.DEVNULL, capture_output=True, timeout=10
        )
    except subprocess.TimeoutExpired:
        return Finding(area="ssh", level=FAULT, text='"ssh -V" does not end.', fix=fix)
    said = (done.stderr or done.stdout).decode(errors="replace").strip().partition("\n")[0][:200]
    if done.returncode:
        return Finding(area="ssh", level=FAULT, text=f'"ssh -V" failed: {said}', fix=fix)
    if (version := re.search(r"OpenSSH_(\d+\.\d+)", said)) and is_older(
        version[1], _OLDEST_OPENSSH
    ):
        fix = f"Install OpenSSH {_OLDEST_OPENSSH} or later."
        return Finding(area="ssh", level=FAULT, text=f"{said} is too old for --host.", fix=fix)
    return _ok("ssh", f"{said.partition(',')[0]}.")


def _relay(typed: str) -> Finding:
    """Begins to register, as an engine would, and hangs up on hearing the relay's challenge."""
    from farhand_client.link import carrier
    from farhand_relay import outbound
    from farhand_relay.address import Relay, parse_url
    from farhand_relay.errors import RelayError

    async def knock(relay: Relay, name: str = "farhand-doctor-0") -> None:
        async with outbound.exchange(relay, name, 10):
            websocket = await outbound.open_websocket(relay, name, "serve")
            try:
                await outbound.expect(websocket, "challenge", relay, name)
            finally:
                websocket.abort()

    try:
        relay = Relay(parse_url(typed), os.environ.get("FARHAND_RELAY_TOKEN", "").strip())
        carrier.run(knock(relay))
    except RelayError as error:
        return _told("relay", FAULT, str(error), "Check --relay or FARHAND_RELAY.")
    return _ok("relay", f"The relay at {relay.url} answers.")


def _known_machines(home: Home) -> Iterator[Finding]:
    """One that is away is only a warning: it may well be switched off."""
    from farhand_client.cli.machines import survey

    try:
        rows = survey(home)[1:] if Machines(home).all() else []  # The first is this machine.
    except Failure as failure:
        yield _told("machines", FAULT, str(failure), 'See "farhand machines".')
        return
    for row in rows:
        if row["error"]:
            forget = f'If it is gone for good, run "farhand machines forget {row["name"]}".'
            yield _told(row["road"], WARNING, row["error"], forget)
        elif row["version"] != VERSION:
            yield _other_version(row["road"], row["name"], row["version"])
        else:
            yield _ok(row["road"], f"{row['name']} answers in {row['round_trip_ms']:.0f} ms.")


def _other_version(area: str, machine: str, version: str) -> Finding:
    text = f"{machine} runs Farhand {version}, and this client is {VERSION}."
    fix = f"Install {version} here."
    if is_older(version, VERSION):
        fix = f'Install {VERSION} there, then run "farhand engine restart" on it.'
    return Finding(area=area, level=WARNING, text=text, fix=fix)
