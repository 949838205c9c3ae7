"""One session's open questions: each is asked once, and withdrawn if it closes elsewhere."""

import asyncio
import functools
from collections.abc import Callable, Coroutine, Mapping
from typing import Any

import acp
from acp import schema

from farhand_client.cli.acp import asking
from farhand_client.cli.acp.calls import Call
from farhand_client.cli.acp.editor import Editor, remark
from farhand_client.errors import Refused
from farhand_client.link.link import Link
from farhand_client.questions import open_questions, send_answer
from farhand_proto.events_pb2 import Question, QuestionClosed
from farhand_proto.inbox_pb2 import AnswerRequest


class Questions:
    """`release` ends the editor's prompt, so that it can take words. `give_up` cancels it."""

    def __init__(
        self,
        editor: Editor,
        link: Link,
        calls: Mapping[str, Call],
        spawn: Callable[[Coroutine[Any, Any, None]], "asyncio.Task[None]"],
        release: Callable[[], None],
        give_up: Callable[[], None],
    ) -> None:
        self._editor, self._link, self._calls = editor, link, calls
        self._spawn, self._release, self._give_up = spawn, release, give_up
        self._open: dict[str, Question] = {}
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._answered: set[str] = set()
        # An answer that the next prompt completes.
        self.unworded: AnswerRequest | None = None

    def opened(self, question: Question) -> None:
        self._open[question.id] = question

    async def closed(self, closed: QuestionClosed) -> None:
        self._open.pop(closed.id, None)
        if self.unworded and self.unworded.question == closed.id:
            self.unworded = None
        task = self._asking.pop(closed.id, None)
        if task and closed.id not in self._answered:
            task.cancel()
            if closed.choice:
                await self._editor.notify(f"Answered on {closed.device}: {closed.choice}")
        self._answered.discard(closed.id)

    async def follow_cards(self) -> None:
        """A card's question is in no conversation's journal, and its text changes with the card."""
        for stale in [each.id for each in self._open.values() if each.HasField("card")]:
            await self.closed(QuestionClosed(id=stale))
        for question in await asyncio.to_thread(open_questions, self._link):
            if question.HasField("card") and question.conversation == self._editor.session:
                self.opened(question)

    def ask(self, *, again: bool = False) -> None:
        """With `again`, also those that the editor has let go unanswered."""
        for name, question in self._open.items():
            task = self._asking.get(name)
            if not task or (again and task.done() and name not in self._answered):
                self._asking[name] = self._spawn(self._ask(question))

    async def answer(self, answer: AnswerRequest) -> None:
        self._answered.add(answer.question)
        try:
            await asyncio.to_thread(self._link.call, functools.partial(send_answer, answer))
        except Refused:
            self._answered.discard(answer.question)
            raise

    async def _ask(self, question: Question) -> None:
        editor, call = self._editor, self._calls.get(question.call_id)
        if not call:
            await editor.tell(asking.standing_in(question))
        try:
            chosen = await asking.choose(editor, question, call)
        except acp.RequestError:
            chosen = None
        finally:
            if not call:
                await editor.tell(
                    schema.ToolCallProgress(tool_call_id=question.id, status="completed")
                )
        if not chosen:
            self._give_up()
            return
        answer, lacks_words = chosen
        if lacks_words and not (words := await asking.words_from_a_form(editor, question)):
            self.unworded = answer
            await asking.invite_words(editor, question)
            self._release()
            return
        try:
            await self.answer(asking.with_words(answer, words) if lacks_words else answer)
        except Refused as refusal:
            await editor.tell(remark(str(refusal)))
