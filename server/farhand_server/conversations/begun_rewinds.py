"""A rewind is noted before its files are written, so that one that is cut off can be undone too."""

from sqlalchemy import bindparam, delete, insert, select

from farhand_proto.conversations_pb2 import RewindReply
from farhand_proto.events_pb2 import STATE_IDLE, Event, Rewound
from farhand_proto.words import count
from farhand_server.agents.tracking import files_changed
from farhand_server.conversations.turns import Turns
from farhand_server.store.receipts import keep_receipt
from farhand_server.store.schema import rewinds
from farhand_server.store.store import Change, Store
from farhand_server.workspaces.snapshots import Step, Unavailable

_ITS = rewinds.c.conversation == bindparam("conversation")
_FIND = select(rewinds).where(_ITS)
_DROP = delete(rewinds).where(_ITS)


def begun(store: Store) -> list[str]:
    """The conversations that have one."""
    return [row.conversation for row in store.rows(select(rewinds.c.conversation))]


async def begin(turns: Turns, command_id: str, reply: RewindReply, step: Step) -> None:
    row = {"conversation": turns.row.id, "command_id": command_id}
    row |= {"before": step.before, "after": step.after}
    change = Change()
    change.add(
        insert(rewinds).prefix_with("OR REPLACE"), {**row, "reply": reply.SerializeToString()}
    )
    await turns.store.commit(change)


async def drop(turns: Turns) -> None:
    """It has written no file."""
    await turns.store.commit(Change([(_DROP, {"conversation": turns.row.id})]))


def finish(change: Change, turns: Turns, rewound: Rewound, step: Step | None) -> None:
    turns.recorder.append(change, event := Event(rewound=rewound))
    if step:
        turns.recorder.append(change, files_changed(step, event.number))
        change.add(_DROP, {"conversation": turns.row.id})
    turns.recorder.set_state(change, STATE_IDLE)


async def settle(turns: Turns) -> None:
    """Journal as much of a rewind as reached the files. No file is restored here."""
    if not (row := turns.store.row(_FIND, key := {"conversation": turns.row.id})):
        return
    whole, reply, change = Step(row.before, row.after), RewindReply.FromString(row.reply), Change()
    try:
        done = await turns.outfit.snapshots.run(lambda archive: archive.made_of(whole))
    except Unavailable:
        done = None
    if done is None:
        change.add(_DROP, key)
    elif (done.before, done.after) == (whole.before, whole.after):
        finish(change, turns, reply.rewound, done)
        keep_receipt(change, row.command_id, reply, turns.row.id)
    else:
        text = f"A rewind was cut off after it had taken back {count(len(done.paths), 'file')}."
        part = Rewound(to=reply.rewound.to, files=True, device=reply.rewound.device, text=text)
        finish(change, turns, part, done)
    await turns.store.commit(change)
