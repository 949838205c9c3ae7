"""The choices that belong to this client, whichever machine it is attached to."""

from typing import Any

from prompt_toolkit.enums import EditingMode

from farhand_client.errors import Failure
from farhand_client.link.private import write_private
from farhand_client.tui.commands import KEY_STYLES, NOTICES
from farhand_client.tui.screen import Screen
from farhand_proto.home import Home

_CHOICES = {"keys": KEY_STYLES, "notify": NOTICES}
_LONG_TURN = "long_turn_seconds"


class Preferences:
    def __init__(self, home: Home, screen: Screen) -> None:
        self._home = home
        self._screen = screen
        self._path = home.client / "chat.toml"
        self.chosen = {name: choices[0] for name, choices in _CHOICES.items()}
        self.long_turn_seconds = 20.0
        if self._path.exists():
            screen.attempt(self._load)

    def choose(self, name: str, value: str) -> None:
        import tomlkit

        self._take(name, value)
        document = tomlkit.parse(self._read()[0] if self._path.exists() else "")
        document[name] = self.chosen[name]
        self._home.make(self._home.client)
        write_private(self._path, tomlkit.dumps(document).encode())

    def _read(self) -> tuple[str, dict[str, Any]]:
        import tomllib

        try:
            text = self._path.read_text(encoding="utf-8-sig")
            return text, tomllib.loads(text)
        except ValueError as error:
            raise Failure(f"{self._path} is not TOML: {error}.") from None

    def _load(self) -> None:
        for name, value in self._read()[1].items():
            try:
                self._take(name, value)
            except Failure as mistake:
                self._screen.complain(f"{self._path}: {mistake}")

    def _take(self, name: str, value: object) -> None:
        if name == _LONG_TURN:
            if not isinstance(value, int | float):
                raise Failure(f"{name} takes a number.")
            self.long_turn_seconds = value
        elif name not in _CHOICES:
            raise Failure(f"there is no {name}, only {', '.join(_CHOICES)} and {_LONG_TURN}.")
        elif (word := str(value).lower()) in _CHOICES[name]:
            self.chosen[name] = word
            self._screen.app.editing_mode = EditingMode(self.chosen["keys"].upper())
        else:
            raise Failure(f'{name} takes one of {", ".join(_CHOICES[name])}, not "{value}".')
