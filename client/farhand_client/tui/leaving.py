"""Quitting, with a word on what goes on without this client."""

import time
from collections.abc import Iterator
from concurrent.futures import wait
from dataclasses import dataclass

from farhand_client.tui.beside import Beside
from farhand_client.tui.connection import Connection
from farhand_client.tui.files import Files
from farhand_client.tui.lines import BLANK, DIM, Line, prose
from farhand_client.tui.outgoing import Outgoing
from farhand_client.tui.screen import Onward, Screen
from farhand_client.tui.view import View
from farhand_client.words import count

# How long a message or an interrupt that is just leaving may hold up the exit.
_GRACE_SECONDS = 2


@dataclass
class Leaving:
    screen: Screen
    connection: Connection
    view: View
    outgoing: Outgoing
    files: Files
    beside: Beside
    _begun: bool = False

    def __call__(self, onward: Onward = None) -> None:
        if self._begun:
            return
        self._begun, self.screen.onward = True, onward
        unsent, stopping = self.outgoing.unsent, self.view.interrupting
        stopping = stopping if stopping and stopping.is_alive() else None
        end = time.monotonic() + _GRACE_SECONDS

        def linger() -> None:
            for pending in unsent:
                pending.kept.wait(end - time.monotonic())
            if not self.connection.trouble:
                wait([pending.reply for pending in unsent], end - time.monotonic())
                if stopping:
                    stopping.join(end - time.monotonic())
            stopped = bool(stopping and not stopping.is_alive())
            self.screen.post(lambda: self.screen.show(self._farewell(stopped)))

        self.screen.spawn(linger)

    def _farewell(self, stopped: bool) -> Iterator[Line]:
        yield from self.view.shown.transcript.leave(self.screen.width)
        if notes := "\n".join(self._notes(stopped)):
            yield from (BLANK, *prose(notes, DIM, self.screen.width))
        self.screen.post(self.screen.leave)

    def _notes(self, stopped: bool) -> Iterator[str]:
        shown, machine = self.view.shown, self.connection.link.machine
        replica, unsent = shown.replica, self.outgoing.unsent
        just_sent = any(pending.reply.done() for pending in self.outgoing.here())
        if replica.questions and not stopped:
            yield f"A question is still waiting for an answer on {machine}."
        elif (replica.running and not stopped) or just_sent:
            yield f"The turn is still running on {machine}."
        if shown.jobs:
            yield f"Still running on {machine}: {count(shown.jobs, 'background job')}."
        if tasks := self.beside.running:
            yield f"Still running on {machine}: {count(tasks, 'task')}."
        if replica.queue:
            yield f"Queued on {machine}: {count(len(replica.queue), 'message')}."
        if kept := sum(pending.kept.is_set() for pending in unsent):
            yield f"Unsent: {count(kept, 'message')}, to go when you next attach."
        if early := len(unsent) - kept:
            yield f"Unsent: {count(early, 'message')}, which the up key will bring back."
        yield from (f"Getting {path} was given up." for path in self.files.downloads)
        if shown.stored and not self.screen.onward:
            yield f"To come back: farhand resume {shown.conversation.id}{self.connection.option}"
