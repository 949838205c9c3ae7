"""Fetches a file that a provider has left at a URL, through the web guard and with no key."""

from farhand_server.permissions.access import Access, Use
from farhand_server.permissions.deny import Denials
from farhand_server.tools.studio import MOST_BYTES
from farhand_server.tools.tool import BadCall, Context, Failure
from farhand_server.tools.web.addresses import target_of
from farhand_server.tools.web.download import download
from farhand_server.tools.web.guard import Guard

_SECONDS = 900


async def fetch(url: str, base_url: str, context: Context) -> bytes:
    """The model did not choose the URL, so a public site or the provider's needs no question."""
    guard = Guard(context.settings.web, context.environment)

    def allows(use: Access) -> bool:
        assert isinstance(use, Use)
        if Denials(context.denied, context.workspace).against_use(use):
            return False
        return not use.unasked or use.name == target_of(base_url).site or context.allows(use)

    try:
        target = target_of(url)
        if not allows(use := guard.use(target)):
            raise Failure(use.unasked or f"A rule of the user's denies {target.site}.")
        got = await download(target, guard, allows, seconds=_SECONDS, most=MOST_BYTES)
        if got.cut:
            raise Failure(f"It is over {MOST_BYTES >> 20} MB.")
        if got.status != 200:
            raise Failure(f"{got.target.site} answered HTTP {got.status}.")
    except (BadCall, Failure) as error:
        raise Failure(
            f"It was made and paid for, but not fetched. {error} Do not make it again. "
            f"For now it is at {url[:2000]}"
        ) from None
    return got.body
