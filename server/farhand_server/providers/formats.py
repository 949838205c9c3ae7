"""One conversation's calls to a model, in whichever wire format its provider speaks."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from farhand_proto.events_pb2 import Event, Reply
from farhand_server.providers.chat_completions import ChatTranscript
from farhand_server.providers.chat_stream import ChatFold
from farhand_server.providers.folding import Fold
from farhand_server.providers.http import Http
from farhand_server.providers.messages import MessagesTranscript
from farhand_server.providers.messages_stream import MessagesFold
from farhand_server.providers.model import Model, ModelError, Provider, Sink, ToolSchema
from farhand_server.providers.responses import ResponsesTranscript
from farhand_server.providers.responses_stream import ResponsesFold
from farhand_server.providers.transcript import Concessions, Transcript
from farhand_server.providers.truncation import Truncation

FORMATS: dict[str, tuple[type[Transcript], Callable[[Provider, Sink], Fold]]] = {
    "chat": (ChatTranscript, ChatFold),
    "messages": (MessagesTranscript, MessagesFold),
    "responses": (ResponsesTranscript, ResponsesFold),
}

# Entries that are encoded in one pass of the event loop.
_AT_ONCE = 100
_OPTIONAL_FIELD = re.compile(
    r"stream_options|cache_control|prompt_cache_key|reasoning.summar|ncrypted content is not supp"
)
_REASONING_MISSING = re.compile("reasoning_content.{0,60}(passed back|missing)")
# Signed reasoning is void once what came before it has changed, as after a compaction.
_REASONING_VOID = re.compile(
    r"signature|thinking.{0,3} block|encrypted.content|reasoning_(content|details)|'reasoning'"
)
_IMAGE = re.compile("image|vision|multimodal", re.IGNORECASE)


def open_model(http: Http, provider: Provider, system: str, tools: Sequence[ToolSchema]) -> Model:
    return _Model(http, provider, system, tools)


class _Model:
    def __init__(
        self, http: Http, provider: Provider, system: str, tools: Sequence[ToolSchema]
    ) -> None:
        self.provider = provider
        self.warning = ""
        self.sent = b""
        self._http = http
        kind, self._new_fold = FORMATS[provider.api]
        concessions = Concessions(filled=provider.preset.wants_reasoning)
        self._transcript = kind(provider, system, tuple(tools), concessions)
        self._truncation = Truncation(provider)

    async def take_in(self, entries: Sequence[Event]) -> None:
        if not 0 <= len(entries) - self._transcript.count <= _AT_ONCE:
            transcript, entries = self._leading_to(entries), list(entries)
            while len(entries) - transcript.count > _AT_ONCE:
                transcript.extend(entries, transcript.count + _AT_ONCE)
                await asyncio.sleep(0)

    def size(self, entries: Sequence[Event]) -> int:
        return self._written(entries).size

    async def reply(self, entries: Sequence[Event], live: Sink) -> Reply:
        self.warning = ""
        entries = list(entries)
        while True:
            transcript, fold = self._written(entries), self._new_fold(self.provider, live)
            try:
                body = self.sent = await transcript.body()
            except OSError as error:
                raise self._without_images(f"{error.filename} cannot be read.", entries) from None
            try:
                await self._http.stream(self.provider, transcript.path, body, fold)
                reply = fold.finish()
            except ModelError as error:
                error.usage = fold.usage()
                if not (error.usage or fold.flowing) and self._concede(error, entries):
                    continue
                if transcript.images and _may_be_about_images(error):
                    raise self._without_images(str(error), entries) from None
                raise
            self.warning = self._truncation.warning(transcript.words, reply.usage.tokens_in)
            return reply

    def _written(self, entries: Sequence[Event]) -> Transcript:
        self._leading_to(entries).extend(entries)
        return self._transcript

    def _leading_to(self, entries: Sequence[Event]) -> Transcript:
        if not self._transcript.leads_to(entries):
            self._start_over(replace(self._transcript.concessions, blind=0, thoughtless=0))
        return self._transcript

    def _start_over(self, concessions: Concessions) -> None:
        old = self._transcript
        self._transcript = type(old)(self.provider, old.system, old.tools, concessions)

    def _concede(self, error: ModelError, entries: Sequence[Event]) -> bool:
        """Drop or add what a refusal names, if the request means the same either way."""
        said, before = str(error), self._transcript.concessions
        if error.status not in (400, 404, 422) or error.overflow:
            return False
        if "effort" in said and self.provider.effort != "auto":
            return False
        if not before.lean and _OPTIONAL_FIELD.search(said):
            self._start_over(replace(before, lean=True))
        elif not before.filled and _REASONING_MISSING.search(said):
            self._start_over(replace(before, filled=True))
        elif self._transcript.natives and _REASONING_VOID.search(said):
            self._start_over(replace(before, thoughtless=len(entries)))
        return self._transcript.concessions != before

    def _without_images(self, why: str, entries: Sequence[Event]) -> ModelError:
        """Most APIs have no way to ask whether a model can see."""
        self._start_over(replace(self._transcript.concessions, blind=len(entries)))
        return ModelError(f"{why} The model will get the images' paths only.", passing=True, wait=0)


def _may_be_about_images(error: ModelError) -> bool:
    if error.overflow:
        return error.status == 413
    named = error.status not in (0, 401, 402, 429) and _IMAGE.search(str(error))
    return bool(named) or (error.status in (400, 415, 422) and "effort" not in str(error))
