"""What prompt-toolkit must be taught of a terminal's input: modified keys, and long pastes."""

import sys

from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.input.vt100 import Vt100Input
from prompt_toolkit.input.vt100_parser import Vt100Parser
from prompt_toolkit.keys import Keys

# prompt-toolkit has no names for these, so they borrow those of keys that no keyboard has.
CTRL_COMMA, CTRL_PERIOD, SHIFT_SPACE = Keys.ControlF24, Keys.ControlF23, Keys.ControlF22
CTRL_ENTER = Keys.ControlF20

# How long a lone escape waits to become the beginning of another key.
ESCAPE_SECONDS = 0.03

_SHIFT, _ALT, _CTRL = 1, 2, 4
_TAB, _ENTER, _ESCAPE, _BACKSPACE = 9, 13, 27, 127
_MEANINGS: dict[tuple[int, int], Keys | tuple[Keys, ...]] = {
    (_ENTER, _SHIFT): Keys.ControlJ,
    (_ENTER, _ALT): Keys.ControlJ,
    (_ENTER, _CTRL): CTRL_ENTER,
    (_TAB, _SHIFT): Keys.BackTab,
    (_BACKSPACE, _SHIFT): Keys.ControlH,
    (_BACKSPACE, _ALT): (Keys.Escape, Keys.ControlH),
    (_BACKSPACE, _CTRL): (Keys.Escape, Keys.ControlH),
    (ord(" "), _SHIFT): SHIFT_SPACE,
    (ord(","), _CTRL): CTRL_COMMA,
    (ord("."), _CTRL): CTRL_PERIOD,
    (ord("-"), _CTRL): Keys.ControlUnderscore,
    (ord("_"), _CTRL | _SHIFT): Keys.ControlUnderscore,
}
_PASTE_END = "\x1b[201~"


class Parser(Vt100Parser):
    """Hands a paste on only once it has ended. Its base would search all of it at every read."""

    def reset(self, request: bool = False) -> None:
        super().reset(request)
        self._held: list[str] = []

    def feed(self, data: str) -> None:
        if self._in_bracketed_paste:
            reach = len(_PASTE_END)
            before = self._paste_buffer[-reach:] + "".join(self._held[-reach:])
            self._held += [data] if data else []
            if _PASTE_END not in before + data:
                return
            data, self._held = "".join(self._held), []
        super().feed(data)


def new_keyboard() -> Vt100Input:
    """Each application has its own, so that none is handed a key that another has half read."""
    keyboard = Vt100Input(sys.stdin)
    keyboard.vt100_parser = Parser(keyboard.vt100_parser.feed_key_callback)
    return keyboard


def learn_modified_keys() -> None:
    """In xterm's form and in kitty's. One without a meaning is ignored, not typed as digits."""
    for code in (_TAB, _ENTER, _ESCAPE, *range(ord(" "), _BACKSPACE + 1)):
        for held in range(1, 8):
            key = _MEANINGS.get((code, held), Keys.Ignore)
            if held == _CTRL and chr(code).islower():
                key = Keys(f"c-{chr(code)}")
            ANSI_SEQUENCES[f"\x1b[27;{held + 1};{code}~"] = key
            ANSI_SEQUENCES[f"\x1b[{code};{held + 1}u"] = key
