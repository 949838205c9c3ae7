"""The chat's entry point. The box is drawn first, and all that needs the engine loads behind it."""

import functools
import gc
import importlib
from contextlib import suppress
from typing import TYPE_CHECKING

from farhand_client.tui import keys
from farhand_client.tui.acting import act
from farhand_client.tui.box import Box
from farhand_client.tui.early import EarlyBox
from farhand_client.tui.history import PrivateHistory
from farhand_client.tui.places.visit import Destination
from farhand_client.tui.screen import Onward, Screen
from farhand_client.tui.start import Start
from farhand_proto.lean import import_for_calls

if TYPE_CHECKING:
    from farhand_client.tui.parts import Parts


def run(start: Start, early: EarlyBox) -> tuple[Onward, Destination]:
    """Returns where the person goes next, and the way back here."""
    box = Box(PrivateHistory(start.home))
    box.give_back(start.draft)
    screen = Screen(box)

    @functools.cache
    def parts() -> "Parts":
        from farhand_client.tui.parts import assemble

        made = assemble(start, screen, box)
        first = made.view.shown

        def welcome(_: object) -> None:
            if start.task:
                act("going.visit", made, start.task)
            elif first.needs_provider or first.conversation.scratch:
                act("going.welcome", made)

        first.opened.add_done_callback(lambda opened: screen.post(lambda: welcome(opened)))
        return made

    def load() -> None:
        import_for_calls()
        importlib.import_module("farhand_client.tui.parts")
        # The imports are over. From here, each frame's garbage is collected while it is small.
        gc.freeze()
        gc.set_threshold(5000)
        screen.post(parts)

    keys.bind(screen, box, parts)
    try:
        with suppress(EOFError):  # The terminal has gone.
            screen.run(early.hand_over(), once_drawn=lambda: screen.spawn(load, vital=True))
    finally:
        if parts.cache_info().currsize:
            parts().drafts.save()
    if not screen.onward:
        return None, Destination()
    parts().connection.close()
    parts().outgoing.close()
    shown = parts().view.shown
    conversation = shown.conversation.id if shown.stored else ""
    return screen.onward, Destination(start.road, conversation, shown.project.workspace)
