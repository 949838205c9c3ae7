"""Builds the parts of teams, and joins them to tasks and conversations."""

from dataclasses import dataclass

from farhand_server.conversations.answers import Answers
from farhand_server.conversations.supplies import Supplies
from farhand_server.providers.catalog import Catalog
from farhand_server.tasks.intake import Intake
from farhand_server.teams.cards import KIND, Cards
from farhand_server.teams.files import Templates
from farhand_server.teams.filling import Staffing
from farhand_server.teams.leads import Leads
from farhand_server.teams.offering import Offering


@dataclass(frozen=True)
class Teams:
    offering: Offering
    leads: Leads
    cards: Cards


def build_teams(intake: Intake, supplies: Supplies, answers: Answers, catalog: Catalog) -> Teams:
    templates = Templates(supplies.home)
    staffing = Staffing(catalog, answers.environments, supplies.settings)
    offering = Offering(intake.opening, templates, staffing)
    cards = Cards(answers.records, answers.roster, intake, staffing)
    leads = Leads(answers.roster, templates, staffing, cards)

    intake.teams = offering.approach
    answers.others[KIND] = cards.answer
    supplies.desks.bind, supplies.desks.proposer = leads.bind, leads.proposer
    return Teams(offering, leads, cards)
