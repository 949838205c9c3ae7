"""Builds the parts with which devices pair, reach the engine and are revoked."""

from dataclasses import dataclass

from farhand_server.conversations.shutout import Shutout
from farhand_server.conversations.supplies import Supplies
from farhand_server.devices.activity import Activity
from farhand_server.devices.changes import DeviceChanges
from farhand_server.devices.codes import Codes
from farhand_server.devices.listeners import Listeners, ServerFactory
from farhand_server.devices.registry import Registry
from farhand_server.devices.serving import Serving


@dataclass(frozen=True)
class Devices:
    registry: Registry
    activity: Activity
    listeners: Listeners
    serving: Serving
    changes: DeviceChanges


def build_devices(
    supplies: Supplies, shutout: Shutout, activity: Activity, make_server: ServerFactory
) -> Devices:
    store = shutout.store
    registry = Registry(store)
    codes = Codes(store, registry, activity)
    listeners = Listeners(store, registry, activity, supplies.home.sockets, make_server)
    serving = Serving(store, registry, codes, listeners, activity)
    rules, orders, servers = supplies.rules, supplies.orders, supplies.servers
    changes = DeviceChanges(registry, codes, listeners, activity, shutout, rules, orders, servers)
    return Devices(registry, activity, listeners, serving, changes)
