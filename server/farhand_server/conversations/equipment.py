"""One conversation's MCP servers: asking for trust, waiting for tools, and telling of faults."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from farhand_proto.events_pb2 import Conversation, Event, Notice, Question
from farhand_proto.wire import as_text
from farhand_server.agents.agent import Recorder
from farhand_server.agents.contract import wants_servers
from farhand_server.agents.history import Turn
from farhand_server.conversations.environments import Means
from farhand_server.conversations.rows import governing
from farhand_server.tools.families import Family
from farhand_server.tools.mcp.files import PROJECT_FILE
from farhand_server.tools.mcp.offers import families_of
from farhand_server.tools.mcp.pool import Lineup, Pool, Situation


class Equipment:
    def __init__(
        self,
        pool: Pool,
        row: Conversation,
        recorder: Recorder,
        situation: Callable[[Turn, Means], Situation],
    ) -> None:
        self._pool = pool
        self._workspace, self._discussion = governing(row), row.discussion
        self._situation = situation
        self._recorder = recorder
        self._said: set[str] = set()
        self._tried_in: Turn | None = None

    def families(self, turn: Turn, means: Means) -> list[Family]:
        """Looked up for each call, so a server whose trust has lapsed is gone at once."""
        if not self._has_servers(turn, means):
            return []
        slots = self._lineup(turn, self._situation(turn, means)).slots
        offers = [self._pool.offer(slot) for slot in slots]
        return families_of(offers, self._recorder.history.used)

    async def prepare(self, turn: Turn, means: Means) -> bool:
        """Learn the servers' tools. False if a question has been recorded instead."""
        if not self._has_servers(turn, means):
            return True
        now = self._situation(turn, means)
        lineup, started = self._lineup(turn, now), turn.started
        notes = []
        if (trust := lineup.untrusted) and trust.rule not in self._recorder.history.distrusted:
            if started.yolo or started.headless:
                notes.append(
                    f"The MCP servers of {self._workspace / PROJECT_FILE} are not trusted, so they "
                    'were left out. To review and trust them, run "farhand tools trust" there.'
                )
            elif not turn.open_calls:
                text = as_text(trust.question(sandboxed=now.sandbox is not None))
                choices, rules = ["allow", "deny"], [trust.rule]
                self._recorder.ask(Question(kind="trust", text=text, choices=choices, rules=rules))
                return False
        again, self._tried_in = self._tried_in is not turn, turn
        await asyncio.gather(*(server.learn(again=again) for server in lineup.servers))
        notes += _faults(lineup)
        for note in notes:
            if note not in self._said:
                self._recorder.record(Event(notice=Notice(text=as_text(note))))
        self._said = set(notes)
        return True

    def _lineup(self, turn: Turn, now: Situation) -> Lineup:
        lineup, started = self._pool.lineup(now), turn.started
        if not started.HasField("duty"):
            return lineup
        named = (slot for slot in lineup.slots if slot.entry.name in started.duty.servers)
        return replace(lineup, slots=tuple(named))

    def _has_servers(self, turn: Turn, means: Means) -> bool:
        if turn.started.HasField("duty") and not turn.started.duty.servers:
            return False
        is_wanted = not self._discussion and wants_servers(turn)
        return is_wanted and bool(means.editors_servers or self._pool.has_files(self._workspace))


def _faults(lineup: Lineup) -> list[str]:
    notes = [*lineup.mistakes, *(slot.mistake for slot in lineup.slots)]
    for server in lineup.servers:
        name = server.launch.entry.name
        slow = f"The MCP server {name} is still starting. Its tools are offered once it is ready."
        notes.append(server.fault or slow * server.is_starting)
    return list(filter(None, notes))
