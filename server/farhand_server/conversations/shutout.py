"""Stops what revoked devices have set going: their messages, their turns and their jobs."""

from collections.abc import Callable
from dataclasses import dataclass, field

from farhand_proto.events_pb2 import STOP_INTERRUPTED
from farhand_server.conversations.roster import Roster
from farhand_server.conversations.turns import Turns
from farhand_server.errors import NotFound
from farhand_server.store.events import journals_about
from farhand_server.store.store import Change, Store

_CAUSE = "A device that directed this turn was revoked. Send a message to go on."


@dataclass
class Shutout:
    store: Store
    roster: Roster
    # Each stops something else that devices can set going.
    also: list[Callable[[Change, set[str]], None]] = field(default_factory=list)
    # The same for tasks. Returns their keys.
    stop_tasks: Callable[[Change, set[str]], list[str]] = field(default=lambda *_: [])

    def begin(self, change: Change, fingerprints: set[str]) -> tuple[list[Turns], list[str]]:
        """Stop all that could act now. Returns the conversations and the tasks that it stopped."""
        tasks = self.stop_tasks(change, fingerprints)
        for stop in self.also:
            stop(change, fingerprints)
        stopped = []
        for turns in self.roster.in_a_turn | self.roster.with_jobs:
            _drop_messages(change, turns, fingerprints)
            turn = turns.history.turn
            directed = bool(turn and turn.fingerprints & fingerprints)
            if directed:
                turns.stop(change, STOP_INTERRUPTED, _CAUSE)
            if has_jobs := bool(turns.behind_jobs & fingerprints):
                turns.jobs.abandon()
            if directed or has_jobs:
                stopped.append(turns)
        return stopped, tasks

    async def finish(self, stopped: list[Turns], fingerprints: set[str]) -> None:
        """Wait for those, and clear the queues that wait for a person."""
        for turns in stopped:
            await turns.stopped()
            await turns.jobs.wait_for_abandoned()
        for conversation in journals_about(self.store, fingerprints):
            try:
                turns = await self.roster.get(conversation)
            except NotFound:
                continue
            _drop_messages(change := Change(), turns, fingerprints)
            await self.store.commit(change)


def _drop_messages(change: Change, turns: Turns, fingerprints: set[str]) -> None:
    for event in [*turns.history.unseen, *turns.history.queued.values()]:
        queued = event.message_queued
        senders = {event.user_message.fingerprint, queued.message.fingerprint}
        if fingerprints & {*senders, *queued.message.behind, queued.turn.fingerprint}:
            turns.drop(change, event)
