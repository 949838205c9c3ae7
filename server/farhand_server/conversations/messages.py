"""Sending a message, which starts, steers or follows a turn, and interrupting one."""

import re
from dataclasses import dataclass

from farhand_proto import conversations_pb2 as api
from farhand_proto import events_pb2 as pb
from farhand_proto.wire import MAX_MESSAGE_BYTES, MIB, now
from farhand_proto.work_pb2 import Duty
from farhand_server.agents.history import History
from farhand_server.conversations.environments import Environments, Means
from farhand_server.conversations.leading import check_lead
from farhand_server.conversations.opening import Opening
from farhand_server.conversations.projects import Projects
from farhand_server.conversations.roster import Roster
from farhand_server.conversations.rows import check_no_seat, governing
from farhand_server.conversations.turns import Turns, taken_off, turn_of
from farhand_server.conversations.worktrees import ChatWorktrees
from farhand_server.errors import Invalid, Refusal
from farhand_server.providers.model import NATIVE
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.tools.jobs import MOST_RUNNING
from farhand_server.workspaces.attachments import Attachments

_LONGEST_TIMEOUT = 366 * 24 * 3600
_ADDRESSED = re.compile(rf"@({'|'.join(NATIVE)})(?:[:,]?\s+(.*))?", re.DOTALL | re.IGNORECASE)
_MOST_QUEUED = 100
_MOST_QUEUED_BYTES = 16 * MIB


@dataclass(frozen=True)
class Messages:
    roster: Roster
    opening: Opening
    environments: Environments
    attachments: Attachments
    projects: Projects
    worktrees: ChatWorktrees

    async def send(
        self, request: api.SendRequest, command: Command, program: pb.Program | None = None
    ) -> api.SendReply:
        message, caller = self._message(request, command), command.caller
        if not (request.shell or request.compact or program):
            _address(message)
        may_steer = not (request.queue or request.shell or request.compact or message.to)
        # Looking a model up takes time, in which the conversation may change. So look at the
        # conversation again after it, and await nothing from that look until the commit.
        means = project = None
        if turns := await self._existing(request):
            check_no_seat(row := turns.row)
        else:
            project = self.opening.project(request.place, request.environment, caller)
            row = self.opening.draft(request.conversation, project)
        await self.projects.prepare(message, row, request.environment, caller)
        turns = await self._existing(request)
        if not (may_steer and turns and turns.can_be_steered):
            means = await self._means(row, request, command, message.to)
            if not turns and project and project.apart:
                await self.worktrees.make(row, project.apart, means.variables)
            turns = await self._existing(request)
        self.roster.check_open()
        caller.check()
        started = means and self._started(request, message, means, row)
        if started and program:
            started.program.CopyFrom(program)
        if is_appointing := request.lead not in ("", (turns.row if turns else row).lead):
            check_lead(row, request.lead, in_a_turn=bool(turns and turns.history.turn))
        change, is_new = Change(), turns is None
        if turns is None:
            if project is None:
                raise Refusal("That conversation has just been deleted.")
            self.opening.store(change, row, project, _first_words(message))
            turns = self.roster.add(row, History())
        reply = api.SendReply(position=turns.recorder.journal.position())
        if is_new and row.checkout and means:
            self._set_up(change, turns, message, means, yolo=request.yolo)
        turn = turns.history.turn
        if may_steer and turns.can_be_steered:
            is_capped = request.max_steps or request.max_cost or request.timeout
            if request.headless and is_capped and turns.running:
                raise Refusal(
                    "A turn is under way, and this run's caps would not bind it. Let it end or "
                    "interrupt it first, or leave the caps out to steer it."
                )
            turns.steer(change, message)
        elif turn:
            assert means and started
            _check_room(turns, message)
            turns.enqueue(change, message, started, means, counts_from_start=not request.since)
            reply.queued = True
        else:
            assert means and started
            self.opening.furnish(turns.row)
            turns.row.lead = request.lead if is_appointing else turns.row.lead
            turns.start(change, message, started, means)
        if question := turn and turn.open_question:
            reply.question.CopyFrom(question)
        reply.conversation.CopyFrom(turns.row)
        return await command.commit(change, reply, row.id)

    async def unqueue(self, request: api.UnqueueRequest, command: Command) -> api.UnqueueReply:
        turns, event = await self._queued(request)
        queued, caller, means = event.message_queued, command.caller, None
        if request.send:
            if queued.message.shell:
                means = await self.environments.for_commands(request.environment, caller)
            else:
                model, effort = queued.turn.model, queued.turn.reasoning
                means = await self.environments.means(model, effort, request.environment, caller)
            turns, event = await self._queued(request)
        self.roster.check_open()
        caller.check()
        change = Change()
        if means is None:
            turns.drop(change, event, by=caller.name)
        elif not turns.history.turn:
            self.opening.furnish(turns.row)
            turns.start(change, taken_off(event, caller.fingerprint), turn_of(queued), means)
        elif turns.can_be_steered and not (
            queued.message.shell or queued.message.compact or queued.message.to
        ):
            turns.steer(change, taken_off(event, caller.fingerprint))
        else:
            raise Refusal("That cannot go until this turn has ended. It stays on the queue.")
        return await command.commit(change, api.UnqueueReply(message=queued.message), turns.row.id)

    async def interrupt(
        self, request: api.InterruptRequest, command: Command
    ) -> api.InterruptReply:
        turns = await self.roster.get(request.conversation)
        turn = turns.history.turn
        change = Change()
        reply = api.InterruptReply()
        if turn and not 0 < request.seen < turn.number:
            if turn.started.headless:  # Its client reads no further than the turn's end.
                await turns.wind_down()
            if turns.history.turn is turn and not turns.broken:
                turns.stop(change, pb.STOP_INTERRUPTED, f"Interrupted by {command.caller.name}.")
            reply.interrupted = True
        await command.commit(change, reply)
        await turns.stopped()
        return reply

    async def background(
        self, request: api.BackgroundRequest, command: Command
    ) -> api.BackgroundReply:
        jobs = (await self.roster.get(request.conversation)).jobs
        if jobs.foreground is None or jobs.foreground.done():
            raise Refusal("No command is running.")
        if jobs.running >= MOST_RUNNING:
            raise Refusal(f"{MOST_RUNNING} jobs are running, which is the most.")
        jobs.foreground.set_result(None)
        return await command.commit(Change(), api.BackgroundReply())

    def _set_up(
        self, change: Change, turns: Turns, first: pb.UserMessage, means: Means, *, yolo: bool
    ) -> None:
        """A new worktree's set-up goes ahead of the first message, judged as a task's is."""
        for text in self.opening.settings.load(governing(turns.row)).settings.project.setup:
            message = pb.UserMessage(text=text, shell=True, pin=first.pin)
            started = pb.TurnStarted(yolo=yolo, duty=Duty(check=True, network=True))
            message.device = started.device = first.device
            message.fingerprint = started.fingerprint = first.fingerprint
            begin = turns.enqueue if turns.history.turn else turns.start
            begin(change, message, started, Means(None, means.variables))

    def _message(self, request: api.SendRequest, command: Command) -> pb.UserMessage:
        if not (request.text.strip() or request.attachments or request.compact):
            raise Invalid("The message is empty.")
        if len(request.text.encode()) > MAX_MESSAGE_BYTES:
            raise Invalid(
                f"A message may have {MAX_MESSAGE_BYTES // MIB} MB. Attach a file instead."
            )
        if not 0 <= request.timeout <= _LONGEST_TIMEOUT:
            raise Invalid("A timeout is a number of seconds, of at most a year.")
        if request.max_cost < 0:
            raise Invalid("A cap on cost is a number of US dollars.")
        if request.shell + request.compact + bool(request.attachments) > 1:
            raise Invalid("A shell command, a compaction and files each need their own message.")
        return pb.UserMessage(
            text=request.text,
            device=command.caller.name,
            fingerprint=command.caller.fingerprint,
            command_id=command.id,
            attachments=self.attachments.name(request.attachments),
            shell=request.shell,
            compact=request.compact,
        )

    async def _means(
        self, row: pb.Conversation, request: api.SendRequest, command: Command, to: str
    ) -> Means:
        if request.shell:
            return await self.environments.for_commands(request.environment, command.caller)
        if to:
            means = await self.environments.means(to, "", request.environment, command.caller)
        else:
            means = await self.opening.means(row, request, command.caller)
        if request.max_cost and means.provider and not means.provider.price_known:
            raise Refusal(
                f"The price of {means.model} is unknown, so --max-cost cannot be kept. Cap the run "
                "with --max-turns, --timeout or --max-hours instead."
            )
        return means

    def _started(
        self, request: api.SendRequest, message: pb.UserMessage, means: Means, row: pb.Conversation
    ) -> pb.TurnStarted:
        started = pb.TurnStarted(device=message.device, fingerprint=message.fingerprint)
        if request.shell:
            return started
        started.aside = bool(message.to)
        since = request.since if 0 < request.since < now() else now()
        for name in ("yolo", "max_steps", "max_cost", "no_compact", "headless", "debug"):
            setattr(started, name, getattr(request, name))
        started.model, started.reasoning, started.since = means.model, means.effort, since
        started.deadline = since + round(request.timeout * 1000) if request.timeout else 0
        started.window = self.opening.window(means, row)
        started.allowance.CopyFrom(self.projects.allowance(message.pin))
        caps = started.max_steps, started.allowance.steps
        started.max_steps = min(filter(None, caps), default=0)
        return started

    async def _existing(self, request: api.SendRequest) -> Turns | None:
        if request.HasField("place") and not self.roster.has(request.conversation):
            return None
        return await self.roster.get(request.conversation)

    async def _queued(self, request: api.UnqueueRequest) -> tuple[Turns, pb.Event]:
        turns = await self.roster.get(request.conversation)
        if event := turns.history.queued.get(request.number):
            return turns, event
        raise Refusal("That message is no longer on the queue.")


def _address(message: pb.UserMessage) -> None:
    """If it is for a program's own thread, say whose, and which words it gets."""
    if found := _ADDRESSED.fullmatch(message.text):
        message.to, message.expanded = found[1].lower(), found[2] or ""
        if not (message.expanded or message.attachments):
            raise Invalid(f"Write it as: @{message.to} TEXT")


def _first_words(message: pb.UserMessage) -> str:
    return message.text.strip() or next((each.name for each in message.attachments), "Untitled")


def _check_room(turns: Turns, message: pb.UserMessage) -> None:
    queued = turns.history.queued.values()
    size = message.ByteSize() + sum(event.ByteSize() for event in queued)
    if len(queued) >= _MOST_QUEUED or size > _MOST_QUEUED_BYTES:
        raise Refusal(
            f"The queue is full, at {_MOST_QUEUED} messages or {_MOST_QUEUED_BYTES // MIB} MB."
        )
