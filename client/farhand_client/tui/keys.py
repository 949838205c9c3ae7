"""The keys. Those for editing are prompt-toolkit's own, as in Emacs."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from prompt_toolkit.filters import Condition
from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.key_binding import KeyPressEvent
from prompt_toolkit.keys import Keys

from farhand_client.errors import Failure
from farhand_client.tui import commands
from farhand_client.tui.screen import Screen

if TYPE_CHECKING:
    from farhand_client.tui.parts import Parts

# Shift+enter as xterm and as kitty report it.
_SHIFT_ENTER = ("\x1b[27;2;13~", "\x1b[13;2u")


class Key(NamedTuple):
    # In prompt-toolkit's names. A space joins the keys of one sequence.
    presses: tuple[str, ...]
    # Its row in the help, if it has one.
    label: str
    summary: str
    run: Callable[["Parts", KeyPressEvent], object]
    when: Callable[["Parts"], object] = lambda parts: True


def _enter(parts: "Parts", event: KeyPressEvent) -> None:
    if parts.card.enter() or not parts.box.text.strip():
        return
    if typed := commands.parse(parts.box.text):
        typed[0].run(parts, typed[1])
        parts.box.take()
    else:
        parts.outgoing.send_draft()


def _paste(parts: "Parts", event: KeyPressEvent) -> None:
    text = event.data.replace("\r\n", "\n").replace("\r", "\n")
    parts.box.buffer.insert_text(text)
    parts.card.pasted()
    if not commands.is_command(parts.box.text):
        parts.files.pasted(text)


def _busy(parts: "Parts") -> bool:
    return parts.view.shown.replica.running or bool(parts.outgoing.here())


def _escape(parts: "Parts", event: KeyPressEvent) -> None:
    if parts.box.buffer.complete_state:
        parts.box.buffer.cancel_completion()
    elif _busy(parts):
        parts.view.interrupt()


def _control_c(parts: "Parts", event: KeyPressEvent) -> None:
    if event.is_repeat:
        parts.quit()
        return
    if _busy(parts):
        parts.view.interrupt()
    else:
        parts.box.take()
    parts.screen.hint = "Press ctrl+c again to quit."


def _choosing(parts: "Parts") -> bool:
    return parts.card.is_open and not parts.box.text.startswith("/")


def _choosing_by_arrow(parts: "Parts") -> bool:
    return parts.card.is_open and not parts.box.text


KEYS = (
    Key(("enter",), "enter", "Send the message; during a turn, steer it", _enter),
    Key(
        ("escape enter", "c-j"),
        "alt+enter, ctrl+j",
        "Add a line; shift+enter too, where the terminal reports it",
        lambda parts, _: parts.box.buffer.insert_text("\n"),
    ),
    Key(("escape",), "esc", "Interrupt the turn", _escape),
    Key(
        ("tab",),
        "tab",
        "Complete a command, or choose an answer on a card",
        lambda parts, _: parts.card.pick(1),
        _choosing,
    ),
    Key(("s-tab",), "", "", lambda parts, _: parts.card.pick(-1), _choosing),
    Key(("right",), "", "", lambda parts, _: parts.card.pick(1), _choosing_by_arrow),
    Key(("left",), "", "", lambda parts, _: parts.card.pick(-1), _choosing_by_arrow),
    Key(("up",), "up, down", "Go through earlier messages", lambda p, _: p.box.buffer.auto_up()),
    Key(
        ("c-x",),
        "ctrl+x",
        "Remove the last attached file",
        lambda parts, _: parts.files.remove_last(),
        lambda parts: parts.files.chosen,
    ),
    Key(
        ("c-c", "<sigint>"),
        "ctrl+c",
        "Interrupt the turn, or clear the draft; twice, quit",
        _control_c,
    ),
    Key(
        ("c-d",),
        "ctrl+d",
        "Quit from an empty box; a running turn goes on",
        lambda parts, _: parts.quit(),
        lambda parts: not parts.box.text,
    ),
    Key(("c-z",), "", "", lambda _, event: event.app.suspend_to_background()),
    Key(("<bracketed-paste>",), "", "", _paste),
)


def bind(screen: Screen, parts: Callable[[], "Parts"]) -> None:
    """`parts` is called only when one of these keys is pressed, so typing never waits for it."""
    ANSI_SEQUENCES.update(dict.fromkeys(_SHIFT_ENTER, Keys.ControlJ))
    # Alt and a key arrive together. An escape that came alone need not wait for a second key.
    alone = Condition(lambda: not screen.app.key_processor.input_queue)

    def add(key: Key) -> None:
        def handle(event: KeyPressEvent) -> None:
            try:
                key.run(parts(), event)
            except Failure as failure:
                screen.complain(failure)

        applies = Condition(lambda: bool(key.when(parts())))
        for presses in key.presses:
            eager = alone if presses == "escape" else True
            screen.keys.add(*presses.split(), filter=applies, eager=eager)(handle)

    for key in KEYS:
        add(key)
