"""What the command line hands to the chat."""

from typing import NamedTuple

from farhand_client.link.road import Endpoint, Road
from farhand_client.tui.terms import Terms
from farhand_proto.home import Home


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
    # The event of a search hit, to show.
    at: int = 0
    # For the message box.
    draft: str = ""
    # With no project, whatever the place.
    discussion: bool = False
