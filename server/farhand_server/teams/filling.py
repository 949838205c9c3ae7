"""Fills seats. What a template prefers and cannot have gives way, with a note on the seat."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from farhand_proto.approaches_pb2 import Approach, Seat
from farhand_proto.teams_pb2 import Adjustment
from farhand_server.conversations.environments import Environments, Means
from farhand_server.errors import Invalid, Refusal
from farhand_server.providers.catalog import Catalog
from farhand_server.providers.offers import EFFORTS
from farhand_server.settings.files import SettingsFiles
from farhand_server.tasks.sponsor import Sponsor
from farhand_server.teams.adjusting import adjust, seats_named
from farhand_server.teams.reading import approach_of
from farhand_server.teams.shipped import prompt
from farhand_server.tools.blueprint import Blueprint

_FAST_CODER = "fast-coder"


@dataclass(frozen=True)
class Staffing:
    catalog: Catalog
    environments: Environments
    settings: SettingsFiles

    def of(self, project: Path | None, model: str, sponsor: Sponsor) -> "Filling":
        return Filling(self, project, model, sponsor)


class Filling:
    """For one task, whose own model fills each seat that gets no other."""

    def __init__(
        self, staffing: Staffing, project: Path | None, model: str, sponsor: Sponsor
    ) -> None:
        self._staffing = staffing
        self._settings = staffing.settings.load(project).settings
        self._model = model
        self._sponsor = sponsor
        self._found: dict[str, Means | Refusal] = {}

    async def model(self) -> str:
        """The task's; empty if there is none to be had."""
        found = await self._look(self._model)
        return found.model if isinstance(found, Means) else ""

    async def fill(self, name: str, blueprint: Blueprint) -> Approach:
        approach = approach_of(name, blueprint)
        agents = {plan.name: plan.agent or blueprint.agent for plan in blueprint.seats}
        await self._add_fast_coder(approach, {s.name for s in blueprint.seats if s.fast_coder})
        for seat in approach.seats:
            unmet = await self._choose_model(seat, agents.get(seat.name))
            seat.note = " ".join(filter(None, [unmet, await self._choose_effort(seat)]))
        return approach

    async def adjust(self, approach: Approach, adjustments: Iterable[Adjustment]) -> None:
        """A person's choices are no preferences: one that cannot be had is refused."""
        for each in adjustments:
            adjust(approach, each)
            if each.HasField("model") or each.HasField("reasoning"):
                for seat in seats_named(approach, each.seat):
                    await self._reseat(seat, each)

    async def _reseat(self, seat: Seat, wanted: Adjustment) -> None:
        if wanted.HasField("model"):
            seat.model = wanted.model and (await self._means(wanted.model, "auto")).model
        if wanted.HasField("reasoning"):
            effort = wanted.reasoning.strip().lower()
            means = await self._means(seat.model or self._model, effort)
            seat.reasoning, seat.note = means.effort, ""
        else:
            seat.note = await self._choose_effort(seat)

    async def _add_fast_coder(self, approach: Approach, builders: set[str]) -> None:
        helped = [seat for seat in approach.seats if seat.name in builders and seat.writes]
        is_taken = any(seat.name == _FAST_CODER for seat in approach.seats)
        if not (model := self._settings.teams.fast_coder) or not helped or is_taken:
            return
        if isinstance(found := await self._look(model), Refusal):
            raise Invalid(f"{found} The model was chosen by the setting teams.fast_coder.")
        for seat in helped:
            seat.helper = _FAST_CODER
        helper = approach.seats.add(name=_FAST_CODER, model=model, reasoning="auto", writes=True)
        helper.role, helper.prompt = "does mechanical parts", prompt("fast_coder")

    async def _choose_model(self, seat: Seat, agent: str | None) -> str:
        teams, own = self._settings.teams, await self.model()
        wanted = seat.model or (teams.second if agent == "second" else "")
        if wanted:
            found = await self._look(wanted)
            seat.model = found.model if isinstance(found, Means) else ""
            return "" if seat.model else f"It prefers {wanted}, which cannot be had here."
        own_agent = own.partition("/")[0]
        if agent in (None, "first", own_agent) or not teams.agents:
            return ""
        sponsor, environments = self._sponsor, self._staffing.environments
        searched = await environments.searched(sponsor.environment, sponsor.caller)
        for each in sorted(await self._staffing.catalog.agents(searched), reverse=True):
            is_wanted = each == agent or (agent == "second" and each != own_agent)
            if is_wanted and isinstance(found := await self._look(each), Means):
                seat.model = found.model
                return ""
        return f"It prefers {'a second agent' if agent == 'second' else agent}, which is not here."

    async def _choose_effort(self, seat: Seat) -> str:
        """The nearest that its model is known to offer. A wrong guess would fail each request."""
        preferred, found = seat.reasoning, await self._look(seat.model or self._model)
        wanted = preferred or (self._settings.reasoning if seat.model else "auto")
        if wanted == "auto" or isinstance(found, Refusal) or not found.provider:
            return ""
        rank = EFFORTS.index
        offered = found.provider.offer.efforts or ()
        seat.reasoning = min(offered, key=lambda e: abs(rank(e) - rank(wanted)), default="auto")
        if seat.reasoning == wanted or not preferred:
            return ""
        return f"Its model lists no {wanted} effort."

    async def _look(self, model: str) -> Means | Refusal:
        if model not in self._found:
            try:
                self._found[model] = await self._means(model, "auto")
            except Refusal as refusal:
                self._found[model] = refusal
        return self._found[model]

    async def _means(self, model: str, effort: str) -> Means:
        sponsor, environments = self._sponsor, self._staffing.environments
        return await environments.means(model, effort, sponsor.environment, sponsor.caller)
