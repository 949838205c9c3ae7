"""Folds a stream's events into one reply: the part that every wire format shares."""

import contextlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, cast

from pydantic_core import from_json

from farhand_proto.events_pb2 import Delta, Native, Reply, ToolCall, Usage
from farhand_proto.wire import MIB, as_text, new_id
from farhand_server.providers.model import ModelError, Provider, Sink
from farhand_server.providers.offers import cost, count, dollars
from farhand_server.providers.refusals import refusal_in_stream
from farhand_server.providers.transcript import is_shallow

_LONGEST_REPLY = 4 * MIB
_LONGEST_NATIVE = 8 * MIB
_MOST_CALLS = 128
# A delta of one letter comes in about 300 bytes.
_LONGEST_STREAM = 256 * MIB
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError, RecursionError)

_decode = json.JSONDecoder().raw_decode


@dataclass
class Call:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class Prose:
    """Text that arrives in pieces, some of which end between the halves of a surrogate pair."""

    def __init__(self, part: Delta.Part.ValueType) -> None:
        self.new: list[str] = []
        self.size = 0
        self._part = part
        self._sent: list[str] = []

    def send(self, live: Sink) -> None:
        text = "".join(self.new)
        self.new.clear()
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self.new[:] = text[:-1], text[-1]
        if text:
            self.size += len(text)
            self._sent.append(as_text(text))
            live(self._part, self._sent[-1])

    def paragraph(self) -> None:
        if self.size or self.new:
            self.new.append("\n\n")

    def whole(self) -> str:
        return as_text("".join(self._sent + self.new))


class Fold(ABC):
    def __init__(self, provider: Provider, live: Sink) -> None:
        self.provider = provider
        self.text = Prose(Delta.PART_TEXT)
        self.reasoning = Prose(Delta.PART_REASONING)
        self.calls: list[Call] = []
        self.counted: Usage | None = None
        # The model has stopped; it was stopped early; the stream has no more to say.
        self.stopped = self.cut = self.ended = False
        # The bytes of the events so far.
        self.read = 0
        self._live = live

    @abstractmethod
    def add(self, event: Any) -> None:
        """Take one event. One of the wrong shape may raise whatever that leads to."""

    @abstractmethod
    def native(self) -> Any:
        """What has to be sent back with this reply, if anything."""

    @property
    def flowing(self) -> bool:
        """Whether silence now would be a stall, and not the model reading or thinking."""
        return bool(self.text.size or self.reasoning.size or self.calls)

    def feed(self, events: list[bytes], *, last: bool = False) -> bool:
        """Returns whether any was more than a keep-alive. The `last` one may be cut anywhere."""
        moved, add = False, self.add
        try:
            for event in self._decoded(events):
                if self.ended:
                    break
                if event.get("type") not in ("ping", "keepalive"):
                    moved = True
                    add(event)
            self.reasoning.send(self._live)
            self.text.send(self._live)
        except json.JSONDecodeError:
            if not last:
                raise self._unreadable() from None
        except _MALFORMED:
            raise self._unreadable() from None
        self.read += sum(map(len, events))
        self._check_size(self.text.size + self.reasoning.size)
        return moved

    def _decoded(self, events: list[bytes]) -> Iterable[Any]:
        """Most often each is one JSON value, and one call reads them all in half the time."""
        with contextlib.suppress(ValueError):
            if len(decoded := from_json(b"[%b]" % b",".join(events))) == len(events):
                return cast(list[Any], decoded)
        return self._one_by_one(events)

    def _one_by_one(self, events: list[bytes]) -> Iterator[Any]:
        for data in events:
            text, place = data.decode("utf-8", "replace").strip(), 0
            # A server that leaves out the blank lines has run several events into one.
            while place < len(text) and not self.ended:
                if text[place].isspace():
                    place += 1
                elif text.startswith("[DONE]", place):
                    self.done()
                else:
                    event, place = _decode(text, place)
                    yield event

    def begin_call(self, call_id: Any = "", name: Any = "") -> Call:
        self.calls.append(call := Call(call_id or "", name or ""))
        self._check_size(0)
        return call

    def failure(self, error: Any) -> ModelError:
        """An error inside the stream voids the reply, even after its last word."""
        self.stopped = False
        return refusal_in_stream(self.provider, error)

    def done(self) -> None:
        """The stream said [DONE]."""
        self.ended = True

    def finish(self) -> Reply:
        if not self.stopped:
            name = self.provider.name
            raise ModelError(f"The reply from {name} broke off before its end.", passing=True)
        try:
            reply = Reply(text=self.text.whole(), reasoning=self.reasoning.whole())
            for call in self.calls:
                call_id = as_text(call.id[:256])
                unique = call_id and all(call_id != earlier.id for earlier in reply.calls)
                reply.calls.append(
                    ToolCall(
                        id=call_id if unique else f"call_{new_id(16)}",
                        name=as_text(call.name[:256]) or "unnamed",
                        # Blank arguments stand for none, but these had only not begun.
                        arguments=as_text("".join(call.arguments)) or ("{" if self.cut else "{}"),
                    )
                )
            reply.cut = self.cut and not self.calls
            native = None if reply.cut else self.native()
            native = native if is_shallow(native) else None
            data = json.dumps(native, separators=(",", ":"), allow_nan=False).encode()
        except _MALFORMED:
            raise self._unreadable() from None
        self._check_size(reply.ByteSize())
        if native and len(data) <= _LONGEST_NATIVE:
            reply.native.CopyFrom(Native(origin=self.provider.origin, data=data))
        if usage := self.usage():
            reply.usage.CopyFrom(usage)
        return reply

    def usage(self) -> Usage | None:
        """The counts so far, with their cost: the provider's own, else by the model's price."""
        usage, price = self.counted, self.provider.offer.price
        if usage is None or usage.HasField("cost_usd"):
            return usage
        if price and (usage.tokens_in or self.provider.preset.local):
            parts = usage.tokens_cached, usage.tokens_cache_written
            usage.cost_usd = cost(price, usage.tokens_in, usage.tokens_out, *parts)
        return usage

    def _check_size(self, size: int) -> None:
        if size > _LONGEST_REPLY or len(self.calls) > _MOST_CALLS or self.read > _LONGEST_STREAM:
            self.stopped = False
            raise ModelError(
                f"The reply from {self.provider.name} ran past {_LONGEST_REPLY // MIB} MB "
                f"or {_MOST_CALLS} calls."
            )

    def _unreadable(self) -> ModelError:
        self.stopped = False
        return ModelError(f"{self.provider.name} sent a chunk that cannot be read.", passing=True)


def error_in(event: Any) -> Any:
    """The error that an event holds. llama.cpp and vLLM also send one that is nothing else."""
    return event.get("error") or (isinstance(event.get("message"), str) and event)


def openai_usage(usage: Any, sent: str, received: str) -> Usage:
    """`sent` and `received` are the names of the two counts."""
    details = usage.get(f"{sent}_details") or {}
    # DeepSeek and Moonshot have names of their own.
    cached = usage.get("prompt_cache_hit_tokens") or usage.get("cached_tokens")
    # OpenRouter's credits are US dollars. With the user's own key for a host, it is only a fee.
    charged = dollars(usage.get("cost"))
    if charged is not None and usage.get("is_byok"):
        upstream = dollars((usage.get("cost_details") or {}).get("upstream_inference_cost"))
        charged = None if upstream is None else charged + upstream
    return Usage(
        tokens_in=count(usage.get(sent)),
        tokens_out=count(usage.get(received)),
        tokens_cached=count(details.get("cached_tokens") or cached),
        tokens_cache_written=count(details.get("cache_write_tokens")),
        cost_usd=charged,
    )


def as_arguments(given: object) -> str:
    """Some servers send a call's arguments as an object, and not as its text."""
    return given if isinstance(given, str) else json.dumps(given)
