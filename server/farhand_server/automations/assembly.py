"""Puts the parts of automations together, and starts and stops them."""

from collections.abc import Callable

from farhand_proto.wire import now
from farhand_server.automations.backlogs import Backlogs
from farhand_server.automations.book import Book
from farhand_server.automations.consent import KIND, Consent
from farhand_server.automations.dispatch import Dispatch
from farhand_server.automations.making import Making
from farhand_server.automations.recipes import Recipes
from farhand_server.automations.showing import Showing
from farhand_server.automations.starting import Starting
from farhand_server.automations.switching import Switching
from farhand_server.automations.webhooks import Webhooks
from farhand_server.caller import Caller
from farhand_server.conversations.answers import Answers
from farhand_server.conversations.shutout import Shutout
from farhand_server.conversations.supplies import Supplies
from farhand_server.tasks.intake import Intake


class Automations:
    def __init__(
        self,
        intake: Intake,
        supplies: Supplies,
        answers: Answers,
        shutout: Shutout,
        identify: Callable[[str], Caller],
    ) -> None:
        records, recipes, self._identify = answers.records, Recipes(intake, supplies), identify
        self._book = book = Book(records.store, records.journals, records.questions)
        self._webhooks = Webhooks(book)
        consent = Consent(book, records.questions, supplies.rules)
        self._starting = Starting(book, recipes, Backlogs(supplies))
        self.dispatch = Dispatch(self._starting, consent, identify, now)
        self.making = Making(book, recipes, self._webhooks, now)
        self.switching = Switching(book, self._starting, self.dispatch, self._webhooks, now)
        self.showing = Showing(book, intake.opening, now)
        self._journal = records.journals.engine
        answers.others[KIND] = consent.answer
        intake.runs.guards.append(self._starting.check_resuming)
        shutout.also.append(self.switching.shut_out)

    async def start(self) -> None:
        """Call it once the tasks that the last engine left have been settled."""
        await self._starting.take_up(self._identify)
        self._journal.listeners.append(self.dispatch.heard)
        self._book.listeners += (self.dispatch.look, self._webhooks.changed)
        for record in self._book.all:
            self.dispatch.look(record.automation.id)
            self._webhooks.changed(record.automation.id)
        await self._webhooks.settled()

    async def close(self) -> None:
        self._book.listeners.clear()
        await self.dispatch.close()
        await self._webhooks.close()
