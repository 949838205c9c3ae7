"""Acting on the turn: its queue, its running command, and summarising."""

from functools import partial

from farhand_client.errors import Failure
from farhand_client.link.api import Api
from farhand_client.tui import entries
from farhand_client.tui.actions.needs import begun, opened
from farhand_client.tui.menu import Item, Page
from farhand_client.tui.parts import Parts
from farhand_proto.conversations_pb2 import (
    BackgroundRequest,
    SendRequest,
    UnqueueReply,
    UnqueueRequest,
)
from farhand_proto.wire import as_text, new_id


@begun
def compact(parts: Parts, words: str) -> None:
    parts.outgoing.send(SendRequest(text=as_text(parts.box.pastes.unfold(words)), compact=True))


def background(parts: Parts, words: str) -> None:
    shown = parts.view.shown
    if not shown.replica.runs_a_command:
        parts.screen.hint = "No command is running. Alt+e opens the editor."
        return
    request = BackgroundRequest(command_id=new_id(), conversation=shown.conversation.id)
    parts.connection.ask(lambda api: api.conversations.Background(request))


@opened
def show_queue(parts: Parts, words: str) -> None:
    shown = parts.view.shown
    if not shown.replica.queue:
        raise Failure("Nothing is queued. During a turn, tab queues the draft.")

    def unqueue(number: int, *, send: bool = False, edit: bool = False) -> None:
        request = UnqueueRequest(
            command_id=new_id(), conversation=shown.conversation.id, number=number, send=send
        )

        def rpc(api: Api) -> UnqueueReply:
            request.environment.CopyFrom(api.environment)
            return api.conversations.Unqueue(request)

        def done(reply: UnqueueReply) -> None:
            shown.replica.queue.pop(number, None)
            if edit:
                parts.box.replace(entries.draft_of(reply.message))
                if reply.message.attachments:
                    parts.screen.say("Its text is back in the box, without its files.")

        parts.connection.ask(rpc, done)

    items = [
        Item(
            entries.as_typed(message),
            "" if message.device == shown.device else message.device,
            partial(unqueue, number, send=True),
            {"tab": partial(unqueue, number, edit=True), "c-x": partial(unqueue, number)},
        )
        for number, message in shown.replica.queue.items()
    ]
    parts.menu.show(
        Page("Queued messages", items, "enter sends it now · tab edits · ctrl+x cancels")
    )
