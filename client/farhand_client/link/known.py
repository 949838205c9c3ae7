"""The roads to all the machines that this client knows."""

from farhand_client.link.local import LocalRoad
from farhand_client.link.machines import Machine, Machines, PairedMachine
from farhand_client.link.road import Road
from farhand_proto.home import Home


def known_roads(home: Home) -> list[Road]:
    """This machine's comes first, and starts no engine. None of them offers an install."""
    return [LocalRoad(home, start=False), *map(_road, Machines(home).all())]


def _road(machine: Machine) -> Road:
    if isinstance(machine, PairedMachine):
        from farhand_client.link.relay import RelayRoad

        return RelayRoad(machine)
    from farhand_client.link.ssh import SshRoad

    return SshRoad(machine.name, machine.remote_command, confirm=None, say=lambda remark: None)
