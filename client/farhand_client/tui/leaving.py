"""Quitting, with a word on what goes on without this client."""

import time
from collections.abc import Iterator
from concurrent.futures import wait

from farhand_client.tui.connection import Connection
from farhand_client.tui.files import Files
from farhand_client.tui.lines import BLANK, DIM, Line
from farhand_client.tui.outgoing import Outgoing
from farhand_client.tui.screen import Screen, sentences
from farhand_client.tui.view import View
from farhand_client.words import count

# How long a message or an interrupt that is just leaving may hold up the exit.
_GRACE_SECONDS = 2


def leave(
    screen: Screen, connection: Connection, view: View, outgoing: Outgoing, files: Files
) -> None:
    unsent = outgoing.unsent
    shown = view.shown
    interrupting = view.interrupting if view.interrupting and view.interrupting.is_alive() else None
    end = time.monotonic() + _GRACE_SECONDS

    def linger() -> None:
        for pending in unsent:
            pending.kept.wait(end - time.monotonic())
        if not connection.trouble:
            wait([pending.reply for pending in unsent], end - time.monotonic())
            if interrupting:
                interrupting.join(end - time.monotonic())
        screen.post(lambda: screen.show(farewell()))

    def farewell() -> Iterator[Line]:
        yield from shown.transcript.leave(screen.width)
        machine = connection.link.machine
        stopped = interrupting and not interrupting.is_alive()
        just_sent = any(pending.reply.done() for pending in outgoing.here())
        notes = []
        if shown.replica.questions and not stopped:
            notes.append(f"A question is still waiting for an answer on {machine}.")
        elif (shown.replica.running and not stopped) or just_sent:
            notes.append(f"The turn is still running on {machine}.")
        if kept := sum(pending.kept.is_set() for pending in outgoing.unsent):
            notes.append(f"Unsent: {count(kept, 'message')}, to go when you next attach.")
        if early := len(outgoing.unsent) - kept:
            notes.append(f"Unsent: {count(early, 'message')}, which the up key will bring back.")
        notes += [f"Getting {path} was given up." for path in files.downloads]
        if shown.stored:
            notes.append(f"To come back: farhand resume {shown.conversation.id}{connection.option}")
        if notes:
            yield from (BLANK, *sentences("\n".join(notes), DIM, screen.width))
        screen.post(screen.leave)

    screen.spawn(linger)
