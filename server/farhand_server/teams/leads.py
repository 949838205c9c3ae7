"""A conversation's agent as a lead: what its turns are held to, and what it proposes."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from farhand_proto.cards_pb2 import Card
from farhand_proto.events_pb2 import Conversation, TurnStarted
from farhand_proto.teams_pb2 import LeadRequest
from farhand_proto.work_pb2 import Brief, Duty
from farhand_server.agents.history import History
from farhand_server.conversations.environments import Means
from farhand_server.conversations.leading import check_lead
from farhand_server.conversations.roster import Roster
from farhand_server.conversations.rows import governing
from farhand_server.errors import Invalid, Refusal
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.tasks.approaches import checked
from farhand_server.tasks.sponsor import sponsor_of
from farhand_server.teams.adjusting import hold_checkpoint, narrow
from farhand_server.teams.cards import Cards
from farhand_server.teams.files import Templates
from farhand_server.teams.filling import Staffing
from farhand_server.teams.reading import scope_of
from farhand_server.teams.shipped import prompt
from farhand_server.tools.blueprint import Blueprint, Proposal
from farhand_server.tools.desk import Proposer
from farhand_server.tools.proposing import ProposeApproach

_LOOKING = ("tasks", "items")


@dataclass(frozen=True)
class Leads:
    roster: Roster
    templates: Templates
    staffing: Staffing
    cards: Cards

    async def appoint(self, request: LeadRequest, command: Command) -> Conversation:
        turns = await self.roster.get(request.conversation)
        check_lead(turns.row, request.lead, in_a_turn=bool(turns.history.turn))
        command.caller.check()
        turns.row.lead, change = request.lead, Change(when_failed=[turns.void])
        turns.recorder.save_row(change)
        return await command.commit(change, turns.row, turns.row.id)

    def bind(self, row: Conversation, started: TurnStarted, is_aside: bool) -> None:
        """As a turn starts. One that news begins is a copy of the last, whatever its mode was."""
        started.ClearField("duty")
        if not row.lead:
            return
        started.duty.CopyFrom(Duty(read_only=True, tools=_LOOKING))
        if is_aside:
            return
        listed = "\n".join(
            f"- {name}: {each.summary} Seats: {', '.join(seat.name for seat in each.seats)}."
            for name, each in self.templates.usable(governing(row)).items()
        )
        started.duty.instructions = prompt("lead", purpose=prompt(row.lead), templates=listed)
        started.duty.tools.append(ProposeApproach.name)
        own, allowance = self.staffing.settings.load().settings.teams, started.allowance
        for name in ("usd", "minutes", "steps"):
            cap = getattr(own, f"lead_{name}")
            if not 0 < (started.max_steps if name == "steps" else getattr(allowance, name)) <= cap:
                setattr(allowance, name, cap)
                allowance.of_lead.append(name)
                started.max_steps = cap if name == "steps" else started.max_steps

    def proposer(self, row: Conversation, history: History, means: Means) -> Proposer:
        return functools.partial(self._propose, row, history, means)

    async def _propose(
        self, row: Conversation, history: History, means: Means, proposal: Proposal
    ) -> str:
        started, project = history.last_turn, governing(row)
        if not (purpose := row.lead):
            raise Refusal("The user has settled your card, and you lead no longer. End your turn.")
        if purpose == "automate" and proposal.build_on:
            raise Invalid("An automation must stand alone, so it cannot build on a task.")
        sponsor = sponsor_of(started, means)
        name, blueprint = self._blueprint(proposal, project)
        approach = checked(
            await self.staffing.of(project, means.model, sponsor).fill(name, blueprint)
        )
        if proposal.scope:
            narrow(approach, scope_of(proposal.scope))
        if proposal.checkpoint:
            hold_checkpoint(approach)
        card = Card(conversation=row.id, purpose=purpose, project=str(project), approach=approach)
        card.brief.CopyFrom(Brief(outcome=proposal.outcome, criteria=proposal.criteria))
        card.repo, card.build_on = proposal.repo, proposal.build_on.strip().upper()
        card.model, card.yolo = means.model, started.yolo and purpose == "team"
        await self.cards.propose(card, sponsor)
        seats = (
            f"{s.name}: {s.model or card.model}. {s.note}".strip() for s in card.approach.seats
        )
        return prompt("proposed", seats="\n".join(seats))

    def _blueprint(self, proposal: Proposal, project: Path) -> tuple[str, Blueprint]:
        if any(seat.mcp for seat in proposal.seats):
            raise Invalid("Only the user gives a seat MCP servers, on the card.")
        parts = ("stages", "checks", "finish", "passes", "source", "allowance")
        given: dict[str, Any] = {n: getattr(proposal, n) for n in parts if getattr(proposal, n)}
        if not proposal.template:
            if not (proposal.seats and proposal.stages):
                raise Invalid("Name a template, or give both seats and stages.")
            return "custom", Blueprint(
                scope=proposal.scope or "implement", seats=proposal.seats, **given
            )
        entry = self.templates.find(proposal.template, project)
        base = entry.blueprint()
        seats = {seat.name: seat for seat in base.seats}
        for seat in proposal.seats:
            changed = seat.model_dump(exclude_defaults=True, exclude={"writes"})
            changed |= seat.model_dump(include={"writes"}, exclude_unset=True)
            seats[seat.name] = seats.get(seat.name, seat).model_copy(update=changed)
        if base.allowance and proposal.allowance:
            more = proposal.allowance.model_dump(exclude_none=True)
            given["allowance"] = base.allowance.model_copy(update=more)
        # New stages need not seat all of the template's team.
        named = {name for stage in proposal.stages for name in stage.seats} or seats
        given["seats"] = [seat for seat in seats.values() if seat.name in named]
        return entry.name, base.model_copy(update=given)
