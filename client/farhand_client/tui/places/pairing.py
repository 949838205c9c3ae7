"""Pairing a device: its role, a relay if there is none yet, then the code and the wait."""

import os
import shlex
from collections.abc import Sequence
from functools import partial
from typing import Any

from farhand_client.link.api import Api
from farhand_client.link.machines import pair_words
from farhand_client.plain import one_line
from farhand_client.tui.lines import ACCENT, BAD, BLANK, BOLD, DIM, Line, cells, prose
from farhand_client.tui.places.dialogs import Ask, Dialog, Pick
from farhand_client.tui.places.page import Field, Key, Page
from farhand_client.tui.places.rows import heading, unbroken
from farhand_client.tui.places.stage import Stage
from farhand_client.words import clock
from farhand_proto.devices_pb2 import DevicesReply, ServeReply, ServeRequest
from farhand_proto.events_pb2 import DeviceActivity, Event
from farhand_proto.roles_pb2 import Role
from farhand_proto.wire import new_id, now

ROLES = (
    ("watch", "reads conversations"),
    ("approve", "also answers questions"),
    ("control", "all but managing devices: as trusted as a login"),
)


def role_named(word: str) -> "Role.ValueType":
    return Role.Value(f"ROLE_{word.upper()}")


def begin_pairing(stage: Stage[Any], listed: DevicesReply) -> None:
    def serve(role: str, dialog: Dialog, where: str) -> None:
        request = ServeRequest(command_id=new_id(), role=role_named(role))
        request.relay, request.listen = (where, "") if "://" in where else ("", where)
        # The token is the usual relay's, and goes to no other.
        if request.relay and request.relay == os.environ.get("FARHAND_RELAY", "").strip():
            request.token = os.environ.get("FARHAND_RELAY_TOKEN", "").strip()

        def rpc(api: Api) -> ServeReply:
            request.environment.CopyFrom(api.environment)
            return api.devices.Serve(request)

        def served(reply: ServeReply) -> None:
            if dialog in stage.pages:
                dialog.close()
                stage.open(_Code(stage, reply))

        stage.do("Reaching the relay…", rpc, served)

    def picked(dialog: Dialog, role: str) -> None:
        if listed.name:
            serve(role, dialog, "")
            return
        dialog.close()
        about = (
            'A relay\'s URL ("farhand relay" runs one). Or HOST:PORT, for this machine to be its '
            "own relay on a network that your devices share."
        )
        field = Field(os.environ.get("FARHAND_RELAY", ""), "wss://relay.example.com")
        stage.open(Ask(stage, "Where will devices reach it?", about, field, partial(serve, role)))

    stage.open(Pick(stage, "What may the new device do?", ROLES, picked, "control"))


class _Code(Page):
    def __init__(self, stage: Stage[Any], served: ServeReply) -> None:
        self._stage = stage
        self._served = served
        self._words = pair_words(served)
        self._wrong = ""

    def news(self, events: Sequence[Event] | None) -> None:
        for event in events or ():
            activity = event.device_activity
            if event.number <= self._served.position.number:
                continue
            if activity.kind == DeviceActivity.KIND_PAIRED:
                self._stage.close(self)
                self._stage.say(activity.text)
            elif activity.kind == DeviceActivity.KIND_WRONG_CODE:
                self._wrong = activity.text
                if not activity.tries_left:
                    self._stage.close(self)
                    self._stage.complain(activity.text)

    def keys(self) -> list[Key]:
        return [
            Key(("c",), partial(self._stage.copy, shlex.join(self._words)), "c", "copy the line"),
            Key(("escape", "c-c"), partial(self._stage.close, self), "esc", "back"),
        ]

    def rows(self, width: int, height: int) -> list[Line]:
        served = self._served
        if now() >= served.expires:
            return prose("The code has run out. Go back, and pair again for a new one.", BAD, width)
        line = one_line(shlex.join(self._words))
        if cells(line) + 4 > width:
            line = line.replace(" --relay", " \\\n    --relay")
        notes = [f"It works once, until {clock(served.expires)}, even if you leave this page."]
        notes += ["That device needs the relay's FARHAND_RELAY_TOKEN too."] * served.needs_token
        notes += ['"farhand engine install" keeps it reachable after a reboot.'] * (
            not served.supervised
        )
        return [
            (*heading("Pairing code"), ("", "  "), (f"{BOLD} {ACCENT}", served.code)),
            ((DIM, f"for {served.name}, fingerprint {served.fingerprint[:16]}"),),
            BLANK,
            (("", "On the other device, run:"),),
            BLANK,
            *unbroken(f"    {line}", BOLD, width),
            BLANK,
            *prose("\n".join(notes), DIM, width),
            BLANK,
            *prose(self._wrong or "Waiting for the device…", BAD if self._wrong else "", width),
        ]
