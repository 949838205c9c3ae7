"""Joins the parts of links to each other, and to the engine."""

from functools import partial

from farhand_server.conversations.answers import Answers
from farhand_server.conversations.shutout import Shutout
from farhand_server.conversations.supplies import Supplies
from farhand_server.devices.activity import Activity
from farhand_server.devices.listeners import Listeners, ServerFactory
from farhand_server.devices.registry import Registry
from farhand_server.devices.serving import Serving
from farhand_server.links.arrivals import KIND, Arrivals
from farhand_server.links.book import Book
from farhand_server.links.ending import Ending
from farhand_server.links.letters import Letters
from farhand_server.links.lines import Lines
from farhand_server.links.making import Making
from farhand_server.links.office import office_of
from farhand_server.links.showing import Showing
from farhand_server.tasks.intake import Intake


class Links:
    def __init__(
        self,
        intake: Intake,
        supplies: Supplies,
        answers: Answers,
        shutout: Shutout,
        serving: Serving,
        activity: Activity,
        make_server: ServerFactory,
    ) -> None:
        store, questions = answers.records.store, answers.records.questions
        book = self.book = Book(store, answers.records.journals)
        letters, peers = Letters(book), Registry(store, of_peers=True)
        ending, sockets = Ending(book, letters, peers, questions), supplies.home.sockets
        listeners = Listeners(store, peers, activity, sockets, make_server)
        environment = answers.environments.for_the_engine
        lines = self.lines = Lines(book, letters, ending, listeners, sockets, environment)
        self.letters, self.showing = letters, Showing(book, letters, lines)
        self.arrivals = Arrivals(book, letters, ending, questions, intake)
        self.making = Making(book, letters, ending, lines, self.showing, intake.opening, serving)

        book.when_changed = lines.stir
        answers.others[KIND] = self.arrivals.answer
        shutout.also.append(letters.shut_out)
        supplies.desks.office = partial(office_of, book, letters)
