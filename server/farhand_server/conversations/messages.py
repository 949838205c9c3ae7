"""Sending a message, which starts or steers a turn, and interrupting one."""

from dataclasses import dataclass

from farhand_proto import events_pb2 as pb
from farhand_proto.conversations_pb2 import InterruptReply, InterruptRequest, SendReply, SendRequest
from farhand_proto.wire import MAX_MESSAGE_BYTES, MIB, now
from farhand_server.agents.history import History
from farhand_server.conversations.environments import Environments, Means
from farhand_server.conversations.opening import Opening
from farhand_server.conversations.roster import Roster
from farhand_server.conversations.turns import Turns
from farhand_server.errors import Invalid
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.workspaces.attachments import Attachments
from farhand_server.workspaces.places import directory

_LONGEST_TIMEOUT = 366 * 24 * 3600


@dataclass(frozen=True)
class Messages:
    roster: Roster
    opening: Opening
    environments: Environments
    attachments: Attachments

    async def send(self, request: SendRequest, command: Command) -> SendReply:
        message = self._message(request, command)
        # Looking a model up takes time, in which the conversation may change. So look at the
        # conversation again after it, and await nothing from that look until the commit.
        means = None
        turns = await self._existing(request)
        if turns is None or turns.history.turn is None:
            wanted = request.model or (turns.row.model if turns else "")
            means = await self.environments.means(wanted, request.environment, command.caller)
            turns = await self._existing(request)
        self.roster.check_open()
        command.caller.check()
        change = Change()
        turns = turns or self._begin(change, request, message, command)
        reply = SendReply(position=turns.recorder.journal.position())
        if turn := turns.history.turn:
            turns.steer(change, message)
            if question := turn.open_question:
                reply.question.CopyFrom(question)
        else:
            assert means
            directory(turns.row.workspace)
            turns.start(change, message, _started(request, message, means), means)
        reply.conversation.CopyFrom(turns.row)
        return await command.commit(change, reply)

    async def interrupt(self, request: InterruptRequest, command: Command) -> InterruptReply:
        turns = await self.roster.get(request.conversation)
        turn = turns.history.turn
        change = Change()
        reply = InterruptReply()
        if turn and not 0 < request.seen < turn.number:
            turns.stop(change, pb.STOP_INTERRUPTED, f"Interrupted by {command.caller.name}.")
            reply.interrupted = True
        await command.commit(change, reply)
        await turns.stopped()
        return reply

    def _message(self, request: SendRequest, command: Command) -> pb.UserMessage:
        if not request.text.strip() and not request.attachments:
            raise Invalid("The message is empty.")
        if len(request.text.encode()) > MAX_MESSAGE_BYTES:
            raise Invalid(
                f"A message may have {MAX_MESSAGE_BYTES // MIB} MB. Attach a file instead."
            )
        if not 0 <= request.timeout <= _LONGEST_TIMEOUT:
            raise Invalid("A timeout is a number of seconds, of at most a year.")
        return pb.UserMessage(
            text=request.text,
            device=command.caller.name,
            fingerprint=command.caller.fingerprint,
            command_id=command.id,
            attachments=self.attachments.name(request.attachments),
        )

    async def _existing(self, request: SendRequest) -> Turns | None:
        if request.HasField("place") and not self.roster.has(request.conversation):
            return None
        return await self.roster.get(request.conversation)

    def _begin(
        self, change: Change, request: SendRequest, message: pb.UserMessage, command: Command
    ) -> Turns:
        project = self.opening.project(request.place, request.environment, command.caller)
        row = self.opening.draft(request.conversation, project)
        self.opening.store(
            change, row, project, message.text.strip() or message.attachments[0].name
        )
        return self.roster.add(row, History())


def _started(request: SendRequest, message: pb.UserMessage, means: Means) -> pb.TurnStarted:
    return pb.TurnStarted(
        model=means.model,
        yolo=request.yolo,
        device=message.device,
        max_steps=request.max_steps,
        deadline=now() + round(request.timeout * 1000) if request.timeout else 0,
    )
