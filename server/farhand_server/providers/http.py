"""The engine's one HTTP client for providers. aiohttp, a sixth of a start, waits for a request."""

from typing import TYPE_CHECKING, Any

from farhand_server.late import import_apart
from farhand_server.providers.folding import Fold
from farhand_server.providers.model import Provider

if TYPE_CHECKING:
    from farhand_server.providers.session import Session


class Http:
    def __init__(self) -> None:
        self._session: Session | None = None

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def stream(self, provider: Provider, path: str, body: bytes, fold: Fold) -> None:
        await (await self._open()).stream(provider, path, body, fold)

    async def fetch(self, provider: Provider, path: str, seconds: float, send: Any = None) -> Any:
        return await (await self._open()).fetch(provider, path, seconds, send)

    async def _open(self) -> "Session":
        await import_apart("farhand_server.providers.session")
        from farhand_server.providers.session import Session

        self._session = self._session or Session()
        return self._session
