"""Ties the review gate to the tasks and the conversations below it."""

from farhand_server.conversations.journal import Journals
from farhand_server.conversations.supplies import Supplies
from farhand_server.permissions.gate.hooks import GateFolder
from farhand_server.providers.catalog import Catalog
from farhand_server.reviews.panel import Panel
from farhand_server.reviews.reviews import Reviews
from farhand_server.tasks.assembly import Tasks


def build_reviews(
    tasks: Tasks, supplies: Supplies, journals: Journals, catalog: Catalog
) -> Reviews:
    panel = Panel(supplies.settings, tasks.intake.opening.environments, catalog)
    reviews = Reviews(tasks.intake, panel, GateFolder(supplies.home))
    tasks.intake.amend.append(panel.amend)
    tasks.guards.append(reviews.guard)
    journals.engine.listeners.append(reviews.hear)
    supplies.desks.reviewer = reviews.for_a_turn
    return reviews
