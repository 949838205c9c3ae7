"""Builds the parts that need the engine, handing each what it uses."""

from typing import NamedTuple

from farhand_client.link.outbox import Outbox
from farhand_client.tui import checklist, proposal
from farhand_client.tui.activity import Activity
from farhand_client.tui.attention import Attention
from farhand_client.tui.beside import Beside
from farhand_client.tui.box import Box
from farhand_client.tui.card import Card
from farhand_client.tui.connection import Connection
from farhand_client.tui.drafts import Drafts
from farhand_client.tui.files import Files
from farhand_client.tui.leaving import Leaving
from farhand_client.tui.menu import Menu
from farhand_client.tui.outgoing import Outgoing
from farhand_client.tui.preferences import Preferences
from farhand_client.tui.screen import Screen
from farhand_client.tui.shown import Shown
from farhand_client.tui.standing import Standing
from farhand_client.tui.start import Start
from farhand_client.tui.status import Status
from farhand_client.tui.suggestions import Suggestions
from farhand_client.tui.tidings import Tidings
from farhand_client.tui.view import View
from farhand_proto.events_pb2 import Event


class Parts(NamedTuple):
    """What a row of the key table or the command table can act on. No part holds this."""

    start: Start
    screen: Screen
    box: Box
    connection: Connection
    view: View
    card: Card
    menu: Menu
    suggestions: Suggestions
    drafts: Drafts
    files: Files
    outgoing: Outgoing
    preferences: Preferences
    standing: Standing
    quit: Leaving
    beside: Beside


def assemble(start: Start, screen: Screen, box: Box) -> Parts:
    connection = Connection(start, screen)
    link = connection.link
    outbox = Outbox(start.home, link)
    view = View(start, link, screen)
    preferences = Preferences(start.home, screen)
    attention = Attention(screen, preferences, view)
    drafts = Drafts(start.home, screen, box)
    card = Card(connection, screen, box, view)
    menu = Menu(screen, box)
    suggestions = Suggestions(link, screen, box, view)
    files = Files(link, outbox, screen, box, view)
    outgoing = Outgoing(start.terms, link, outbox, screen, box, view, files)
    standing = Standing(link, screen, view)
    beside = Beside(connection, screen, view)

    def arrive(shown: Shown) -> None:
        project = "" if shown.conversation.scratch else shown.conversation.workspace
        drafts.arrive(f"{start.road.key}:{project}")
        standing.arrive()
        beside.arrive()

    def hear(event: Event) -> None:
        attention.of_conversation(event)
        standing.of_conversation(event)

    view.on_arrival = arrive
    view.on_news = hear
    view.shown.opened.add_done_callback(lambda _: connection.keep_watch())
    connection.listeners += [
        attention.of_engine,
        view.of_engine,
        standing.of_engine,
        beside.of_engine,
    ]
    connection.listeners.append(Tidings(connection, screen, attention).of_engine)
    activity = Activity(screen, box, view)
    screen.above = [view.tail, activity.rows, outgoing.rows, files.rows, card.rows, menu.rows]
    screen.above[1:1] = [standing.rows, lambda *_: checklist.live(view.shown.replica), beside.rows]
    screen.above.insert(-1, lambda width, _: proposal.reminder(view.shown.replica.card, width))
    screen.below = [suggestions.rows, Status(start, screen, connection, view, beside).rows]
    leaving = Leaving(screen, connection, view, outgoing, files, beside)
    return Parts(
        *(start, screen, box, connection, view, card, menu, suggestions),
        *(drafts, files, outgoing, preferences, standing, leaving, beside),
    )
