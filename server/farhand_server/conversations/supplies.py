"""The parts of the engine that all conversations share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from farhand_proto.events_pb2 import Conversation, TurnStarted
from farhand_proto.home import Home
from farhand_server.accounts.book import Accounts
from farhand_server.agents.history import History
from farhand_server.agents.native.programs import Natives
from farhand_server.conversations.adjusting import Adjusting
from farhand_server.conversations.environments import Means
from farhand_server.conversations.kept import KeptRequests
from farhand_server.conversations.rows import Rows
from farhand_server.conversations.rules import Rules
from farhand_server.instructions.survey import Surveyor
from farhand_server.instructions.versions import Versions
from farhand_server.memory.notes import Notes
from farhand_server.memory.orders import Orders
from farhand_server.permissions.sandbox import Probe
from farhand_server.providers.catalog import Catalog
from farhand_server.providers.http import Http
from farhand_server.settings.files import SettingsFiles
from farhand_server.store.ledger import Ledger
from farhand_server.tools.desk import Crew, Desk, Office, Proposer, Reviewer
from farhand_server.tools.mcp.pool import Pool
from farhand_server.workspaces.attachments import Attachments
from farhand_server.workspaces.snapshots import Snapshots


@dataclass
class Desks:
    """The ways from a turn to the tasks above it, which are built later than conversations."""

    board: Callable[[Conversation, History, Means], Desk | None] = lambda *_: None
    reviewer: Callable[[Conversation, History, Means], Reviewer | None] = lambda *_: None
    # By the id of a seat's conversation.
    crews: dict[str, Crew] = field(default_factory=dict)
    # Gives a chat's turn a lead's duty and allowance, or takes them away. True for an aside.
    bind: Callable[[Conversation, TurnStarted, bool], None] = lambda *_: None
    proposer: Callable[[Conversation, History, Means], Proposer | None] = lambda *_: None
    office: Callable[[Conversation, History], Office | None] = lambda *_: None


@dataclass(frozen=True)
class Supplies:
    home: Home
    # What no tool may touch.
    closed: tuple[Path, ...]
    http: Http
    rows: Rows
    rules: Rules
    settings: SettingsFiles
    ledger: Ledger
    snapshots: Snapshots
    kept: KeptRequests
    notes: Notes
    orders: Orders
    sandbox: Probe
    surveyor: Surveyor
    versions: Versions
    servers: Pool
    adjusting: Adjusting
    attachments: Attachments
    natives: Natives
    catalog: Catalog
    accounts: Accounts
    desks: Desks = field(default_factory=Desks)
