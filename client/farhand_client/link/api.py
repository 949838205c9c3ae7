"""A gRPC channel over one dialled connection, and the services on it."""

import importlib
import threading
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import grpc

from farhand_client.link.road import HEARTBEAT_SECONDS, SILENCE_SECONDS, Endpoint
from farhand_proto.environment_pb2 import Environment
from farhand_proto.version import VERSION
from farhand_proto.wire import MAX_RPC_BYTES, USER_AGENT

if TYPE_CHECKING:
    from farhand_proto.accounts_pb2_grpc import AccountsStub
    from farhand_proto.agents_pb2_grpc import AgentsStub
    from farhand_proto.automations_pb2_grpc import AutomationsStub
    from farhand_proto.conversations_pb2_grpc import ConversationsStub
    from farhand_proto.devices_pb2_grpc import DevicesStub
    from farhand_proto.drafting_pb2_grpc import DraftingStub
    from farhand_proto.engine_pb2_grpc import EngineStub
    from farhand_proto.inbox_pb2_grpc import InboxStub
    from farhand_proto.library_pb2_grpc import LibraryStub
    from farhand_proto.links_pb2_grpc import LinksStub
    from farhand_proto.memory_pb2_grpc import MemoryStub, OrdersStub
    from farhand_proto.notifications_pb2_grpc import NotificationsStub
    from farhand_proto.programs_pb2_grpc import ProgramsStub
    from farhand_proto.projects_pb2_grpc import ProjectsStub
    from farhand_proto.providers_pb2_grpc import ProvidersStub
    from farhand_proto.reviews_pb2_grpc import ReviewsStub
    from farhand_proto.settings_pb2_grpc import PermissionsStub, SettingsStub, SpendStub
    from farhand_proto.tasks_pb2_grpc import BoardsStub, TasksStub
    from farhand_proto.teams_pb2_grpc import TeamsStub
    from farhand_proto.tools_pb2_grpc import ToolsStub
    from farhand_proto.transfers_pb2_grpc import FilesStub, PortsStub
    from farhand_proto.upkeep_pb2_grpc import UpkeepStub
    from farhand_proto.worktrees_pb2_grpc import WorktreesStub

T = TypeVar("T")

_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.keepalive_time_ms", HEARTBEAT_SECONDS * 1000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
    # Despite its name, this is the time that a handshake may take.
    ("grpc.min_reconnect_backoff_ms", SILENCE_SECONDS * 1000),
    # A new channel must not inherit the back-off of the one that it replaces.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.max_receive_message_length", MAX_RPC_BYTES),
]


def _stub(proto: str, service: str) -> "cached_property[Any]":
    def make(api: "Api") -> Any:
        module = importlib.import_module(f"farhand_proto.{proto}_pb2_grpc")
        return api.bind(getattr(module, f"{service}Stub"))

    return cached_property(make)


class Api:
    """Each service's stub is imported when it is first used."""

    def __init__(self, endpoint: Endpoint, device: str, environment: Environment) -> None:
        # For requests that have an `environment` field.
        self.environment = environment
        self.endpoint = endpoint
        self._closing = threading.Lock()
        self._closed = False
        agent = USER_AGENT.format(version=VERSION, device=_percent_encoded(device))
        options = [*_OPTIONS, ("grpc.primary_user_agent", agent)]
        wait = 600 if endpoint.fell_silent else SILENCE_SECONDS - HEARTBEAT_SECONDS
        options += [
            (f"grpc.{name}_timeout_ms", wait * 1000) for name in ("keepalive", "http2.ping")
        ]
        target = f"unix:{_percent_encoded(endpoint.socket)}"
        if tls := endpoint.tls:
            trust = grpc.ssl_channel_credentials(tls.machine_certificate, tls.key, tls.certificate)
            options.append(("grpc.ssl_target_name_override", tls.server_name))
            self.channel = grpc.secure_channel(target, trust, options)
        else:
            options.append(("grpc.default_authority", "localhost"))
            self.channel = grpc.insecure_channel(target, options)

    def bind(self, stub: Callable[[grpc.Channel], T]) -> T:
        """gRPC crashes the process if a stub is made on a closed channel. A call only raises."""
        with self._closing:
            if self._closed:
                raise ValueError("The channel is closed.")
            return stub(self.channel)

    def close(self) -> None:
        with self._closing:
            self._closed = True
        self.channel.close()
        self.endpoint.close()

    accounts: "cached_property[AccountsStub]" = _stub("accounts", "Accounts")
    agents: "cached_property[AgentsStub]" = _stub("agents", "Agents")
    automations: "cached_property[AutomationsStub]" = _stub("automations", "Automations")
    boards: "cached_property[BoardsStub]" = _stub("tasks", "Boards")
    conversations: "cached_property[ConversationsStub]" = _stub("conversations", "Conversations")
    devices: "cached_property[DevicesStub]" = _stub("devices", "Devices")
    drafting: "cached_property[DraftingStub]" = _stub("drafting", "Drafting")
    engine: "cached_property[EngineStub]" = _stub("engine", "Engine")
    files: "cached_property[FilesStub]" = _stub("transfers", "Files")
    inbox: "cached_property[InboxStub]" = _stub("inbox", "Inbox")
    library: "cached_property[LibraryStub]" = _stub("library", "Library")
    links: "cached_property[LinksStub]" = _stub("links", "Links")
    memory: "cached_property[MemoryStub]" = _stub("memory", "Memory")
    notifications: "cached_property[NotificationsStub]" = _stub("notifications", "Notifications")
    orders: "cached_property[OrdersStub]" = _stub("memory", "Orders")
    permissions: "cached_property[PermissionsStub]" = _stub("settings", "Permissions")
    ports: "cached_property[PortsStub]" = _stub("transfers", "Ports")
    programs: "cached_property[ProgramsStub]" = _stub("programs", "Programs")
    projects: "cached_property[ProjectsStub]" = _stub("projects", "Projects")
    providers: "cached_property[ProvidersStub]" = _stub("providers", "Providers")
    settings: "cached_property[SettingsStub]" = _stub("settings", "Settings")
    spend: "cached_property[SpendStub]" = _stub("settings", "Spend")
    tasks: "cached_property[TasksStub]" = _stub("tasks", "Tasks")
    reviews: "cached_property[ReviewsStub]" = _stub("reviews", "Reviews")
    worktrees: "cached_property[WorktreesStub]" = _stub("worktrees", "Worktrees")
    teams: "cached_property[TeamsStub]" = _stub("teams", "Teams")
    tools: "cached_property[ToolsStub]" = _stub("tools", "Tools")
    upkeep: "cached_property[UpkeepStub]" = _stub("upkeep", "Upkeep")


def _percent_encoded(text: str) -> str:
    from urllib.parse import quote

    return quote(text, errors="surrogateescape")
