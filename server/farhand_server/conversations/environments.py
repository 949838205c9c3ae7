"""Whose environment a turn gets. All of it stays in memory."""

from dataclasses import dataclass, field

from farhand_proto.environment_pb2 import Environment
from farhand_proto.wire import unpack_environment
from farhand_server.caller import Caller
from farhand_server.errors import Refusal
from farhand_server.providers.catalog import Catalog
from farhand_server.providers.model import Provider
from farhand_server.providers.variables import Variables, names_a_provider, provider_settings
from farhand_server.tools.mcp.files import ServerFile, of_editor
from farhand_server.workspaces.login import LoginShell


@dataclass(frozen=True)
class Means:
    """What a turn needs that no journal may hold."""

    # None for a person's own command, which needs no model.
    provider: Provider | None
    variables: Variables
    # With the providers' keys, for an MCP server of the user's own that names one.
    with_keys: Variables = field(default_factory=dict, repr=False)
    editors_servers: ServerFile | None = field(default=None, repr=False)

    @property
    def model(self) -> str:
        return f"{self.provider.name}/{self.provider.model}" if self.provider else ""

    @property
    def effort(self) -> str:
        return self.provider.effort if self.provider else ""


class Environments:
    def __init__(self, catalog: Catalog, starter: Variables) -> None:
        self._catalog = catalog
        self._login = LoginShell()
        # From the newest local environment that had a provider, for turns that come from elsewhere.
        self.lent = provider_settings(starter)

    def take(self, given: Environment, caller: Caller) -> Variables:
        """The variables that a caller has handed over. A paired device's are never used."""
        variables = {} if caller.fingerprint else unpack_environment(given.variables)
        if given.whole and names_a_provider(variables):
            self.lent = provider_settings(variables)
        return variables

    async def of(self, given: Environment, caller: Caller, *, fresh: bool = False) -> Variables:
        """A local client's own environment. For all others, the login shell's."""
        variables = self.take(given, caller)
        if _is_local(given, caller):
            return variables
        return {**await self._login.environment(fresh=fresh), **variables}

    async def searched(self, given: Environment, caller: Caller) -> list[Variables]:
        """Where providers are looked for, in order."""
        variables = await self.of(given, caller)
        return [variables] if _is_local(given, caller) else [variables, self.lent]

    async def for_the_engine(self) -> Variables:
        """With nobody attached, as after a reboot, proxies are named in start-up files alone."""
        return {**await self._login.environment(), **self.lent}

    async def means(self, model: str, effort: str, given: Environment, caller: Caller) -> Means:
        variables, servers = await self.of(given, caller), None
        if _is_local(given, caller):
            servers = of_editor(given.mcp_servers) if given.mcp_servers else None
            provider = await self._catalog.choose(model, effort, [variables])
        else:
            try:
                provider = await self._catalog.choose(model, effort, [variables, self.lent])
            except Refusal:  # The key may have gone into a start-up file just now.
                variables = await self.of(given, caller, fresh=True)
                provider = await self._catalog.choose(model, effort, [variables, self.lent])
        return Means(provider, self._catalog.without_keys(variables), variables, servers)

    async def for_commands(self, given: Environment, caller: Caller) -> Means:
        variables = await self.of(given, caller)
        return Means(None, self._catalog.without_keys(variables), variables)

    async def has_a_provider(self, given: Environment, caller: Caller) -> bool:
        searched = await self.searched(given, caller)
        return bool(self._catalog.names(searched) or await self._catalog.agents(searched))


def _is_local(given: Environment, caller: Caller) -> bool:
    return given.whole and not caller.fingerprint
