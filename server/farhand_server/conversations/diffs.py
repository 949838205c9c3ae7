"""What a conversation has changed, as a diff for each file."""

import os
from pathlib import Path

from farhand_proto.drafting_pb2 import DiffReply, FileDiff
from farhand_proto.wire import MIB, as_text
from farhand_server.permissions.credentials import is_credential
from farhand_server.tools.diffs import unified
from farhand_server.workspaces.snapshots import Plan, trees
from farhand_server.workspaces.snapshots.archive import Archive

_MOST_FILES = 1000
_MOST_DIFF_BYTES = 4 * MIB


def diffs(archive: Archive, workspace: Path, plan: Plan) -> DiffReply:
    """A plan to undo the changes is those changes, read backwards."""
    reply, room = DiffReply(), _MOST_DIFF_BYTES
    for path, present, former in plan.changes[:_MOST_FILES]:
        kind = "changed" if present and former else "added" if present else "removed"
        file = reply.files.add(path=as_text(trees.show(path)), kind=kind)
        if is_credential(workspace / os.fsdecode(path)):
            file.note = "may hold secrets"
        elif room <= 0:
            file.note = "too much to show"
        else:
            old, new = (
                archive.objects.get(b"blob", e.oid) if e else b"" for e in (former, present)
            )
            if b"\0" in old[:8000] or b"\0" in new[:8000]:
                file.note = "binary"
            elif old == new:
                file.note = "mode" if kind == "changed" else "empty"
            else:
                file.diff = as_text(unified(old, new)[0])
                room -= file.ByteSize()
    unshown = [(path, "too large or unreadable") for path in plan.unstored]
    unshown += [(path, "other files are in its place") for path in plan.conflicts]
    for name, note in unshown[: _MOST_FILES - len(reply.files)]:
        reply.files.append(FileDiff(path=as_text(name), kind="changed", note=note))
    reply.more = len(plan.changes) + len(unshown) - len(reply.files)
    return reply
