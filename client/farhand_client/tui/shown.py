"""One conversation, for as long as it is on the screen."""

from concurrent.futures import Future

from farhand_client.tui.commands import Command
from farhand_client.tui.places.atlas import Spot
from farhand_client.tui.reading import Reading
from farhand_client.tui.replica import Replica
from farhand_client.tui.transcript import Transcript
from farhand_proto.conversations_pb2 import OpenReply, Place
from farhand_proto.events_pb2 import Conversation, Event
from farhand_proto.wire import now


class Shown:
    def __init__(self, place: Place, at: Spot | None = None) -> None:
        # Where it was opened from.
        self.place = place
        # A search hit to open at, and the reading from there until it has come to the end.
        self.at = at
        self.reading: Reading | None = None
        # Messages wait for the id. That of a new conversation is known at once.
        self.id: Future[str] = Future()
        self.opened: Future[Conversation] = Future()
        self.left: Future[None] = Future()
        self.conversation = Conversation()
        self.stored = self.needs_provider = self.interrupt_next_turn = False
        self.device = self.branch = ""
        # Conversation.lead, as the next message will have it.
        self.lead = ""
        # Why no turn could start, when it was opened.
        self.problem = ""
        self.window = self.jobs = self.orders = 0
        # The engine's time when it opened this. Later events are news, earlier ones history.
        self.opened_at = 0
        self._clock_ahead = 0
        self.replica = Replica()
        self.transcript = Transcript("")
        self.others: list[str] = []
        # The slash commands of its project and its user, as last fetched.
        self.prompts: list[Command] = []
        # The first event on the screen, while there are older ones.
        self.oldest = 0

    @property
    def project(self) -> Place:
        """Where a new conversation beside this one would begin."""
        row = self.conversation
        if row.discussion:
            return Place(discussion=True)
        if row.scratch or not row.workspace or (row.checkout and not self.stored):
            return self.place
        if row.checkout:
            return Place(workspace=row.checkout)
        return Place(workspace=row.workspace, directory=f"{row.workspace}/{row.folder}")

    @property
    def checkout(self) -> Place:
        """The project whose tasks are this conversation's, even if that works in a worktree."""
        path = self.conversation.checkout
        return Place(workspace=path) if path else self.project

    @property
    def workspace(self) -> Place:
        """The folder whose rules hold. A scratch folder is made only with the first turn."""
        row = self.conversation
        return Place(workspace=row.checkout or row.workspace) if self.stored else self.project

    def now(self) -> int:
        """The time on the engine's clock."""
        return now() + self._clock_ahead

    def take(self, reply: OpenReply) -> None:
        self.conversation, self.device = reply.conversation, reply.device
        self.lead = self.lead if reply.new else reply.conversation.lead
        self.branch, self.window = reply.branch, reply.window
        self.needs_provider, self.problem = reply.needs_provider, reply.problem
        self.opened_at, self._clock_ahead = self.opened_at or reply.now, reply.now - now()

    def learn(self, news: Event) -> None:
        if news.turn_started.model and not news.turn_started.aside:
            turn, row = news.turn_started, self.conversation
            row.model, row.reasoning, self.window = turn.model, turn.reasoning, turn.window
        elif news.HasField("turn_ended"):
            self.branch = news.turn_ended.branch
