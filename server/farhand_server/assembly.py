"""Builds the engine from its parts, runs it, and takes it apart in order."""

import asyncio
import logging
import signal
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import quote

from farhand_proto.home import Home
from farhand_proto.version import VERSION
from farhand_server.accounts.book import Accounts
from farhand_server.agents.native.programs import Natives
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
from farhand_server.api.notifications import NotificationsServicer
from farhand_server.api.programs import ProgramsServicer
from farhand_server.api.projects import ProjectsServicer
from farhand_server.api.providers import ProvidersServicer
from farhand_server.api.repositories import ReviewsServicer, WorktreesServicer
from farhand_server.api.server import Api
from farhand_server.api.settings import PermissionsServicer, SettingsServicer, SpendServicer
from farhand_server.api.tasks import BoardsServicer, TasksServicer
from farhand_server.api.teams import TeamsServicer
from farhand_server.api.tools import ToolsServicer
from farhand_server.api.transfers import FilesServicer, PortsServicer
from farhand_server.api.upkeep import UpkeepServicer
from farhand_server.automations.wiring import Automations
from farhand_server.conversations.adjusting import Adjusting
from farhand_server.conversations.answers import Answers
from farhand_server.conversations.configuring import Configuring
from farhand_server.conversations.environments import Environments
from farhand_server.conversations.improving import Improving
from farhand_server.conversations.journal import Journals
from farhand_server.conversations.kept import KeptRequests
from farhand_server.conversations.library import Library
from farhand_server.conversations.messages import Messages
from farhand_server.conversations.natives import NativeDesk
from farhand_server.conversations.opening import Opening
from farhand_server.conversations.programs import Programs
from farhand_server.conversations.projects import Projects
from farhand_server.conversations.questions import Questions
from farhand_server.conversations.recorder import Records
from farhand_server.conversations.remembering import Remembering
from farhand_server.conversations.rewinding import Rewinding
from farhand_server.conversations.roster import Roster
from farhand_server.conversations.rows import Rows
from farhand_server.conversations.rules import Rules
from farhand_server.conversations.shutout import Shutout
from farhand_server.conversations.supplies import Supplies
from farhand_server.conversations.toolbox import Toolbox
from farhand_server.conversations.worktrees import ChatWorktrees
from farhand_server.devices.activity import Activity
from farhand_server.devices.changes import DeviceChanges
from farhand_server.devices.codes import Codes
from farhand_server.devices.listeners import Listeners
from farhand_server.devices.registry import Registry
from farhand_server.devices.serving import Serving
from farhand_server.instructions.survey import Surveyor
from farhand_server.instructions.versions import Versions
from farhand_server.life.backups import Backups
from farhand_server.life.checks import Checks
from farhand_server.life.log import LogFile
from farhand_server.life.run import Run
from farhand_server.life.upgrades import Upgrades
from farhand_server.life.user_service import UserService
from farhand_server.links.waking import Waking
from farhand_server.memory.notes import Notes
from farhand_server.memory.orders import Orders
from farhand_server.notifications.notifier import listen
from farhand_server.permissions.sandbox import Probe
from farhand_server.providers.borrowed import borrowed_providers
from farhand_server.providers.catalog import Catalog
from farhand_server.providers.http import Http
from farhand_server.reviews.assembly import build_reviews
from farhand_server.settings.files import SettingsFiles
from farhand_server.store.ledger import Ledger
from farhand_server.store.receipts import Receipts
from farhand_server.store.store import Store
from farhand_server.tasks.assembly import build_tasks
from farhand_server.teams.assembly import build_teams
from farhand_server.tools.mcp.pool import Pool
from farhand_server.tools.mentions import Mentions
from farhand_server.workspaces.attachments import Attachments
from farhand_server.workspaces.snapshots import Snapshots

log = logging.getLogger(__name__)

# Time for the last replies and events to reach their clients.
_GRACE_SECONDS = 0.3


async def run_engine(
    home: Home, handed: Mapping[str, str], log_file: LogFile, ready: Callable[[], None]
) -> tuple[str, Mapping[str, str]]:
    """Returns the Python to start again in, if any, and the variables to pass on to it."""
    store = Store(home.store)
    http = Http()
    journals, rows, rules = Journals(store), Rows(store), Rules(store)
    records = Records(store, journals, Questions(store, journals.engine))
    settings, ledger, kept = SettingsFiles(home), Ledger(store), KeptRequests(home)
    if (lender := handed.get("FARHAND_LENDER")) and Path(lender).is_dir():
        home.lender = Home(Path(lender))
    borrowed = borrowed_providers(home.lender)
    natives = Natives(SettingsFiles(home.lender or home))
    catalog = Catalog(store, http, SettingsFiles(home.lender or home), borrowed, natives)
    accounts = Accounts(store)
    catalog.other_keys = accounts.keys
    environments = Environments(catalog, handed)
    attachments = Attachments(home)
    homes = filter(None, (home, home.lender))
    private = (p for h in homes for p in (h.state, h.client, h.sockets, SettingsFiles(h).machine))
    servers = Pool(home)
    closed = tuple(path.resolve() for path in (*private, *servers.closed))
    snapshots, sandbox = Snapshots(home, closed), Probe()
    notes, orders = Notes(store, journals.announce), Orders(store, journals.announce)
    surveyor, versions = Surveyor(settings, closed), Versions(store)
    supplies = Supplies(
        home,
        closed,
        http,
        rows,
        rules,
        settings,
        ledger,
        snapshots,
        kept,
        notes,
        orders,
        sandbox,
        surveyor,
        versions,
        servers,
        Adjusting(store, journals, settings),
        catalog.searches,
        attachments,
        natives,
        catalog,
        accounts,
    )
    roster = Roster(records, supplies)

    run = Run(home, roster.close)
    upgrades = Upgrades(home, run, roster)
    roster.when_idle = upgrades.look
    user_service = UserService(home)

    registry, activity = Registry(store), Activity(store, journals.engine)
    api = Api(Receipts(store), activity, upgrades.met)
    codes = Codes(store, registry, activity)
    listeners = Listeners(store, registry, activity, home.sockets, api.server)
    serving = Serving(store, registry, codes, listeners, activity)
    shutout = Shutout(store, roster)
    changes = DeviceChanges(registry, codes, listeners, activity, shutout, rules, orders, servers)
    opening = Opening(home, rows, environments, settings, serving.devices_start)
    projects = Projects(supplies, opening, roster)
    worktrees = ChatWorktrees(rows, settings, environments)
    messages = Messages(roster, opening, environments, attachments, projects, worktrees)
    rewinding, improving = Rewinding(roster), Improving(supplies, opening)
    configuring = Configuring(supplies, opening, journals.engine)
    toolbox = Toolbox(supplies, opening, journals.engine)
    checks = Checks(store, supplies, catalog, environments, toolbox)
    notifications, targets, courier = listen(records, rows, environments)
    shutout.also.append(targets.shut_out)
    checks.also.append(targets.findings)
    shutout.also.append(accounts.shut_out)
    checks.also.append(accounts.findings)
    answers = Answers(records, roster, rules, environments)
    tasks = build_tasks(projects, answers, shutout)
    automations = Automations(tasks.intake, supplies, answers, shutout, registry.caller)
    checks.also.append(automations.showing.findings)
    teams = build_teams(tasks.intake, supplies, answers, catalog)
    teams.cards.takers["automate"] = automations.making.from_card
    links = Waking(tasks.intake, supplies, answers, shutout, serving, activity, api.server)
    checks.also.append(links.findings)

    api.add(ConversationsServicer(rows, journals, roster, opening, messages, rewinding))
    api.add(LibraryServicer(Library(records, supplies, roster, worktrees), rows, kept))
    api.add(DraftingServicer(Mentions(closed), environments, rewinding, improving))
    api.add(ProjectsServicer(projects))
    api.add(ProgramsServicer(Programs(supplies, messages)))
    api.add(SettingsServicer(configuring))
    api.add(PermissionsServicer(configuring))
    api.add(SpendServicer(ledger, settings))
    backups = Backups(home, store, activity.add)
    api.add(UpkeepServicer(checks, log_file, lambda: catalog.keys(environments.lent), backups))
    api.add(InboxServicer(records.questions, answers))
    api.add(TasksServicer(tasks))
    api.add(ReviewsServicer(build_reviews(tasks, supplies, journals, catalog)))
    api.add(WorktreesServicer(worktrees))
    api.add(BoardsServicer(tasks))
    api.add(TeamsServicer(teams.offering, teams.leads, teams.cards))
    api.add(AgentsServicer(NativeDesk(natives, environments, rows, roster)))
    api.add(AutomationsServicer(automations.making, automations.switching, automations.showing))
    api.add(AccountsServicer(accounts, environments))
    api.add(ProvidersServicer(catalog, environments))
    api.add(DevicesServicer(serving, changes, activity, environments, user_service))
    api.add(LinksServicer(links))
    api.add(PeerServicer(links))
    api.add(FilesServicer(attachments, rows, closed))
    api.add(MemoryServicer(remembering := Remembering(notes, orders, opening)))
    api.add(OrdersServicer(remembering))
    api.add(NotificationsServicer(notifications, targets, courier))
    api.add(PortsServicer())
    api.add(ToolsServicer(toolbox))
    api.add(
        EngineServicer(home, run, roster, journals.engine, upgrades, user_service, api.abilities)
    )

    async def recover() -> None:
        await roster.recover()
        await tasks.runs.recover()

    await accounts.start()
    await links.start()
    await recover()
    store.when_mended = recover
    await tasks.queue.recover()
    await automations.start()
    if user_service.path.exists():  # An upgrade may have moved the engine to another Python.
        user_service.write()
    home.stopped.unlink(missing_ok=True)
    server = api.server()
    server.add_insecure_port(f"unix:{quote(str(home.socket))}")
    await server.start()
    home.socket.chmod(0o600)
    for ending in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(ending, run.stop)
    resuming = asyncio.create_task(serving.resume(environments.for_the_engine))
    links.resume()
    watching = asyncio.create_task(upgrades.watch())
    log.info("Farhand %s is listening", VERSION)
    ready()

    await run.over.wait()
    store.when_mended = None
    watching.cancel()
    resuming.cancel()
    await automations.close()
    await tasks.runs.close()
    await roster.stop_running()
    await asyncio.gather(server.stop(_GRACE_SECONDS), listeners.stop(grace=_GRACE_SECONDS))
    await links.close()
    await serving.close()
    await servers.close()
    await snapshots.close()
    await courier.close()
    await http.close()
    await store.close()
    log.info("Stopped")
    return run.successor, environments.lent
