"""What the command line hands to the chat."""

from typing import TYPE_CHECKING, NamedTuple

from farhand_client.link.road import Endpoint, Road
from farhand_client.tui.terms import Terms
from farhand_proto.home import Home

if TYPE_CHECKING:
    from farhand_client.tui.places.atlas import Spot
    from farhand_client.tui.tether import Tether


class Start(NamedTuple):
    home: Home
    road: Road
    # A remote road's first connection, made before the chat takes the terminal.
    dialled: Endpoint | None
    terms: Terms
    # These two are the Place.
    directory: str
    workspace: str = ""
    conversation: str = ""
    new: bool = False
    # A search hit, to open at.
    at: "Spot | None" = None
    # For the message box.
    draft: str = ""
    # A task whose page it opens at.
    task: str = ""
    # With no project, whatever the place.
    discussion: bool = False
    # As in Place.
    worktree: bool = False
    repo: str = ""
    # The link that `dialled` has become, if a screen before the chat has used it.
    tether: "Tether | None" = None
