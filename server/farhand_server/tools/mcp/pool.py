"""The engine's servers, and which of them a workspace has as its files now stand."""

import asyncio
import hashlib
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from farhand_proto.home import Home
from farhand_server.errors import Invalid
from farhand_server.permissions.sandbox import Sandbox
from farhand_server.settings.schema import Settings
from farhand_server.tools.mcp import files
from farhand_server.tools.mcp.files import OWN_FILE, PROJECT_FILE, Entry, ServerFile
from farhand_server.tools.mcp.launch import Launch, launch_of
from farhand_server.tools.mcp.offers import Offer, offer_of
from farhand_server.tools.mcp.schemas import valid_names
from farhand_server.tools.mcp.server import Server
from farhand_server.tools.mcp.trust import Trust, runs_the_workspace, trust_of

_LONGEST_LABEL = 24
_MOST_REMEMBERED = 200


@dataclass(frozen=True)
class Situation:
    """Where, and for whom, servers are wanted."""

    workspace: Path
    # As a command gets them, and with the providers' keys too.
    variables: Mapping[str, str] = field(repr=False)
    with_keys: Mapping[str, str] = field(repr=False)
    settings: Settings
    # None where commands get no sandbox.
    sandbox: Sandbox | None
    rules: Callable[[], Collection[str]]
    editors: ServerFile | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Slot:
    """An entry of a file. It has no server if it is disabled, untrusted or cannot be expanded."""

    entry: Entry
    source: Path
    label: str
    server: Server | None = None
    mistake: str = ""


@dataclass(frozen=True)
class Lineup:
    slots: tuple[Slot, ...] = ()
    mistakes: tuple[str, ...] = ()
    # The project's servers, if they wait for the user's trust.
    untrusted: Trust | None = None

    @property
    def servers(self) -> list[Server]:
        return [slot.server for slot in self.slots if slot.server]


class Pool:
    """Conversations in one workspace share a server."""

    def __init__(self, home: Home) -> None:
        self.own_file = home.root / OWN_FILE
        # They name programs that run with no sandbox, and may hold secrets.
        self.closed = [each.root / OWN_FILE for each in (home, home.lender) if each]
        self._home = home
        # The one that was wanted longest ago comes first.
        self._servers: dict[Launch, Server] = {}
        self._offers: dict[Server, tuple[object, str, Offer]] = {}

    def has_files(self, workspace: Path) -> bool:
        """All that a step pays where no server is configured."""
        return os.access(self.own_file, os.F_OK) or os.access(
            f"{workspace}/{PROJECT_FILE}", os.F_OK
        )

    def lineup(self, situation: Situation) -> Lineup:
        """Starts nothing. Of servers with one name, the user's own counts, then the editor's."""
        own, theirs = files.read(self.own_file), files.read(situation.workspace / PROJECT_FILE)
        names = {entry.name for entry in own.entries}
        editors = situation.editors or ServerFile(Path())
        lent = [entry for entry in editors.entries if entry.name not in names]
        taken = names | {entry.name for entry in lent}
        foreign = [entry for entry in theirs.entries if entry.name not in taken]
        wanted = [entry for entry in foreign if not entry.disabled]
        trust = trust_of(wanted, situation.workspace, situation.variables) if wanted else None
        is_trusted = trust is None or trust.rule in situation.rules()
        # The user's rules name their servers by label, so no project may take one from them.
        labels = valid_names(names, _LONGEST_LABEL)
        for later in (lent, foreign):
            labels |= valid_names((entry.name for entry in later), _LONGEST_LABEL, labels.values())
        slots = [
            self._filled(Slot(e, own.path, labels[e.name]), situation, "") for e in own.entries
        ]
        # An editor may have them from a repository's settings, so they can name no provider's key.
        keyless = replace(situation, with_keys=situation.variables)
        slots += (self._filled(Slot(e, editors.path, labels[e.name]), keyless, "") for e in lent)
        for entry in foreign:
            slot = Slot(entry, theirs.path, labels[entry.name])
            slots.append(
                self._filled(slot, situation, trust.rule) if trust and is_trusted else slot
            )
        mistakes = own.mistakes + editors.mistakes + theirs.mistakes
        return Lineup(tuple(slots), mistakes, None if is_trusted else trust)

    def offer(self, slot: Slot) -> Offer:
        if not (server := slot.server) or not server.tools:
            return Offer((), 0)
        known = self._offers.get(server)
        if not known or known[0] is not server.tools or known[1] != slot.label:
            offer = offer_of(server, slot.label)
            known = self._offers[server] = server.tools, slot.label, offer
        return known[2]

    async def stop_untrusted(self, rules_of: Callable[[Path], Collection[str]]) -> None:
        """End the projects' servers whose rule has been dropped."""
        await _stop(
            [
                server
                for launch, server in self._servers.items()
                if launch.trust and launch.trust not in rules_of(launch.workspace)
            ]
        )

    async def close(self) -> None:
        await _stop(list(self._servers.values()))

    def _filled(self, slot: Slot, situation: Situation, trust: str) -> Slot:
        entry, workspace = slot.entry, situation.workspace
        if entry.disabled:
            return slot
        named = situation.variables if trust else situation.with_keys
        try:
            launch = launch_of(entry, workspace, named, situation.variables, trust)
        except Invalid as error:
            return replace(slot, mistake=f"The MCP server {entry.name}, in {slot.source}, {error}")
        is_exposed = bool(trust) or runs_the_workspace(launch.entry, workspace)
        if is_exposed:  # It may need the workspace's virtual environment.
            launch = replace(launch, inherited=situation.variables)
        is_confined = is_exposed if trust or entry.sandbox is None else entry.sandbox
        if situation.sandbox and entry.transport == "stdio" and is_confined:
            # Its caches outlast a conversation, and no conversation's commands can write them.
            name = f"mcp-{hashlib.sha256(os.fsencode(workspace)).hexdigest()[:16]}"
            settings = situation.settings
            cell = situation.sandbox.cell(self._home, name, workspace, settings.sandbox.writable)
            bounds = cell.writable, tuple(settings.permissions.deny)
            launch = replace(launch, cell=cell, bounds=bounds)
        server = self._servers.pop(launch, None) or self._add(launch)
        self._servers[launch], server.launch = server, launch
        return replace(slot, server=server)

    def _add(self, launch: Launch) -> Server:
        """Its former self may hold a port or a lock that it needs."""
        spare = len(self._servers) - _MOST_REMEMBERED
        for former, server in list(self._servers.items()):
            if (former.entry.name, former.workspace) == (launch.entry.name, launch.workspace):
                server.stop_if_unused()
            elif spare > 0 and server.is_at_rest:
                spare -= 1
                del self._servers[former]
                self._offers.pop(server, None)
        return Server(launch)


async def _stop(servers: list[Server]) -> None:
    for server in servers:
        server.stop()
    await asyncio.gather(*(server.stopped() for server in servers))
