"""Questions, as the store holds them."""

from sqlalchemy import Connection, func, insert, select, tuple_, update

from farhand_proto.events_pb2 import DeviceActivity, Event, Question, QuestionClosed
from farhand_proto.inbox_pb2 import InboxReply
from farhand_server.conversations.journal import Journal
from farhand_server.conversations.rows import read_page
from farhand_server.errors import NotFound
from farhand_server.store.events import PAGE_BYTES
from farhand_server.store.schema import questions
from farhand_server.store.store import Change, Store

_OPEN = (
    select(questions.c.body)
    .where(questions.c.closed.is_(None))
    .order_by(questions.c.asked, questions.c.id)
)


class Questions:
    def __init__(self, store: Store, engine_journal: Journal) -> None:
        self._store = store
        self._engine_journal = engine_journal

    def add(self, change: Change, question: Question) -> None:
        row = {"id": question.id, "conversation": question.conversation, "asked": question.asked}
        change.add(insert(questions), row | {"body": question.SerializeToString()})
        self._engine_journal.append(change, Event(question_asked=question), question.conversation)

    def close(self, change: Change, closed: QuestionClosed, conversation: str) -> None:
        named = update(questions).where(questions.c.id == closed.id)
        change.add(named.values(closed=closed.SerializeToString()))
        self._engine_journal.append(change, Event(question_closed=closed), conversation)

    def log_answer(self, change: Change, question: Question, closed: QuestionClosed) -> None:
        asked, where = " ".join(question.text[:200].split()), question.task or question.conversation
        activity = DeviceActivity(
            kind=DeviceActivity.KIND_ANSWERED,
            device=closed.device,
            text=f'{closed.device} answered "{closed.choice[:80]}" in {where} to: {asked}',
        )
        self._engine_journal.append(change, Event(device_activity=activity))

    async def too_late(self, question: Question) -> str:
        await self._store.commit(Change())  # The winner may still be on its way to the disk.
        _, closed = self.find(question.id)
        if closed and closed.choice:
            return (
                f'{closed.device} has already answered that question with "{closed.choice[:80]}".'
            )
        cause = "its turn has ended" if question.conversation else "things have changed since"
        return f"That question was withdrawn, as {cause}."

    def find(self, typed: str) -> tuple[Question, QuestionClosed | None]:
        row = self._store.row(select(questions).where(questions.c.id == typed.strip().lower()))
        if row is None:
            raise NotFound(f'There is no question {typed[:40]}. See "farhand inbox".')
        return Question.FromString(row.body), row.closed and QuestionClosed.FromString(row.closed)

    def count_open(self) -> int:
        query = select(func.count()).select_from(questions).where(questions.c.closed.is_(None))
        return int(self._store.rows(query)[0][0])

    def open_in(self, conversation: str) -> list[Question]:
        rows = self._store.rows(_OPEN.where(questions.c.conversation == conversation))
        return [Question.FromString(row.body) for row in rows]

    async def page(self, page: str) -> InboxReply:
        query = _OPEN.where(tuple_(questions.c.asked, questions.c.id) > read_page(page or "0:"))

        def read(connection: Connection) -> InboxReply:
            reply, size = InboxReply(), 0
            with connection.scalars(query) as bodies:
                for body in bodies:
                    if size > PAGE_BYTES:
                        reply.next_page = f"{reply.questions[-1].asked}:{reply.questions[-1].id}"
                        break
                    reply.questions.append(Question.FromString(body))
                    size += len(body)
            return reply

        return await self._store.read(read)
