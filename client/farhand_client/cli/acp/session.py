"""One conversation in an editor: following its journal, and a prompt from its send to its end."""

import asyncio
import contextlib
import functools
import threading
from collections.abc import Coroutine, Sequence
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass, field
from typing import Any

from acp import schema

from farhand_client.cli.acp import asking
from farhand_client.cli.acp.editor import Editor, remark
from farhand_client.cli.acp.folders import Folders
from farhand_client.cli.acp.message import Block, message_of
from farhand_client.cli.acp.options import Option, commands_of, options_of
from farhand_client.cli.acp.questions import Questions
from farhand_client.cli.acp.telling import Teller
from farhand_client.cli.output import say
from farhand_client.errors import Failure, Refused, explain
from farhand_client.link.follow import older, watch
from farhand_client.link.link import Closed, Link
from farhand_client.link.outbox import send
from farhand_client.link.transfers import upload
from farhand_client.words import clock
from farhand_proto import events_pb2 as pb
from farhand_proto.conversations_pb2 import InterruptRequest, SendRequest, UnqueueRequest
from farhand_proto.providers_pb2 import ListedModel
from farhand_proto.wire import new_id

_STOPS: dict[int, schema.StopReason] = {
    pb.STOP_DONE: "end_turn",
    pb.STOP_INTERRUPTED: "cancelled",
    pb.STOP_TURN_CAP: "max_turn_requests",
    pb.STOP_DEADLINE: "max_turn_requests",
    pb.STOP_BUDGET: "max_turn_requests",
}


@dataclass
class _Prompt:
    command: str
    # The events of its message, on the queue and in a turn.
    queued: int = 0
    number: int = 0
    is_cancelled: bool = False
    outcome: schema.StopReason | Failure | None = None
    stirred: asyncio.Event = field(default_factory=asyncio.Event)

    def end(self, outcome: schema.StopReason | Failure) -> None:
        self.outcome = self.outcome or outcome
        self.stirred.set()


class Session:
    """`wishes` has what the next message goes with: its place, its model, its effort and yolo."""

    def __init__(
        self,
        editor: Editor,
        link: Link,
        row: pb.Conversation,
        folders: Folders,
        wishes: SendRequest,
        models: dict[str, ListedModel],
    ) -> None:
        self.editor, self.row, self.wishes = editor, row, wishes
        self._link, self._folders, self._models = link, folders, models
        self._teller = Teller(functools.partial(folders.for_editor, row.workspace))
        self._tasks: set[asyncio.Task[None]] = set()
        self._prompts: list[_Prompt] = []
        # The editor shows its own messages by itself.
        self._sent: set[str] = set()
        self._watching: Future[None] | None = None
        self._position: pb.Position | None = None
        self._loaded = asyncio.Event()
        self._failure: Failure | None = None
        self._questions = Questions(
            editor, link, self._teller.calls, self.spawn, self._release, self._give_up
        )

    @property
    def options(self) -> list[Option]:
        model, effort = self.wishes.model, self.wishes.reasoning
        return options_of(self._models, model or self.row.model, effort or self.row.reasoning)

    async def load(self) -> None:
        """Tell the editor all that has been, and follow from there."""
        self._follow()
        await self._loaded.wait()
        if self._failure:
            raise self._failure

    async def begin(self, notes: Sequence[str]) -> None:
        """Once the editor knows of the session."""
        for note in notes:
            await self.editor.notify(note)
        self._questions.ask()
        await self.editor.tell(await asyncio.to_thread(commands_of, self._link, self.row.workspace))

    async def prompt(self, blocks: Sequence[Block]) -> schema.StopReason:
        self._prompts.append(prompt := _Prompt(new_id()))
        try:
            await self._send(prompt, blocks)
            has_stopped_it = False
            while not prompt.outcome:
                prompt.stirred.clear()
                if prompt.is_cancelled and (prompt.queued or prompt.number) and not has_stopped_it:
                    has_stopped_it = await self._stop(prompt)
                else:
                    await prompt.stirred.wait()
        finally:
            self._prompts.remove(prompt)
        if prompt.is_cancelled:
            return "cancelled"
        if isinstance(prompt.outcome, Failure):
            raise prompt.outcome
        return prompt.outcome

    def cancel(self) -> None:
        if self._prompts:
            self._give_up()
        elif self._position:
            self.spawn(self._interrupt(self._position.number))

    def spawn(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        def done(task: "asyncio.Task[None]") -> None:
            self._tasks.discard(task)
            error = None if task.cancelled() else task.exception()
            if isinstance(error, Exception) and not isinstance(error, ConnectionError | Closed):
                say(explain(error))

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(done)
        return task

    def close(self) -> None:
        if self._watching and not self._watching.done():
            self._watching.set_result(None)
        for task in self._tasks:
            task.cancel()
        self._release()

    async def _send(self, prompt: _Prompt, blocks: Sequence[Block]) -> None:
        request, files = await asyncio.to_thread(message_of, blocks, self._folders)
        if self._position and self._failure:
            self._follow()
        if answer := self._questions.unworded:
            if files or request.compact:
                raise Failure("A question waits, and its answer can only be words. Send it first.")
            prompt.number = self._position.number if self._position else 0
            await self._questions.answer(asking.with_words(answer, request.text))
            return
        for attachment, data in files:
            await asyncio.to_thread(upload, self._link, attachment, data, lambda *_: None)
        if prompt.is_cancelled:
            prompt.end("cancelled")
            return
        request.MergeFrom(self.wishes)
        request.conversation, request.command_id = self.row.id, prompt.command
        self._sent.add(prompt.command)
        sent = await asyncio.to_thread(send, self._link, request)
        if not self._watching:
            self.wishes.ClearField("place")
            await self.editor.tell(schema.SessionInfoUpdate(title=sent.conversation.title))
            self._position = sent.position
            self._follow()
        self._questions.ask(again=True)

    async def _stop(self, prompt: _Prompt) -> bool:
        if prompt.number:
            # Its turn begins with the event after its message.
            await self._interrupt(max(prompt.number + 1, (self._position or prompt).number))
            return True
        request = UnqueueRequest(command_id=new_id(), conversation=self.row.id)
        request.number, prompt.queued = prompt.queued, 0
        with contextlib.suppress(Refused):  # Its turn has begun meanwhile.
            await asyncio.to_thread(self._link.call, lambda api: api.conversations.Unqueue(request))
            prompt.end("cancelled")
        return False

    async def _interrupt(self, seen: int) -> None:
        request = InterruptRequest(command_id=new_id(), conversation=self.row.id, seen=seen)
        await asyncio.to_thread(self._link.call, lambda api: api.conversations.Interrupt(request))

    def _release(self) -> None:
        for prompt in self._prompts:
            prompt.end("end_turn")

    def _give_up(self) -> None:
        for prompt in self._prompts:
            prompt.is_cancelled = True
            prompt.stirred.set()

    def _follow(self) -> None:
        loop, link, name, start = (
            asyncio.get_running_loop(),
            self._link,
            self.row.id,
            self._position,
        )
        self._failure, self._watching = None, (until := Future[None]())

        def hand_over(work: Coroutine[Any, Any, None]) -> None:
            asyncio.run_coroutine_threadsafe(work, loop).result()

        def read() -> None:
            try:
                for update in watch(link, name, start, until=until):
                    pages, more = [update.events], update.has_older and not self._position
                    while more:
                        page = older(link, name, pages[-1][0].number)
                        pages, more = [*pages, page.events], page.has_older
                    hand_over(self._take(update, [e for page in reversed(pages) for e in page]))
            except (Closed, CancelledError, ConnectionError):
                return
            except Exception as error:
                if not until.done():  # Otherwise the loop may have ended.
                    loop.call_soon_threadsafe(self._fail, Failure(explain(error)))

        threading.Thread(target=read, daemon=True).start()

    def _fail(self, failure: Failure) -> None:
        self._failure = failure
        self._loaded.set()
        for prompt in self._prompts:
            prompt.end(failure)

    async def _take(self, update: pb.Update, events: list[pb.Event]) -> None:
        is_past = self._position is None
        if update.fresh and not is_past:
            machine = self._link.machine
            raise Failure(f"The store on {machine} was put back. Open the conversation again.")
        for event in events:
            if event.user_message.command_id not in self._sent:
                for change in self._teller.event(event):
                    await self.editor.tell(change)
            await self._note(event, is_past)
        for change in self._teller.live(update.live):
            await self.editor.tell(change)
        if any(event.HasField("card") for event in events):
            await self._questions.follow_cards()
        self._position = pb.Position(epoch=update.epoch, number=update.number)
        if update.caught_up and not is_past:
            self._questions.ask()
        self._loaded.set()

    async def _note(self, event: pb.Event, is_past: bool) -> None:
        """What an event means for the questions, the options and the prompts that wait."""
        match event.WhichOneof("kind"):
            case "question_asked":
                self._questions.opened(event.question_asked)
            case "question_closed":
                await self._questions.closed(event.question_closed)
            case "notice" if not is_past:
                until = event.notice.until
                waiting = f" Waiting until {clock(until)}." if until else ""
                await self.editor.notify(event.notice.text + waiting)
            case "turn_started" if not is_past:
                await self._adopt(event.turn_started)
            case "turn_ended":
                await self._end(event.turn_ended)
        for prompt in self._prompts:
            if event.message_queued.message.command_id == prompt.command:
                prompt.queued = event.number
            elif event.user_message.command_id == prompt.command:
                prompt.number = event.number
            elif event.message_dropped.number in {prompt.queued, prompt.number} - {0}:
                prompt.end("cancelled")
            prompt.stirred.set()

    async def _adopt(self, started: pb.TurnStarted) -> None:
        """The conversation's model is its newest turn's, whichever device began that."""
        if started.model and not started.aside:
            before = self.options
            self.row.model, self.row.reasoning = started.model, started.reasoning
            for name in ("model", "reasoning"):
                if getattr(self.wishes, name) == getattr(started, name):
                    setattr(self.wishes, name, "")
            if self.options != before:
                await self.editor.tell(schema.ConfigOptionUpdate(config_options=self.options))

    async def _end(self, ended: pb.TurnEnded) -> None:
        own = [prompt for prompt in self._prompts if prompt.number]
        stop = _STOPS.get(ended.stop)
        # An editor shows the error that ends its prompt, and knows of its own cancel.
        if ended.error and (not own or (stop and not own[0].is_cancelled)):
            await self.editor.tell(remark(ended.error))
        for prompt in self._prompts:
            if prompt.number:
                prompt.end(stop or Failure(ended.error))
            elif prompt.queued and ended.stop != pb.STOP_DONE:
                prompt.end(Failure("The turn before did not finish, so this waits in the queue."))
