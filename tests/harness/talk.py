"""One conversation, driven through the API from the test's own process."""

from farhand_client.link.follow import older, watch
from farhand_proto.conversations_pb2 import (
    DescribeRequest,
    InterruptRequest,
    RewindRequest,
    SendRequest,
)
from farhand_proto.inbox_pb2 import AnswerRequest
from farhand_proto.wire import new_id
from harness.calls import send


class Talk:
    def __init__(self, link, workspace):
        self.link = link
        self.id = new_id(12)
        self.workspace = str(workspace)
        self._updates = None
        self._unread = []

    def send(self, text, **fields):
        request = SendRequest(**{"command_id": new_id(), **fields}, conversation=self.id, text=text)
        request.place.workspace = self.workspace
        reply = self.link.call(lambda api: api.conversations.Send(request))
        self._updates = self._updates or watch(self.link, self.id, reply.position)
        return reply

    def next(self, kind):
        """The next event of this kind, without its envelope."""
        while True:
            while self._unread:
                if (event := self._unread.pop(0)).HasField(kind):
                    return getattr(event, kind)
            self._unread += next(self._updates).events

    def hear(self, text):
        """Wait until this has come as live text."""
        heard = ""
        while text not in heard:
            update = next(self._updates)
            self._unread += update.events
            heard += "".join(delta.text for delta in update.live.deltas)

    def turn(self, text, **fields):
        self.send(text, **fields)
        return self.next("turn_ended")

    def answer(self, question, choice, **fields):
        request = AnswerRequest(command_id=new_id(), question=question.id, choice=choice, **fields)
        return self.link.call(lambda api: api.inbox.Answer(request))

    def interrupt(self, **fields):
        request = InterruptRequest(command_id=new_id(), conversation=self.id, **fields)
        return self.link.call(lambda api: api.conversations.Interrupt(request)).interrupted

    def call(self, method, request):
        """`method` is such as "conversations.Rewind". The ids that the request lacks are filled."""
        if "conversation" in request.DESCRIPTOR.fields_by_name and not request.conversation:
            request.conversation = self.id
        return send(self.link, method, request, self.workspace)

    def describe(self):
        return self.call("conversations.Describe", DescribeRequest())

    def rewind(self, to, *, messages=True, files=True, **fields):
        request = RewindRequest(to=to.number, messages=messages, files=files, **fields)
        return self.call("conversations.Rewind", request)

    def events(self, kind=None):
        """The whole journal, or the bodies of one kind of event."""
        pages = [older(self.link, self.id, 0)]
        while pages[-1].has_older:
            pages.append(older(self.link, self.id, pages[-1].events[0].number))
        events = [event for page in reversed(pages) for event in page.events]
        return [getattr(e, kind) for e in events if e.HasField(kind)] if kind else events
