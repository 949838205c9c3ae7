"""Which folder of the engine's machine the editor's folder stands for, and paths between them."""

import os
from dataclasses import dataclass
from pathlib import Path

from farhand_client.cli.target import Target
from farhand_client.errors import Failure, Refused
from farhand_client.link.link import Link
from farhand_client.link.local import LocalRoad
from farhand_proto.conversations_pb2 import OpenRequest, Place
from farhand_proto.events_pb2 import Conversation
from farhand_proto.wire import new_id


@dataclass(frozen=True)
class Folders:
    # The editor's, and the same folder as the engine names it.
    here: Path
    there: Path
    is_far: bool

    def for_editor(self, workspace: str, path: str) -> str:
        whole = Path(os.path.normpath(os.path.join(workspace, path)))
        inside = whole.is_relative_to(self.there)
        return str(self.here / whole.relative_to(self.there) if inside else whole)

    def for_engine(self, path: Path) -> Path | None:
        """None for a file that only the editor's machine has."""
        whole = Path(os.path.normpath(path))
        if whole.is_relative_to(self.here):
            return self.there / whole.relative_to(self.here)
        return None if self.is_far else whole


def folders_of(target: Target, cwd: str, row: Conversation) -> Folders:
    if isinstance(target.road, LocalRoad):
        return Folders(Path(cwd), Path(os.path.realpath(cwd)), is_far=False)
    # An editor that is open on a project's root has it, wherever a terminal began the conversation.
    is_inside = row.folder and Path(cwd).name != Path(row.workspace).name
    return Folders(Path(cwd), Path(row.workspace, row.folder if is_inside else ""), is_far=True)


def locate(
    target: Target, link: Link, cwd: str, workspace: str | None
) -> tuple[Place, Conversation]:
    """Where a conversation of this editor begins, and the row that it would have. This blocks."""

    def draft(place: Place) -> tuple[Place, Conversation]:
        request = OpenRequest(place=place, new=True, new_id=new_id(12))
        return place, link.call(lambda api: api.conversations.Open(request)).conversation

    if not os.path.isabs(cwd):
        raise Failure(f'The editor\'s folder, "{cwd}", is not an absolute path.')
    if isinstance(target.road, LocalRoad):
        return draft(target._replace(whereabouts=cwd).place(workspace))
    if workspace or target.whereabouts:
        return draft(target.place(workspace))
    guesses = [os.path.relpath(cwd, Path.home())] * Path(cwd).is_relative_to(Path.home())
    for guess in (*guesses, cwd):
        try:
            return draft(Place(directory=guess))
        except Refused:
            continue
    raise Failure(
        f"{link.machine} has no folder like {cwd}. Name the project there in the editor's "
        'settings, as in "--host devbox:PATH" or "--at NAME:PATH".'
    )
