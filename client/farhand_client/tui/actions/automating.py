"""/automate: a lead prepares an automation's approach, and no worker starts."""

from farhand_client.errors import Failure
from farhand_client.tui.actions.needs import opened
from farhand_client.tui.parts import Parts
from farhand_proto.conversations_pb2 import SendRequest
from farhand_proto.wire import as_text


@opened
def automate(parts: Parts, words: str) -> None:
    if parts.view.shown.conversation.scratch:
        raise Failure("An automation needs a project. /workspace PATH opens one.")
    parts.screen.say("A read-only lead prepares it, and starts nothing. /team off is the way back.")
    parts.outgoing.send(SendRequest(text=as_text(parts.box.pastes.unfold(words)), lead="automate"))
