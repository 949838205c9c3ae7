"""Lends one conversation's media tools its providers, its limits on spend and its rewind."""

import contextlib
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from farhand_proto.events_pb2 import Event, Notice, Purchase, Usage
from farhand_server.agents.agent import Recorder
from farhand_server.agents.meter import Meter
from farhand_server.agents.tracking import Tracker
from farhand_server.conversations.environments import Means
from farhand_server.errors import Invalid, Refusal
from farhand_server.late import import_apart
from farhand_server.permissions.access import Write
from farhand_server.providers.catalog import Catalog
from farhand_server.providers.model import MACHINE, ModelError, Provider
from farhand_server.settings.schema import Models
from farhand_server.tools.studio import MOST_BYTES, Progress

if TYPE_CHECKING:
    from farhand_server.providers.media.counter import Counter

# What one at an unknown price counts as under limits.daily_tokens: some cents, or some dollars.
_TOKENS = {"image": 50_000, "speech": 20_000, "music": 50_000, "video": 1_000_000}
# What is held back under limits.daily_usd for one that is under way, as it is booked at its end.
_USD = {"image": 0.25, "speech": 0.1, "music": 0.25, "video": 5}


@dataclass
class Studio:
    catalog: Catalog
    recorder: Recorder
    tracker: Tracker
    is_seat: bool
    # Those of the newest step.
    models: Models = field(default_factory=Models.model_construct)
    means: Means = field(default_factory=lambda: Means(None, {}))
    meter: Meter | None = None
    # The orders whose outcome is not known, each with the person's message that it followed.
    _in_doubt: set[tuple[object, ...]] = field(default_factory=set)
    _under_way: list[str] = field(default_factory=list)
    _said: set[str] = field(default_factory=set)

    def with_(self, means: Means, models: Models) -> Self:
        self.means, self.models = means, models
        return self

    def begin(self, meter: Meter) -> None:
        self.meter = meter
        for kind, model in self.models:
            if model and model not in self._said and not self.offers(kind):
                self._said.add(model)
                text = f'models.{kind} is "{model}", but {MACHINE} has no such provider connected.'
                self.recorder.record(Event(notice=Notice(text=text)))

    @property
    def may_outlast_the_call(self) -> bool:
        return not (self.is_seat or (self.meter and (self.meter.max_cost or self.meter.turn_usd)))

    @property
    def cause(self) -> int:
        history = self.recorder.history
        return history.turn.running.number if history.turn and history.turn.running else 0

    def offers(self, kind: str) -> bool:
        return self._find(kind) is not None

    def base_url(self, kind: str) -> str:
        return self._provider(kind).base_url

    def check(self, kind: str, wishes: Mapping[str, object]) -> None:
        assert self.meter
        provider = self._provider(kind)
        self.meter.check(provider)
        if not provider.is_free and self._may_reach_a_limit(self.meter):
            raise Refusal(
                "The media that is still being made may use up today's limit on spend. "
                "Wait until its jobs have ended."
            )
        if self._order(kind, wishes) in self._in_doubt:
            raise Refusal(
                "This very request may already have been charged for, so it is not sent again "
                "until the user has been told and has answered."
            )

    async def buy(self, kind: str, wishes: Mapping[str, object], progress: Progress) -> bytes | str:
        self._under_way.append(kind)
        try:
            return await self._buy(kind, wishes, progress)
        finally:
            self._under_way.remove(kind)

    async def _buy(
        self, kind: str, wishes: Mapping[str, object], progress: Progress
    ) -> bytes | str:
        await import_apart("farhand_server.providers.media.makers")
        from farhand_server.providers.media.counter import Counter
        from farhand_server.providers.media.makers import MAKERS

        provider, order = self._provider(kind), self._order(kind, wishes)
        # Only an image's answer counts the tokens by which it is priced.
        if kind == "image" and not provider.preset.reports_cost:
            provider = await self.catalog.priced(provider)
        is_priced = provider.price_known or provider.is_free
        if self.meter and self.meter.max_cost and not is_priced:
            raise Refusal(
                f"The price of {_name(provider)} is unknown, so --max-cost cannot be kept."
            )
        counter = Counter(provider, progress, MOST_BYTES)
        self._in_doubt.add(order)
        try:
            made = await MAKERS[kind](counter, wishes)
        except ModelError as error:
            if counter.usage is None:
                self._in_doubt.discard(order)
                raise Refusal(str(error)) from None
            raise Refusal(
                f"{error} It may have been charged for, so it was not sent again. Tell the user."
            ) from None
        finally:
            self._book(kind, counter)
        self._in_doubt.discard(order)
        return made

    @contextlib.asynccontextmanager
    async def recording(self, path: Path, cause: int) -> AsyncIterator[None]:
        recording = await self.tracker.begin(Write(path))
        try:
            yield
        finally:
            if recording:
                await self.tracker.end(recording, cause)

    def _may_reach_a_limit(self, meter: Meter) -> bool:
        limits, today = meter.settings().settings.limits, meter.ledger.today()
        usd = sum(_USD[kind] for kind in self._under_way)
        tokens = sum(_TOKENS[kind] for kind in self._under_way)
        return bool(self._under_way) and (
            0 < limits.daily_usd <= today.usd + usd
            or 0 < limits.daily_tokens <= today.capped_tokens + tokens
        )

    def _book(self, kind: str, counter: "Counter") -> None:
        assert self.meter
        if counter.usage is not None:
            provider = counter.provider
            usage = Usage(cost_usd=0) if provider.is_free else counter.usage
            self.meter.add_purchase(provider, usage, _TOKENS[kind])
            self.recorder.record(Event(purchase=Purchase(model=_name(provider), usage=usage)))

    def _order(self, kind: str, wishes: Mapping[str, object]) -> tuple[object, ...]:
        point = self.recorder.history.points.last
        return point and point.event.number, kind, *wishes.items()

    def _find(self, kind: str) -> Provider | None:
        name, _, model = getattr(self.models, kind).partition("/")
        if not name:
            return None
        means = self.means
        try:
            found = self.catalog.connected(name.lower(), [means.with_keys])
        except Invalid:
            return None
        # A far client's turn may have its key from a local client's environment.
        if not found and (own := means.provider) and own.name == name.lower() and not own.native:
            found = Provider(own.name, own.base_url, own.key, proxy=own.proxy, preset=own.preset)
        return found and replace(found, model=model)

    def _provider(self, kind: str) -> Provider:
        if provider := self._find(kind):
            return provider
        raise Refusal(f"models.{kind} no longer names a connected provider.")


def _name(provider: Provider) -> str:
    return f"{provider.name}/{provider.model}"
