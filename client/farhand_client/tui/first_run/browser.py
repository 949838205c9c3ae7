"""Signing in with a browser: the code comes back by itself, or the person pastes it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from farhand_client.link.sign_in import SignIn
from farhand_client.tui.lines import ACCENT, BLANK, Line, prose
from farhand_client.tui.places.page import Field, Key, Page
from farhand_client.tui.places.rows import unbroken
from farhand_client.tui.places.stage import Stage
from farhand_proto.providers_pb2 import ConnectRequest, Preset


class BrowserPage(Page):
    field: Field

    def __init__(
        self, stage: Stage[Any], preset: Preset, connect: Callable[[ConnectRequest], object]
    ) -> None:
        self._stage, self._preset, self._connect = stage, preset, connect
        self.field = Field(placeholder="paste the code here", masked=True)
        self._sign_in = SignIn(preset.base_url)
        self._opened = self._sign_in.open_browser(lambda c: stage.post(partial(self._redeem, c)))

    def closed(self) -> None:
        self._sign_in.close()

    def keys(self) -> list[Key]:
        enter = Key(("enter",), lambda: self._redeem(self.field.text), "enter", "go on")
        return [
            *[enter] * bool(self.field.text),
            Key(
                ("c-y",), partial(self._stage.copy, self._sign_in.url), "ctrl+y", "copy the address"
            ),
            Key(("escape", "c-c"), partial(self._stage.close, self), "esc", "back"),
        ]

    def rows(self, width: int, height: int) -> list[Line]:
        title = self._preset.title
        lead = f"Sign in to {title} in the browser that opens. If none does, open"
        lead = lead if self._opened else f"To sign in to {title}, open"
        return [
            *prose(f"{lead} this page on any device:", "", width),
            BLANK,
            *unbroken(self._sign_in.url, ACCENT, width),
            BLANK,
            self.field.row(),
        ]

    def _redeem(self, code: str) -> None:
        if self in self._stage.pages:
            request = ConnectRequest(name=self._preset.name)
            self._sign_in.complete(request, code)
            self._connect(request)
