"""The keys. Those for editing are prompt-toolkit's own, as in Emacs or vi."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyPressEvent
from prompt_toolkit.key_binding.vi_state import InputMode

from farhand_client.tui import commands
from farhand_client.tui.acting import act
from farhand_client.tui.box import Box
from farhand_client.tui.keyboard import CTRL_COMMA, CTRL_ENTER, CTRL_PERIOD, SHIFT_SPACE
from farhand_client.tui.lines import ACCENT, BLANK, DIM, Line, cells, wrap
from farhand_client.tui.places.visit import PLACES
from farhand_client.tui.screen import Screen

if TYPE_CHECKING:
    from farhand_client.tui.parts import Parts

_Run = Callable[["Parts", KeyPressEvent], object]

_ESC_AGAIN = "Press esc again to rewind."
_PAGE = 10
# For the box and the status line.
_ROWS_BESIDE_THE_KEYS = 6


class Key(NamedTuple):
    # In prompt-toolkit's names. A space joins the keys of one sequence.
    presses: tuple[str, ...]
    # Its cell in the help, if it has one.
    label: str
    summary: str
    run: _Run
    when: Callable[["Parts"], object] = lambda parts: True
    # A key that is otherwise a letter: it counts only when typed alone, after this very draft.
    after: str | None = None


def _does(action: str, words: str = "") -> _Run:
    return lambda parts, _: act(action, parts, words)


def _enter(parts: "Parts", event: KeyPressEvent) -> None:
    box = parts.box
    if parts.suggestions.enter() or parts.card.enter() or not box.text.strip():
        return
    event.app.vi_state.input_mode = InputMode.INSERT
    if commands.is_attempt(box.text) and not commands.named(box.text):
        act("project.send", parts)
        return
    if not (typed := commands.parse(box.text)):
        parts.outgoing.send_draft()
        return
    draft = box.text
    box.take()
    try:
        act(typed[0].action, parts, typed[1])
    except Exception:
        if typed[1]:  # There is something to correct, or to keep.
            box.give_back(draft)
        raise


def _tab(parts: "Parts", event: KeyPressEvent) -> None:
    box = parts.box
    if parts.suggestions.tab() or (box.text.startswith("/") and commands.named(box.text)):
        return
    if parts.card.is_open:
        parts.card.pick(1)
    elif event.key_processor.input_queue:  # A paste that the terminal did not mark as one.
        box.buffer.insert_text("\t")
    elif box.text.strip() and _busy(parts):
        parts.outgoing.send_draft(queue=True)
    elif box.text.strip():
        parts.screen.hint = "No turn is running, so there is none to queue behind. Enter sends."


def _arrow(step: int) -> _Run:
    def run(parts: "Parts", event: KeyPressEvent) -> None:
        if parts.suggestions.is_open:
            parts.suggestions.move(step)
        elif parts.card.is_a_list and not parts.box.text:
            parts.card.pick(step)
        else:
            (parts.box.buffer.auto_up if step < 0 else parts.box.buffer.auto_down)()
            parts.suggestions.dismiss()

    return run


def _paste(parts: "Parts", event: KeyPressEvent) -> None:
    text = event.data.replace("\r\n", "\n").replace("\r", "\n")
    box, was_empty = parts.box, not parts.box.text
    is_argument = box.is_shell or commands.named(box.text)
    box.buffer.insert_text(text if is_argument else box.pastes.fold(text))
    parts.suggestions.dismiss()
    parts.card.pasted(was_empty)
    if not (box.is_shell or commands.named(box.text)):
        parts.files.pasted(text)


def _busy(parts: "Parts") -> bool:
    return parts.view.shown.replica.running or bool(parts.outgoing.here())


def _escape(parts: "Parts", event: KeyPressEvent) -> None:
    screen, buffer = parts.screen, parts.box.buffer
    if screen.had_keys_shown:
        return
    if parts.suggestions.is_open:
        parts.suggestions.dismiss()
    elif screen.vi_is_editing and buffer.text:
        if event.app.vi_state.input_mode != InputMode.NAVIGATION:
            buffer.cursor_position += buffer.document.get_cursor_left_position()
        event.app.vi_state.input_mode = InputMode.NAVIGATION
        buffer.exit_selection()
    elif _busy(parts):
        parts.view.interrupt()
        if parts.view.shown.interrupt_next_turn and parts.connection.trouble:
            screen.hint = "The pending message's turn will be interrupted once it has begun."
    elif screen.last_hint == _ESC_AGAIN:
        act("rewind.choose", parts)
    elif parts.view.shown.stored:
        screen.hint = _ESC_AGAIN


def _control_c(parts: "Parts", event: KeyPressEvent) -> None:
    drafts = parts.drafts
    if event.is_repeat:
        # The first press was the beginning of a quit, then, which a draft outlasts.
        if drafts.last_discarded:
            drafts.bring_back(drafts.last_discarded)
        parts.quit()
        return
    drafts.last_discarded = None
    if parts.box.text:
        parts.box.replace("")
    goes_on = " The turn goes on, unless esc interrupts it." if _busy(parts) else ""
    undo = " /drafts brings the draft back." if drafts.last_discarded else ""
    parts.screen.hint = f"Press ctrl+c again to quit.{goes_on}{undo}"


def _question_mark(parts: "Parts", event: KeyPressEvent) -> None:
    screen = parts.screen
    if screen.had_keys_shown:
        parts.box.buffer.insert_text("?")
    elif len(rows := key_rows(screen.width)) <= screen.height - _ROWS_BESIDE_THE_KEYS:
        screen.keys_shown = key_rows
    else:
        screen.show([BLANK, *rows, BLANK])
        screen.keys_shown = lambda width, free: [((DIM, "  The keys are above."),)]


def _two_spaces(parts: "Parts", event: KeyPressEvent) -> None:
    parts.box.use_up()
    act("going.home", parts)


def _expand(parts: "Parts", event: KeyPressEvent) -> None:
    act("reading.expand_earlier" if event.is_repeat else "reading.expand", parts)


def _on_card(parts: "Parts") -> bool:
    return parts.card.is_open and not parts.box.text


KEYS = (
    Key(("enter",), "enter", "Send, or steer the turn", _enter),
    Key(
        ("escape enter", "c-j"),
        "alt+enter",
        "Add a line (or shift+enter)",
        lambda parts, _: parts.box.buffer.insert_text("\n"),
    ),
    Key(("tab",), "tab", "Queue for after the turn", _tab),
    Key(("escape",), "esc", "Interrupt; twice, rewind", _escape),
    Key(("c-o",), "ctrl+o", "Expand the last call", _expand),
    Key(("c-g",), "ctrl+g", "Background the command", _does("turn.background")),
    Key(("escape q",), "alt+q", "Open the queue", _does("turn.show_queue")),
    Key(
        ("c-r",),
        "ctrl+r",
        "Search what you sent",
        _does("writing.search_history"),
        lambda parts: not parts.screen.vi_is_navigating,
    ),
    Key(("escape e", "c-x c-e"), "alt+e", "Write in $EDITOR", _does("writing.edit")),
    Key(("escape i",), "alt+i", "Improve the draft", _does("writing.improve")),
    Key(
        ("c-x",),
        "ctrl+x",
        "Remove an attached file",
        lambda parts, _: parts.files.chosen.pop(),
        lambda parts: parts.files.chosen,
    ),
    Key(("c-c", "<sigint>"), "ctrl+c", "Clear; twice, quit", _control_c),
    Key(
        ("c-d",),
        "ctrl+d",
        "Quit; the turn goes on",
        lambda parts, _: parts.quit(),
        lambda parts: not parts.box.text,
    ),
    Key(("?",), "", "", _question_mark, after=""),
    Key((" ",), "2 spaces", "Home", _two_spaces, after=" "),
    *(
        Key((" ".join(p.keys),), p.label, p.name.capitalize(), _does("going.visit", p.name))
        for p in PLACES
    ),
    Key((CTRL_PERIOD.value,), "ctrl+.", "Conversations", _does("going.conversations")),
    Key((CTRL_COMMA.value,), "ctrl+,", "Settings", _does("going.settings")),
    Key((CTRL_ENTER.value,), "ctrl+enter", "Standing orders", _does("keeping.standing_key")),
    # The rows of the tasks name these two when they are of use.
    Key(("escape t",), "", "", _does("tasks.task")),
    Key(("escape p",), "", "", _does("tasks.object_to")),
    Key(("up", "c-p"), "", "", _arrow(-1)),
    Key(("down", "c-n"), "", "", _arrow(1)),
    Key(("s-tab",), "", "", lambda p, _: p.card.pick(-1), lambda parts: parts.card.is_open),
    Key(("right",), "", "", lambda parts, _: parts.card.pick(1), _on_card),
    Key(("left",), "", "", lambda parts, _: parts.card.pick(-1), _on_card),
    Key(
        ("backspace", "c-w", "escape backspace"),
        "",
        "",
        lambda parts, _: parts.box.buffer.delete_before_cursor(parts.box.chip_before_cursor()),
        lambda parts: parts.box.chip_before_cursor(),
    ),
    Key((SHIFT_SPACE.value,), "", "", lambda parts, _: parts.box.buffer.insert_text(" ")),
    Key(("c-z",), "", "", lambda _, event: event.app.suspend_to_background()),
    Key(("<bracketed-paste>",), "", "", _paste),
)
_SIGNS = (("/", "Commands"), ("@", "Mention a file"), ("!", "Run a shell command"))

# While a menu is open. All other keys edit its filter.
_MENU_KEYS = (
    Key(("enter", "c-j"), "", "", lambda parts, _: parts.menu.press("enter")),
    Key(("tab",), "", "", lambda parts, _: parts.menu.press("tab")),
    Key(("c-x",), "", "", lambda parts, _: parts.menu.press("c-x")),
    Key(("escape", "c-c", "c-d", "c-g", "<sigint>"), "", "", lambda p, _: p.menu.close()),
    Key(("up", "c-p"), "", "", lambda parts, _: parts.menu.move(-1)),
    Key(("down", "c-n", "c-r"), "", "", lambda parts, _: parts.menu.move(1)),
    Key(("pageup",), "", "", lambda parts, _: parts.menu.move(-_PAGE)),
    Key(("pagedown",), "", "", lambda parts, _: parts.menu.move(_PAGE)),
)


def key_rows(width: int, free: int = 0) -> list[Line]:
    """The keys, in as many columns as fit."""
    table = [(key.label, key.summary) for key in KEYS if key.label]
    at = [label for label, _ in table].index("2 spaces")
    table[at:at] = _SIGNS
    label = max(len(label) for label, _ in table) + 1
    summary = max(cells(summary) for _, summary in table) + 1
    if width <= label + summary:
        margin = (("", " " * (label + 2)),)
        return [
            row
            for key, words in table
            for row in wrap([("", words)], width, ((ACCENT, f"  {key.ljust(label)}"),), margin)
        ]
    rows = -(-len(table) // max(1, (width - 1) // (label + summary)))
    return [
        (
            ("", "  "),
            *(
                span
                for key, words in table[row::rows]
                for span in ((ACCENT, key.ljust(label)), ("", words.ljust(summary)))
            ),
        )
        for row in range(rows)
    ]


def bind(screen: Screen, box: Box, parts: Callable[[], "Parts"]) -> None:
    """`parts` is called only when one of these keys is pressed, so typing never waits for it."""
    # Alt and a key arrive together. An escape that came alone need not wait for a second key.
    alone = Condition(lambda: not screen.app.key_processor.input_queue)

    def add(key: Key, in_menu: bool) -> None:
        def applies() -> bool:
            if screen.is_away or box.lent != in_menu:
                return False
            return (key.after is None or (key.after == box.text and alone())) and bool(
                key.when(parts())
            )

        def handle(event: KeyPressEvent) -> None:
            screen.attempt(lambda: key.run(parts(), event))

        for presses in key.presses:
            eager = alone if presses == "escape" else True
            sequence = presses.split() or [presses]
            screen.keys.add(*sequence, filter=Condition(applies), eager=eager)(handle)

    for key in KEYS:
        add(key, in_menu=False)
    for key in _MENU_KEYS:
        add(key, in_menu=True)
