"""Builds the parts that need the engine, handing each what it uses."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from farhand_client.link.outbox import Outbox
from farhand_client.tui.box import Box
from farhand_client.tui.card import Card
from farhand_client.tui.connection import Connection
from farhand_client.tui.files import Files
from farhand_client.tui.leaving import leave
from farhand_client.tui.outgoing import Outgoing
from farhand_client.tui.screen import Screen
from farhand_client.tui.start import Start
from farhand_client.tui.status import Status
from farhand_client.tui.view import View


class Parts(NamedTuple):
    """What a row of the key table or the command table can act on. No part holds this."""

    screen: Screen
    box: Box
    view: View
    card: Card
    files: Files
    outgoing: Outgoing
    quit: Callable[[], None]
    help: Callable[[], None]


def assemble(start: Start, screen: Screen, box: Box, show_help: Callable[[], None]) -> Parts:
    connection = Connection(start, screen)
    link = connection.link
    outbox = Outbox(start.home, link)
    view = View(start, link, screen)
    view.shown.opened.add_done_callback(lambda _: connection.keep_watch())
    card = Card(link, screen, box, view)
    files = Files(link, outbox, screen, box, view)
    outgoing = Outgoing(start, link, outbox, screen, box, view, files)
    screen.above = [view.tail, outgoing.rows, files.rows, card.rows]
    screen.below = [box.completions, Status(start, screen, connection, view).rows]
    quit_once = cache(lambda: leave(screen, connection, view, outgoing, files))
    return Parts(screen, box, view, card, files, outgoing, quit_once, show_help)
