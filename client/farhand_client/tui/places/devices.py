"""The devices place: who is paired, and renaming, limiting and revoking them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from farhand_client.plain import one_line
from farhand_client.tui.lines import BAD, BLANK, DIM, GOOD, Line, prose
from farhand_client.tui.places.dialogs import Ask, Confirm, Dialog, Pick
from farhand_client.tui.places.links import Links
from farhand_client.tui.places.live import Loaded, touches
from farhand_client.tui.places.page import Field, Key, Page
from farhand_client.tui.places.pairing import ROLES, begin_pairing, role_named
from farhand_client.tui.places.rows import INDENT, Cell, age, columns, heading
from farhand_client.tui.places.scrolling import Choices
from farhand_client.tui.places.tour import Scene
from farhand_client.words import count, enum_word, span
from farhand_proto import devices_pb2 as pb
from farhand_proto.engine_pb2 import StatusRequest
from farhand_proto.events_pb2 import Event
from farhand_proto.roles_pb2 import ROLE_CONTROL, ROLE_OWNER, Role
from farhand_proto.wire import new_id, now

_LOG_ROWS = 5


class _Known(NamedTuple):
    role: int
    listed: pb.DevicesReply
    log: Sequence[Event]


class Devices(Page):
    def __init__(self, scene: Scene) -> None:
        self._scene, self._stage, self._link = scene, scene.stage, scene.here.link
        self._choices = Choices[pb.Device](lambda device: device.fingerprint)
        self._known = Loaded(
            self._stage, self._load, lambda known: self._choices.set(known.listed.devices)
        )

    def news(self, events: Sequence[Event] | None) -> None:
        if touches(events, "device_activity", "devices"):
            self._known.refresh()

    def keys(self) -> list[Key]:
        known, keys = self._known.value, self._choices.keys()
        if known and known.role >= ROLE_CONTROL:
            keys.append(Key(("l",), self._open_links, "l", "team links"))
        if known is None or known.role < ROLE_OWNER:
            return keys
        pair = partial(begin_pairing, self._stage, known.listed)
        keys.append(Key(("p",), pair, "p", "pair a device", deliberate=True))
        if device := self._choices.chosen:
            keys += [
                Key(("n",), partial(self._rename, device), "n", "rename"),
                Key(("r",), partial(self._set_role, device), "r", "role"),
                Key(("x",), partial(self._revoke, device), "x", "revoke"),
            ]
        if known.listed.name:
            keys.append(Key(("s",), self._stop, "s", "stop serving"))
        return keys

    def rows(self, width: int, height: int) -> list[Line]:
        known = self._known.value
        if known is None or self._known.failure:
            return self._known.instead(width)
        head: list[Line] = []
        if known.role < ROLE_OWNER:
            may = "manage" if known.role >= ROLE_CONTROL else "see or manage"
            sentence = (
                f"This device has the role {enum_word(Role, known.role)}, so it may not {may} "
                f"devices. Do that on {self._link.machine} itself, or over ssh."
            )
            head = [*prose(sentence, "", width), BLANK]
        if known.role < ROLE_CONTROL:
            return head
        head += [*_serving(known.listed, width), BLANK]
        log = [
            (
                *INDENT,
                *columns(
                    width - 2, Cell(e.device_activity.text, 0, DIM), Cell(age(e.time), -4, DIM)
                ),
            )
            for e in reversed(known.log)
        ]
        foot = [BLANK, heading("Lately"), *log] if log and height - len(head) > 10 else []
        rows = self._choices.rows(height - len(head) - len(foot), lambda d: [_row(d, width - 2)])
        return [*head, *(rows or prose("No device is paired.", DIM, width, INDENT)), *foot]

    def _load(self) -> _Known:
        role = self._link.call(lambda api: api.engine.Status(StatusRequest())).role
        if role < ROLE_CONTROL:
            return _Known(role, pb.DevicesReply(), [])
        listed = self._link.call(lambda api: api.devices.List(pb.DevicesRequest()))
        log = self._link.call(lambda api: api.devices.Log(pb.DeviceLogRequest(limit=_LOG_ROWS)))
        return _Known(role, listed, log.events)

    def _open_links(self) -> None:
        self._scene.open(Links(self._scene))

    def _change(self, dialog: Dialog, request: pb.ChangeDeviceRequest) -> None:
        request.command_id = new_id()
        self._stage.do("Saving…", lambda api: api.devices.Change(request), lambda _: dialog.close())

    def _rename(self, device: pb.Device) -> None:
        def rename(dialog: Dialog, name: str) -> None:
            if name:
                self._change(dialog, pb.ChangeDeviceRequest(name=device.name, new_name=name))

        self._stage.open(Ask(self._stage, "Its new name", "", Field(device.name), rename))

    def _set_role(self, device: pb.Device) -> None:
        def change(dialog: Dialog, role: str) -> None:
            self._change(dialog, pb.ChangeDeviceRequest(name=device.name, role=role_named(role)))

        question = f"What may {one_line(device.name)} do?"
        self._stage.open(Pick(self._stage, question, ROLES, change, enum_word(Role, device.role)))

    def _revoke(self, device: pb.Device) -> None:
        request = pb.RevokeRequest(command_id=new_id(), name=device.name)

        def revoke(dialog: Dialog) -> None:
            self._stage.do(
                "Revoking…",
                lambda api: api.devices.Revoke(request),
                lambda reply: dialog.finish(_revoked(reply)),
            )

        about = "It is shut out for good, and its turns stop. What it has done is not undone."
        self._stage.open(Confirm(self._stage, f"Revoke {one_line(device.name)}?", about, revoke))

    def _stop(self) -> None:
        request = pb.StopServingRequest(command_id=new_id())

        def stop(dialog: Dialog) -> None:
            self._stage.do(
                "Leaving the relay…",
                lambda api: api.devices.StopServing(request),
                lambda _: dialog.close(),
            )

        about = "Devices stay paired, but cannot reach this machine until it serves again."
        self._stage.open(Confirm(self._stage, "Leave the relay?", about, stop))


def _serving(listed: pb.DevicesReply, width: int) -> list[Line]:
    if not listed.name:
        return prose("Not serving, so no device can reach this machine.", DIM, width)
    rows = prose(f"Serving as {listed.name} through {listed.relay}", DIM, width)
    return rows + (prose(listed.problem, BAD, width) if listed.problem else [])


def _row(device: pb.Device, width: int) -> Line:
    left = (device.expires - now()) / 1000
    ends = "" if not device.expires else f"ends in {span(left)}" if left > 0 else "expired"
    seen = f"seen {age(device.last_seen)} ago".replace("now ago", "just now")
    seen = seen if device.last_seen else "never seen"
    return columns(
        width,
        Cell(device.name),
        Cell(enum_word(Role, device.role), 7),
        Cell("connected", 13, GOOD) if device.connected else Cell(seen, 13, DIM),
        Cell(ends, 12, DIM),
        Cell(device.fingerprint[:16], 16, DIM),
    )


def _revoked(reply: pb.RevokeReply) -> str:
    sentence = f"Revoked {', '.join(reply.revoked)}."
    sentence += "".join(f' Paused "{row.title}".' for row in reply.paused)
    if reply.orders:
        sentence += f" Dropped {count(len(reply.orders), 'standing order')}."
    return sentence + (f" Dropped {count(len(reply.rules), 'rule')}." if reply.rules else "")


make = Devices
