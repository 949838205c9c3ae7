"""The search service that the user has connected. There is at most one."""

from collections.abc import Sequence

from sqlalchemy import delete, insert, select

from farhand_proto.providers_pb2 import ConnectReply, ConnectRequest, DisconnectReply
from farhand_server.errors import Invalid, NotFound, Refusal
from farhand_server.providers.model import MACHINE, Provider
from farhand_server.providers.search_services import SERVICES
from farhand_server.providers.searcher import Searcher
from farhand_server.providers.variables import Variables, checked_key, checked_url, first
from farhand_server.store.receipts import Command
from farhand_server.store.schema import search_service
from farhand_server.store.store import Change, Store


class Searches:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.connected = self._stored()

    async def connect(
        self, request: ConnectRequest, environments: Sequence[Variables], command: Command
    ) -> ConnectReply:
        service = SERVICES[request.name.strip().lower()]
        if request.model or request.api or request.sign_in_code:
            raise Invalid(f"{service.title} is a search service: it takes only a key and a URL.")
        if not (typed := request.base_url or service.base_url):
            raise Invalid(f"{service.title} needs --base-url URL, such as http://localhost:8888.")
        url = checked_url(typed, "The base URL").removesuffix(service.search("").path)
        key = checked_key(request.key, "The key")
        # A key that nobody typed goes only to its own service.
        for variable in service.key_variables if url == service.base_url else ():
            key = key or checked_key(first(variable, environments), variable)
        if service.key_variables and not key:
            raise Invalid(
                f"{service.title} needs a key. Type it when asked, or pipe it with --key-stdin."
            )
        reply = ConnectReply(name=service.name, base_url=url, api="search")
        try:
            await Searcher(Provider(service.name, url, key)).check(environments[0])
        except Invalid:
            raise
        except Refusal as error:
            reply.warning = str(error)
        change = Change()
        change.add(delete(search_service))
        change.add(insert(search_service), {"name": service.name, "base_url": url, "key": key})
        await command.commit(change, reply)
        self.connected = self._stored()
        return reply

    async def disconnect(self, name: str, command: Command) -> DisconnectReply:
        if not self.connected or self.connected.provider.name != name:
            raise NotFound(f"{MACHINE} does not search with {name}.")
        change = Change()
        change.add(delete(search_service))
        reply = await command.commit(change, DisconnectReply())
        self.connected = self._stored()
        return reply

    def _stored(self) -> Searcher | None:
        row = self._store.row(select(search_service))
        return Searcher(Provider(row.name, row.base_url, row.key)) if row else None
