"""The other machines that this client knows: one private file for each."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from farhand_client.errors import Failure
from farhand_client.link.private import write_private
from farhand_proto.home import Home

if TYPE_CHECKING:
    from farhand_proto.devices_pb2 import ServeReply


class SshMachine(NamedTuple):
    name: str  # [user@]host, as given to --host
    remote_command: str


class PairedMachine(NamedTuple):
    name: str
    relay: str
    token: str
    machine_certificate: str
    # This device's name there, and its identity, which is made for this one pairing.
    device: str
    certificate: str
    key: str


Machine = SshMachine | PairedMachine

_KINDS: dict[str, type[Machine]] = {".ssh": SshMachine, ".paired": PairedMachine}


def pair_words(served: "ServeReply") -> list[str]:
    """The command that makes a serving machine known to another client."""
    return ["farhand", "pair", served.name, "--code", served.code, "--relay", served.relay]


class Machines:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._folder = home.client / "machines"

    def all(self) -> list[Machine]:
        paths = sorted(self._folder.glob("*"))
        return [self._read(path) for path in paths if path.suffix in _KINDS]

    def paired(self, name: str) -> PairedMachine | None:
        path = self._path(name, PairedMachine)
        found = self._read(path) if path.exists() else None
        return found if isinstance(found, PairedMachine) else None

    def remember(self, machine: Machine) -> None:
        self._home.make(self._folder)
        path = self._path(machine.name, type(machine))
        data = json.dumps(machine._asdict(), indent=2).encode()
        if not path.exists() or path.read_bytes() != data:
            write_private(path, data)

    def forget(self, machine: Machine) -> None:
        self._path(machine.name, type(machine)).unlink()

    def _path(self, name: str, kind: type[Machine]) -> Path:
        suffix = next(suffix for suffix, each in _KINDS.items() if each is kind)
        return self._folder / (quote(name, safe="@") + suffix)

    def _read(self, path: Path) -> Machine:
        try:
            return _KINDS[path.suffix](**json.loads(path.read_bytes()))
        except (ValueError, TypeError):
            raise Failure(f"{path} is damaged. Remove it, then add that machine again.") from None
