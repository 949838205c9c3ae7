"""Going back: the points to go back to, what has changed since, and the rewind itself."""

from dataclasses import dataclass

from farhand_proto import conversations_pb2 as api
from farhand_proto.drafting_pb2 import DiffReply, DiffRequest
from farhand_proto.events_pb2 import Event, Rewound
from farhand_proto.wire import as_text
from farhand_proto.words import count
from farhand_server.agents.history import History
from farhand_server.conversations import begun_rewinds
from farhand_server.conversations.diffs import diffs
from farhand_server.conversations.roster import Roster
from farhand_server.conversations.rows import check_no_seat
from farhand_server.errors import Invalid, NotFound
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.workspaces.snapshots import Plan, Unavailable

_MOST_POINTS = 200
_MOST_OVERLAPS = 100


@dataclass(frozen=True)
class Rewinding:
    roster: Roster

    async def describe(self, conversation: str) -> api.DescribeReply:
        turns = await self.roster.get(conversation)
        history = turns.history
        reply = api.DescribeReply(
            number=history.newest,
            queued=history.queued.values(),
            points=_points(history),
            usage=history.usage,
            context=history.context,
            turn=history.last_turn,
            checklist=history.reminders.checklist,
        )
        await turns.recorder.durable()
        return reply

    async def rewind(self, request: api.RewindRequest, command: Command) -> api.RewindReply:
        if not (request.messages or request.files):
            raise Invalid("Rewind the conversation, the files or both.")
        turns = await self.roster.get(request.conversation)
        check_no_seat(turns.row)
        history, store = turns.history, turns.outfit.snapshots
        with turns.held("rewind"):
            if not (point := history.points.by_number.get(request.to)):
                raise NotFound(f"Event {request.to} is not a message or a rewind to go back to.")
            await turns.stopped()
            plan, reply = Plan((), (), ()), api.RewindReply()
            if request.files and (steps := history.points.steps_since(request.to)):
                overwrite = request.overlap == request.OVERLAP_OVERWRITE
                plan = await store.plan_undo(steps, overwrite=overwrite)
            reply.overlaps.extend(map(as_text, plan.conflicts[:_MOST_OVERLAPS]))
            if plan.conflicts and request.overlap == request.OVERLAP_ASK:
                return await command.commit(Change(), reply, turns.row.id)
            self.roster.check_open()
            command.caller.check()
            rewound = Rewound(to=request.to, conversation=request.messages, files=request.files)
            rewound.device, rewound.text = command.caller.name, _account(point.event, rewound, plan)
            reply.rewound.CopyFrom(rewound)
            if request.messages:
                taken = point.event.user_message
                reply.text = "" if taken.compact else "!" * taken.shell + taken.text
            if step := await store.step_of(plan) if plan.changes else None:
                await begun_rewinds.begin(turns, command.id, reply, step)
                try:
                    await store.apply(plan)
                except Unavailable:
                    await begun_rewinds.drop(turns)
                    raise
            begun_rewinds.finish(change := Change(), turns, rewound, step)
            if request.messages:
                turns.outfit.reach.seen.clear()
            return await command.commit(change, reply, turns.row.id)

    async def diff(self, request: DiffRequest) -> DiffReply:
        turns = await self.roster.get(request.conversation)
        await turns.stopped()
        store = turns.outfit.snapshots
        if not (steps := turns.history.points.steps_since(request.since)):
            return DiffReply()
        plan = await store.plan_undo(steps, overwrite=True)
        return await store.run(lambda archive: diffs(archive, store.workspace, plan))


def _points(history: History) -> list[Event]:
    events: list[Event] = []
    point = history.points.last
    while point and len(events) < _MOST_POINTS:
        events.append(event := Event())
        event.CopyFrom(point.event)
        if event.HasField("user_message"):
            event.user_message.text = event.user_message.text[:300]
            event.user_message.ClearField("expanded")
        point = point.earlier
    return events[::-1]


def _account(point: Event, rewound: Rewound, plan: Plan) -> str:
    parts = ["the conversation"] * rewound.conversation
    parts += [count(len(plan.changes), "file")] * rewound.files
    words = " ".join(point.user_message.text[:400].split())
    target = f'"{words[:60]}{"…" * (len(words) > 60)}"' if words else "a message"
    target = "the rewind" if point.HasField("rewound") else target
    text = f"Took {' and '.join(parts)} back to before {target}."
    for paths, why in (
        (plan.conflicts, "others changed them too"),
        (plan.unstored, "they are too large or unreadable"),
    ):
        if paths:
            more = f" and {len(paths) - 5:,} more" * (len(paths) > 5)
            text += f" Left alone, as {why}: {', '.join(paths[:5])}{more}."
    return as_text(text)
