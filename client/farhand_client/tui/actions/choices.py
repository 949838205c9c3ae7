"""Changing this client's preferences."""

from functools import partial

from farhand_client.tui.menu import Item, Page
from farhand_client.tui.parts import Parts

_KEYS = {"emacs": "as in most shells", "vi": "esc in a draft goes to normal mode"}
_NOTIFY = {
    "both": "the bell and a desktop notice",
    "bell": "the terminal's bell",
    "desktop": "a desktop notice, where the terminal shows them",
    "off": "neither",
}


def keys(parts: Parts, words: str) -> None:
    _choose(parts, "keys", "Editing keys", _KEYS, words)


def notify(parts: Parts, words: str) -> None:
    _choose(parts, "notify", "When the agent needs you, or ends a long turn", _NOTIFY, words)


def _choose(parts: Parts, name: str, title: str, notes: dict[str, str], typed: str) -> None:
    def take(value: str) -> None:
        parts.preferences.choose(name, value)
        parts.screen.say(f"{title}: {parts.preferences.chosen[name]}.")

    if typed:
        take(typed)
    else:
        items = [Item(value, note, partial(take, value)) for value, note in notes.items()]
        parts.menu.show(Page(title, items, at=list(notes).index(parts.preferences.chosen[name])))
