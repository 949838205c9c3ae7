"""The two reviewers of the gate, as seats and a stage of an approach."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from farhand_proto.approaches_pb2 import Approach, Stage
from farhand_server.conversations.environments import Environments
from farhand_server.providers.catalog import Catalog
from farhand_server.settings.files import SettingsFiles
from farhand_server.tasks.sponsor import Sponsor

REVIEWERS = 2


@dataclass(frozen=True)
class Panel:
    settings: SettingsFiles
    environments: Environments
    catalog: Catalog

    def is_on(self, project: Path) -> bool:
        return self.settings.load(project).settings.review.gate

    async def amend(self, approach: Approach, project: Path, sponsor: Sponsor) -> None:
        """Under the gate, whatever changes files ends with it."""
        is_implementing = approach.scope == Approach.SCOPE_IMPLEMENT
        if is_implementing and self.is_on(project) and not is_gated(approach):
            await self.seat(approach, project, sponsor)

    async def seat(self, approach: Approach, project: Path, sponsor: Sponsor) -> None:
        name = next(_unused("gate", {stage.name for stage in approach.stages}))
        stage = approach.stages.add(name=name, kind=Stage.KIND_REVIEW, gate=True)
        names = _unused("gate", {"gate", *(seat.name for seat in approach.seats)})
        prompt = Path(__file__).with_name("reviewer.md").read_text()
        for name, model in zip(names, await self._models(project, sponsor), strict=False):
            seat = approach.seats.add(name=name, role="reviews for the gate", prompt=prompt)
            seat.model, seat.reasoning = model, "auto" if model else ""
            stage.seats.append(name)

    async def _models(self, project: Path, sponsor: Sponsor) -> list[str]:
        """An empty one is the task's own."""
        settings = self.settings.load(project).settings
        if not (models := settings.review.models) and settings.teams.agents:
            searched = await self.environments.searched(sponsor.environment, sponsor.caller)
            models = sorted(await self.catalog.agents(searched))
        return [*models, *[""] * REVIEWERS][:REVIEWERS]


def is_gated(approach: Approach) -> bool:
    readers = {seat.name for seat in approach.seats if not seat.writes}
    return any(s.gate and len(readers & {*s.seats}) >= REVIEWERS for s in approach.stages)


def _unused(stem: str, taken: set[str]) -> Iterator[str]:
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(1)))
    return (name for name in names if name not in taken)
