"""Which model a turn gets, and which there are to choose from."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Protocol

from farhand_proto.providers_pb2 import ConnectReply, ConnectRequest, DisconnectReply
from farhand_server.errors import Invalid, NotFound, Refusal
from farhand_server.providers.connections import Connections
from farhand_server.providers.discovery import Found, discover
from farhand_server.providers.http import Http
from farhand_server.providers.lists import Listing, Lists
from farhand_server.providers.model import MACHINE, NATIVE, ModelError, Provider
from farhand_server.providers.objections import (
    blame,
    default_model,
    effort_objection,
    objection_to,
    only_model,
)
from farhand_server.providers.offers import EFFORTS, Offer
from farhand_server.providers.search_services import SERVICES
from farhand_server.providers.searches import Searches
from farhand_server.providers.trial import check_key, tried
from farhand_server.providers.variables import SECRET, Variables, first
from farhand_server.settings.files import SettingsFiles
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change, Store


class Programs(Protocol):
    """claude and codex. A stored provider of the same name comes before either."""

    async def usable(
        self, environments: Sequence[Variables], *, fresh: bool = False
    ) -> dict[str, Listing]:
        """Those that are installed and signed in."""

    async def provider(
        self, name: str, environments: Sequence[Variables], *, fresh: bool = False
    ) -> tuple[Provider, Listing]: ...

    def default(self, name: str, environments: Sequence[Variables]) -> str: ...


class Catalog:
    def __init__(
        self,
        store: Store,
        http: Http,
        settings_files: SettingsFiles,
        borrowed: Sequence[Provider] = (),
        programs: Programs | None = None,
    ) -> None:
        self._programs = programs
        self._http = http
        self._settings_files = settings_files
        self._connections = Connections(store, http, borrowed)
        self._lists = Lists(store, http)
        self.searches = Searches(store)
        # The secrets of what is no provider, which are kept from commands and logs in the same way.
        self.other_keys: Callable[[], set[str]] = set

    async def choose(self, wanted: str, effort: str, environments: Sequence[Variables]) -> Provider:
        """The provider of PROVIDER/MODEL, with that model. For "", the one that is in force."""
        effort = effort or "auto"
        lost = self._settings_files.load().lost_model
        if lost and not (wanted.strip() or first("FARHAND_MODEL", environments)):
            raise Invalid(f"{lost} Mend it, or choose with --model: no other is used in its place.")
        if effort not in ("auto", *EFFORTS):
            raise Invalid(f"The reasoning effort is one of auto, {', '.join(EFFORTS)}.")
        wanted, source = (wanted.strip(), "") if wanted.strip() else self._standing(environments)
        name, _, model = wanted.partition("/")
        provider = self._connections.find(name.lower(), environments) if name or not model else None
        if provider is None and not wanted:
            name = next(iter(await self.agents(environments)), "")
        if provider is None and name.lower() in NATIVE and self._programs:
            return await _run_by(self._programs, name.lower(), model, effort, source, environments)
        if provider is None:
            raise await self._no_provider(wanted, source, environments)
        model, offer = await self._offer(provider, model or provider.model, effort, source)
        settings = self._settings_files.load().settings
        return replace(
            provider,
            model=model,
            effort=effort,
            offer=offer,
            routing=settings.openrouter.routing,
            stall_seconds=settings.providers.stall_seconds,
        )

    def connected(self, name: str, environments: Sequence[Variables]) -> Provider | None:
        """A server, with no model chosen."""
        return self._connections.find(name, environments)

    async def priced(self, provider: Provider) -> Provider:
        """With what is known of its model, which need not be among those that it lists."""
        if self._lists.is_stale(provider):
            await self._lists.refresh(provider)
        listed = self._lists.kept(provider).find(provider.model)
        offer = listed or await self._lists.unlisted(provider, provider.model)
        return replace(provider, offer=offer)

    def in_force(self, environments: Sequence[Variables]) -> str:
        """The model of a new conversation, as far as that is known without asking a provider."""
        name, _, model = self._standing(environments)[0].partition("/")
        try:
            provider = self._connections.find(name.lower(), environments)
        except Invalid:
            return ""
        if provider is None and model not in ("", "default"):
            return f"{name.lower()}/{model}" if name.lower() in NATIVE else ""
        if provider is None:
            return self._programs.default(name.lower(), environments) if self._programs else ""
        provider = replace(provider, model=model or provider.model)
        return default_model(provider, self._lists.kept(provider))

    async def listings(
        self, environments: Sequence[Variables], *, refresh: bool
    ) -> dict[str, Listing]:
        async def listing(name: str) -> Listing:
            try:
                provider = self._connections.find(name, environments)
            except Invalid as error:
                return Listing(problem=str(error))
            if provider is None:
                return Listing()
            found = self._lists.kept(provider)
            if refresh or found.problem or self._lists.is_stale(provider):
                found = await self._lists.refresh(provider)
            try:
                if refresh and not found.problem:
                    await check_key(self._http, provider)
            except ModelError as error:
                return replace(found, problem=str(error))
            return found

        names = self._connections.names(environments)
        agents, listed = await asyncio.gather(
            self.agents(environments, fresh=refresh), asyncio.gather(*map(listing, names))
        )
        if not (names or agents):
            raise await self._no_provider("", "", environments)
        return dict(zip(names, listed, strict=True)) | agents

    async def agents(
        self, environments: Sequence[Variables], *, fresh: bool = False
    ) -> dict[str, Listing]:
        """The models of claude and of codex, where they are installed and signed in."""
        found = await self._programs.usable(environments, fresh=fresh) if self._programs else {}
        stored = self._connections.names(environments) if found else ()
        return {name: listing for name, listing in found.items() if name not in stored}

    def names(self, environments: Sequence[Variables]) -> list[str]:
        return self._connections.names(environments)

    def keys(self, variables: Variables) -> set[str]:
        """Those that are stored, and those in `variables`."""
        keys = {provider.key for provider in self._connections.stored()} | self.other_keys()
        if searcher := self.searches.connected:
            keys.add(searcher.provider.key)
        return keys | {value for name, value in variables.items() if SECRET.fullmatch(name)}

    async def running(self, environments: Sequence[Variables]) -> list[Found]:
        return await discover(self._http, environments)

    def without_keys(self, variables: Variables) -> dict[str, str]:
        """`variables` as a command may see them."""
        # A short one is a local server's dummy, which an unrelated variable may happen to equal.
        keys = {key for key in self.keys(variables) if len(key) >= 16}
        return {n: v for n, v in variables.items() if not SECRET.fullmatch(n) and v not in keys}

    async def connect(
        self, request: ConnectRequest, environments: Sequence[Variables], command: Command
    ) -> ConnectReply:
        if request.name.strip().lower() in SERVICES:
            return await self.searches.connect(request, environments, command)
        standing, source = self._standing(environments)
        described = await self._connections.described(request, environments)
        provider, listed, warning = await tried(self._http, described, request)
        change = Change()
        self._connections.add(provider, change)
        self._lists.forget(provider.name, change)
        model = default_model(provider, listed)
        reply = ConnectReply(
            name=provider.name, base_url=provider.base_url, model=model, api=provider.api
        )
        reply.warning = warning
        reply.models.extend([] if model else islice(listed.offers, 100))
        if standing not in ("", model, provider.name):
            reply.in_force, reply.chosen_by = standing, source
        return await command.commit(change, reply)

    async def disconnect(self, typed: str, command: Command) -> DisconnectReply:
        name, change = typed.strip().lower(), Change()
        if name in SERVICES:
            return await self.searches.disconnect(name, command)
        self._connections.remove(name, change)
        self._lists.forget(name, change)
        return await command.commit(change, DisconnectReply())

    def _standing(self, environments: Sequence[Variables]) -> tuple[str, str]:
        """The choice that counts when none is named, and what makes it."""
        if model := first("FARHAND_MODEL", environments):
            return model.encode(errors="replace").decode(), "FARHAND_MODEL"
        model = self._settings_files.load().settings.model.strip()
        return model, model and f'"model" in {self._settings_files.machine}'

    async def _offer(
        self, provider: Provider, wanted: str, effort: str, source: str
    ) -> tuple[str, Offer]:
        """A kept list may say yes. Only a new one may say no."""
        listing = self._lists.kept(provider)
        stale = self._lists.is_stale(provider)
        doubtful = not listing.fetched or (stale and (provider.preset.local or not wanted))
        if doubtful or objection_to(listing, provider, wanted, effort):
            listing = await self._lists.refresh(provider)
            if objection := objection_to(listing, provider, wanted, effort):
                raise Refusal(objection + blame(source))
        elif stale:
            self._lists.refresh(provider)
        model = wanted or only_model(listing)
        offer = listing.find(model) or await self._lists.unlisted(provider, model)
        # What a preset says of efforts holds while the list is away.
        if objection := effort_objection(offer, provider, model, effort):
            raise Refusal(objection)
        return model, offer

    async def _no_provider(
        self, wanted: str, source: str, environments: Sequence[Variables]
    ) -> Refusal:
        name, slash, _ = wanted.partition("/")
        if not (names := [*self.names(environments), *await self.agents(environments)]):
            offers = "".join(
                f' {found.preset.title} is running there: "{found.command}" uses it.'
                for found in await self.running(environments)
                if found.models
            )
            return Refusal(
                f"There is no model on {MACHINE} yet.{offers} {'Or run' if offers else 'Run'} "
                '"farhand connect openrouter", or export OPENROUTER_API_KEY, or OPENAI_API_KEY '
                "(with OPENAI_BASE_URL for another server). With a subscription, sign in to claude "
                "or codex there."
            )
        if not (slash and name):
            example = f"{names[0]}/{wanted.lstrip('/')}"
            return Invalid(f'Name a model as PROVIDER/MODEL, such as "{example}".{blame(source)}')
        return NotFound(
            f'{MACHINE} has no provider "{name}", only {", ".join(names)}. Run "farhand connect '
            f'{name}", or choose another with --model PROVIDER/MODEL.{blame(source)}'
        )


async def _run_by(
    programs: Programs,
    name: str,
    wanted: str,
    effort: str,
    source: str,
    environments: Sequence[Variables],
) -> Provider:
    """A kept list may say yes. Only a new one may say no."""
    for fresh in (False, True):
        provider, listing = await programs.provider(name, environments, fresh=fresh)
        model = wanted or provider.model
        if not (objection := objection_to(listing, provider, model, effort)):
            model = model if model in listing.offers else listing.aliases.get(model.lower(), model)
            return replace(
                provider, model=model, effort=effort, offer=listing.find(model) or Offer()
            )
    raise Refusal(objection + blame(source))
