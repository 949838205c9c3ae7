"""One wire format's requests and replies, driven in the test's own process with no engine."""

from farhand_proto.events_pb2 import Delta, Event, ToolResult, UserMessage
from farhand_server.providers.formats import FORMATS, open_model
from farhand_server.providers.model import Provider
from farhand_server.providers.sse import EventSplitter
from farhand_server.tools.tool import Schema

APIS = list(FORMATS)
TOOLS = [Schema("read", "Read a file.", {"type": "object", "properties": {}})]


class Wire:
    """A conversation with the scripted model. `fields` are the provider's."""

    def __init__(self, http, model, api, /, tools=TOOLS, **fields):
        provider = Provider(
            **{"name": "mock", "model": "one", **fields}, base_url=model.url, api=api
        )
        self.model = open_model(http, provider, "Be brief.", tools)
        self.entries = [message("Begin")]
        self.live = Heard()
        self._scripted = model

    async def step(self, *script):
        """One step. The reply joins the entries, with a result for each of its calls."""
        self._scripted.script(*script)
        self.live = Heard()
        reply = await self.model.reply(self.entries, self.live)
        self.entries.append(Event(reply=reply))
        for call in reply.calls:
            result = ToolResult(call_id=call.id, text=f"did {call.arguments}")
            self.entries.append(Event(tool_result=result))
        return reply


class Heard:
    """A sink for live text. It takes only what could be sent on to a client."""

    def __init__(self):
        self.text = self.reasoning = ""

    def __call__(self, part, text):
        Delta(part=part, text=text).SerializeToString()
        if part == Delta.PART_TEXT:
            self.text += text
        else:
            self.reasoning += text


def message(text, *paths):
    attachments = [{"path": str(path), "size": path.stat().st_size} for path in paths]
    return Event(user_message=UserMessage(text=text, attachments=attachments))


def fold(api, pieces, live=None):
    """The reply that a stream makes when it comes in these pieces."""
    provider = Provider("mock", "http://127.0.0.1/v1", model="one", api=api)
    folding, splitter = FORMATS[api][1](provider, live or Heard()), EventSplitter()
    for piece in pieces:
        folding.feed(splitter.feed(piece))
    folding.feed(splitter.feed(b"\n\n"), last=True)
    return folding.finish()


def calls_of(reply):
    return [(call.name, call.arguments) for call in reply.calls]
