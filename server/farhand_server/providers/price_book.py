"""Looks models up in genai-prices. It runs as a process, so the engine never holds that data."""

import asyncio
import json
import logging
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from farhand_server.providers.offers import Offer, Rate

log = logging.getLogger(__name__)


async def look_up(base_url: str, models: Sequence[str]) -> dict[str, Offer]:
    """The window and today's price of those that it has."""
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe, stderr=pipe, cwd="/"
        )
        said, complaint = await process.communicate(json.dumps([base_url, models]).encode())
        if process.returncode:
            raise OSError(complaint.decode(errors="replace").strip().rpartition("\n")[2])
    except OSError as error:
        log.warning("Prices cannot be looked up: %s", error)
        return {}
    return {
        name: Offer(window=window, price=tuple(Rate(*rate) for rate in rates))
        for name, (window, rates) in json.loads(said).items()
    }


def _answer(base_url: str, models: list[str]) -> dict[str, Any]:
    from genai_prices.data_snapshot import get_snapshot

    book, found = get_snapshot(), {}
    for name in models:
        # A URL that the book lacks is taken for a gateway that passes on the maker's price.
        for url in (base_url, None):
            try:
                _, model = book.find_provider_model(name, None, None, url)
            except LookupError:
                continue
            found[name] = (model.context_window or 0, _through_the_day(model))
            break
    return found


def _through_the_day(model: Any) -> list[Rate]:
    rates: list[Rate] = []
    today, earlier = datetime.now(UTC), None
    for minute in range(0, 24 * 60, 30):
        prices = model.get_prices(today.replace(hour=minute // 60, minute=minute % 60))
        if prices is earlier:
            continue
        earlier = prices
        kinds = ("input", "output", "cache_read", "cache_write")
        each = [vars(prices).get(f"{kind}_mtok") for kind in kinds]
        if each[0] is None or each[1] is None:
            return []
        each = [each[0] if price is None else price for price in each]
        for above in sorted({-1, *(t.start for p in each for t in getattr(p, "tiers", ()))}):
            sent, received, cached, written = (_amount(price, above) for price in each)
            rates.append(Rate(sent, received, cached, written, minute, above))
    return rates


def _amount(price: Any, above: int) -> float:
    if not hasattr(price, "tiers"):
        return float(price)
    return float([price.base, *(tier.price for tier in price.tiers if tier.start <= above)][-1])


if __name__ == "__main__":
    json.dump(_answer(*json.load(sys.stdin)), sys.stdout)
