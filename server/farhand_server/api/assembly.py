"""Which servicers the API has, and what each is handed."""

from collections.abc import Callable

from farhand_server.api.accounts import AccountsServicer
from farhand_server.api.agents import AgentsServicer
from farhand_server.api.automations import AutomationsServicer
from farhand_server.api.conversations import ConversationsServicer
from farhand_server.api.devices import DevicesServicer
from farhand_server.api.drafting import DraftingServicer
from farhand_server.api.engine import EngineServicer
from farhand_server.api.inbox import InboxServicer
from farhand_server.api.library import LibraryServicer
from farhand_server.api.links import LinksServicer, PeerServicer
from farhand_server.api.memory import MemoryServicer, OrdersServicer
from farhand_server.api.programs import ProgramsServicer
from farhand_server.api.projects import ProjectsServicer
from farhand_server.api.providers import ProvidersServicer
from farhand_server.api.repositories import ReviewsServicer, WorktreesServicer
from farhand_server.api.server import Servicer
from farhand_server.api.settings import PermissionsServicer, SettingsServicer, SpendServicer
from farhand_server.api.tasks import BoardsServicer, TasksServicer
from farhand_server.api.teams import TeamsServicer
from farhand_server.api.tools import ToolsServicer
from farhand_server.api.transfers import FilesServicer, PortsServicer
from farhand_server.api.upkeep import UpkeepServicer
from farhand_server.automations.assembly import Automations
from farhand_server.conversations.assembly import Conversations
from farhand_server.conversations.configuring import Configuring
from farhand_server.conversations.improving import Improving
from farhand_server.conversations.library import Library
from farhand_server.conversations.natives import NativeControls
from farhand_server.conversations.programs import Programs
from farhand_server.conversations.remembering import Remembering
from farhand_server.conversations.rewinding import Rewinding
from farhand_server.devices.assembly import Devices
from farhand_server.life.assembly import Life
from farhand_server.life.backups import Backups
from farhand_server.links.waking import Waking
from farhand_server.reviews.reviews import Reviews
from farhand_server.tasks.assembly import Tasks
from farhand_server.teams.assembly import Teams
from farhand_server.tools.mentions import Mentions


def for_conversations(parts: Conversations) -> list[Servicer]:
    supplies, records, roster, opening = parts.supplies, parts.records, parts.roster, parts.opening
    rows, environments, journals = supplies.rows, parts.environments, records.journals
    rewinding, improving = Rewinding(roster), Improving(supplies, opening)
    configuring = Configuring(supplies, opening, journals.engine)
    remembering = Remembering(supplies.notes, supplies.orders, opening)
    return [
        AccountsServicer(supplies.accounts, environments),
        AgentsServicer(NativeControls(supplies.natives, environments, rows, roster)),
        ConversationsServicer(rows, journals, roster, opening, parts.messages, rewinding),
        DraftingServicer(Mentions(supplies.closed), environments, rewinding, improving),
        FilesServicer(supplies.attachments, rows, supplies.closed),
        InboxServicer(records.questions, parts.answers),
        LibraryServicer(Library(records, supplies, roster, parts.worktrees), rows, supplies.kept),
        MemoryServicer(remembering),
        OrdersServicer(remembering),
        PermissionsServicer(configuring),
        PortsServicer(),
        ProgramsServicer(Programs(supplies, parts.messages)),
        ProjectsServicer(parts.projects),
        ProvidersServicer(supplies.catalog, environments),
        SettingsServicer(configuring),
        SpendServicer(supplies.ledger, supplies.settings),
        ToolsServicer(parts.toolbox),
        WorktreesServicer(parts.worktrees),
    ]


def for_tasks(
    tasks: Tasks, teams: Teams, reviews: Reviews, automations: Automations, links: Waking
) -> list[Servicer]:
    return [
        AutomationsServicer(automations.making, automations.switching, automations.showing),
        BoardsServicer(tasks),
        LinksServicer(links),
        PeerServicer(links),
        ReviewsServicer(reviews),
        TasksServicer(tasks),
        TeamsServicer(teams.offering, teams.leads, teams.cards),
    ]


def for_the_machine(
    parts: Conversations, life: Life, devices: Devices, abilities: Callable[[], list[str]]
) -> list[Servicer]:
    home, catalog, environments = parts.supplies.home, parts.supplies.catalog, parts.environments
    journal, service, upgrades = parts.records.journals.engine, life.user_service, life.upgrades
    backups = Backups(home, parts.records.store, devices.activity.add)
    return [
        DevicesServicer(devices.serving, devices.changes, devices.activity, environments, service),
        EngineServicer(
            home,
            life.lifetime,
            parts.roster,
            parts.records.questions,
            journal,
            upgrades,
            service,
            abilities,
        ),
        UpkeepServicer(
            life.checks, life.log_file, lambda: catalog.keys(environments.lent), backups
        ),
    ]
