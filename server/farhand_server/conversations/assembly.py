"""Builds conversations from their parts, and from all that lies below them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from farhand_proto.home import Home
from farhand_server.accounts.book import Accounts
from farhand_server.agents.native.programs import Natives
from farhand_server.conversations.adjusting import Adjusting
from farhand_server.conversations.answers import Answers
from farhand_server.conversations.environments import Environments
from farhand_server.conversations.journal import Journals
from farhand_server.conversations.kept import KeptRequests
from farhand_server.conversations.messages import Messages
from farhand_server.conversations.opening import Opening
from farhand_server.conversations.projects import Projects
from farhand_server.conversations.questions import Questions
from farhand_server.conversations.recorder import Records
from farhand_server.conversations.roster import Roster
from farhand_server.conversations.rows import Rows
from farhand_server.conversations.rules import Rules
from farhand_server.conversations.shutout import Shutout
from farhand_server.conversations.supplies import Supplies
from farhand_server.conversations.toolbox import Toolbox
from farhand_server.conversations.worktrees import ChatWorktrees
from farhand_server.instructions.survey import Surveyor
from farhand_server.instructions.versions import Versions
from farhand_server.memory.notes import Notes
from farhand_server.memory.orders import Orders
from farhand_server.permissions.sandbox import Probe
from farhand_server.providers.borrowed import borrowed_providers
from farhand_server.providers.catalog import Catalog
from farhand_server.providers.http import Http
from farhand_server.settings.files import SettingsFiles
from farhand_server.store.ledger import Ledger
from farhand_server.store.store import Store
from farhand_server.tools.mcp.pool import Pool
from farhand_server.workspaces.attachments import Attachments
from farhand_server.workspaces.snapshots import Snapshots


@dataclass(frozen=True)
class Conversations:
    supplies: Supplies
    records: Records
    roster: Roster
    environments: Environments
    opening: Opening
    projects: Projects
    worktrees: ChatWorktrees
    messages: Messages
    answers: Answers
    toolbox: Toolbox
    shutout: Shutout


def build_conversations(
    home: Home, store: Store, handed: Mapping[str, str], devices_start: Callable[[], str]
) -> Conversations:
    journals = Journals(store)
    records = Records(store, journals, Questions(store, journals.engine))
    supplies = _supplies(home, store, journals)
    rows, settings = supplies.rows, supplies.settings
    roster, environments = Roster(records, supplies), Environments(supplies.catalog, handed)
    opening = Opening(home, rows, environments, settings, devices_start)
    projects = Projects(supplies, opening, roster)
    worktrees = ChatWorktrees(rows, settings, environments)
    return Conversations(
        supplies=supplies,
        records=records,
        roster=roster,
        environments=environments,
        opening=opening,
        projects=projects,
        worktrees=worktrees,
        messages=Messages(roster, opening, environments, supplies.attachments, projects, worktrees),
        answers=Answers(records, roster, supplies.rules, environments),
        toolbox=Toolbox(supplies, opening, journals.engine),
        shutout=Shutout(store, roster),
    )


def _supplies(home: Home, store: Store, journals: Journals) -> Supplies:
    http, settings, accounts = Http(), SettingsFiles(home), Accounts(store)
    lender = home.lender or home
    borrowed, natives = borrowed_providers(home.lender), Natives(SettingsFiles(lender))
    catalog = Catalog(store, http, SettingsFiles(lender), borrowed, natives)
    catalog.other_keys = accounts.keys
    servers = Pool(home)
    homes = filter(None, (home, home.lender))
    private = (p for h in homes for p in (h.state, h.client, h.sockets, SettingsFiles(h).machine))
    closed = tuple(path.resolve() for path in (*private, *servers.closed))
    return Supplies(
        home=home,
        closed=closed,
        http=http,
        rows=Rows(store),
        rules=Rules(store),
        settings=settings,
        ledger=Ledger(store),
        snapshots=Snapshots(home, closed),
        kept=KeptRequests(home),
        notes=Notes(store, journals.announce),
        orders=Orders(store, journals.announce),
        sandbox=Probe(),
        surveyor=Surveyor(settings, closed),
        versions=Versions(store),
        servers=servers,
        adjusting=Adjusting(store, journals, settings),
        attachments=Attachments(home),
        natives=natives,
        catalog=catalog,
        accounts=accounts,
    )
