"""Each provider's own list of models: fetched, priced, and kept in the store."""

import asyncio
import difflib
import json
import re
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any
from urllib.parse import urlencode, urlsplit

from sqlalchemy import delete, insert, select

from farhand_proto.wire import as_text, now
from farhand_server.providers import price_book
from farhand_server.providers.http import Http
from farhand_server.providers.model import ModelError, Provider
from farhand_server.providers.offers import FREE, Offer, Rate, read_offer
from farhand_server.store.schema import model_lists
from farhand_server.store.store import Change, Store

_MINUTE = 60_000
_MOST_MODELS = 20_000
_MOST_PAGES = 100
FETCH_SECONDS = 10
# OpenRouter's ways to route a model. Any other suffix, such as :free, names another model.
_ROUTE = re.compile(r"(:(nitro|floor|online|exacto))+$|@preset/.*")
# What a listed name may have that the name people use lacks.
_DRESSING = re.compile(r"^models/|(:latest|-latest|-\d{8}|-\d{4}-\d\d-\d\d)$")


@dataclass(frozen=True)
class Listing:
    fetched: int = 0
    offers: dict[str, Offer] = field(default_factory=dict)
    # Other names that a listed model answers to, in lower case.
    aliases: dict[str, str] = field(default_factory=dict)
    # What the price book says of models that were used without being listed.
    unlisted: dict[str, Offer] = field(default_factory=dict)
    # Why the last fetch failed. The offers are then those of an earlier one.
    problem: str = ""

    def find(self, model: str) -> Offer | None:
        for name in (model, _ROUTE.sub("", model), model.removesuffix("-latest")):
            if offer := self.offers.get(name) or self.offers.get(
                self.aliases.get(name.lower(), "")
            ):
                return offer
        return None

    def objection(self, provider: str, model: str) -> str:
        """Why it is not offered. A list that is empty, or was not fetched, is no ground."""
        if self.problem or not self.offers or model.startswith("@preset/") or self.find(model):
            return ""
        close = difflib.get_close_matches(model[:256], self.offers, n=3, cutoff=0.7)
        hint = f"Did you mean {' or '.join(close)}?" if close else self.sample
        return f'{provider} does not offer "{model[:256]}". {hint}'

    @property
    def sample(self) -> str:
        more = f" and {len(self.offers) - 8:,} more" * (len(self.offers) > 8)
        return (
            f"It has {', '.join(islice(self.offers, 8))}{more}."
            if self.offers
            else "It lists none."
        )


class Lists:
    def __init__(self, store: Store, http: Http) -> None:
        self._store = store
        self._http = http
        self._kept: dict[tuple[str, str], Listing] = {}
        self._fetching: dict[tuple[str, str], asyncio.Task[Listing]] = {}

    def kept(self, provider: Provider) -> Listing:
        """What is known without asking. Its `fetched` is 0 if that is nothing."""
        key = provider.name, provider.base_url
        if key not in self._kept:
            columns = model_lists.c
            where = columns.provider == provider.name, columns.base_url == provider.base_url
            row = self._store.row(select(model_lists).where(*where))
            self._kept[key] = _unpack(row.fetched, row.body) if row else Listing()
        return self._kept[key]

    def is_stale(self, provider: Provider) -> bool:
        listing = self.kept(provider)
        minutes = 5 if listing.problem or provider.on_loopback else 24 * 60
        # A server of the user's own comes and goes with other models and windows.
        return provider.preset.local or not 0 <= now() - listing.fetched < minutes * _MINUTE

    def refresh(self, provider: Provider) -> "asyncio.Future[Listing]":
        """Goes ahead whether or not it is awaited. A failure is the listing's `problem`."""
        key = provider.name, provider.base_url
        if key not in self._fetching:
            self._fetching[key] = asyncio.create_task(self._fetch(provider))
            self._fetching[key].add_done_callback(lambda _: self._fetching.pop(key))
        return asyncio.shield(self._fetching[key])

    async def unlisted(self, provider: Provider, model: str) -> Offer:
        if offer := self.kept(provider).unlisted.get(model):
            return offer
        priced = await _completed(provider, {model: Offer()})
        listing = self.kept(provider)
        self._keep(provider, replace(listing, unlisted=listing.unlisted | priced))
        return priced[model]

    def forget(self, name: str, change: Change) -> None:
        change.add(delete(model_lists).where(model_lists.c.provider == name))

        def drop() -> None:
            self._kept = {key: listing for key, listing in self._kept.items() if key[0] != name}

        change.when_stored.append(drop)

    async def _fetch(self, provider: Provider) -> Listing:
        try:
            rows = await fetch_rows(self._http, provider, FETCH_SECONDS)
        except ModelError as error:
            old = self.kept(provider)
            listing = replace(old, problem=str(error))
            listing = replace(
                listing, unlisted=await _completed(provider, dict.fromkeys(old.unlisted, Offer()))
            )
        else:
            offers = {name: read_offer(row) for name, row in rows.items()}
            listing = Listing(0, await _completed(provider, offers), _aliases(rows))
        return self._keep(provider, replace(listing, fetched=now()))

    def _keep(self, provider: Provider, listing: Listing) -> Listing:
        before = self.kept(provider)
        self._kept[provider.name, provider.base_url] = listing
        if provider.preset.local and listing == replace(before, fetched=listing.fetched):
            return listing
        row = {"provider": provider.name, "base_url": provider.base_url, "fetched": listing.fetched}
        change = Change()
        change.add(insert(model_lists).prefix_with("OR REPLACE"), row | {"body": _pack(listing)})
        self._store.commit(change)
        return listing


async def fetch_names(http: Http, provider: Provider) -> Listing:
    """The list as it is now, without prices. Raises ModelError."""
    rows = await fetch_rows(http, provider, FETCH_SECONDS)
    return Listing(now(), dict.fromkeys(rows, Offer()), _aliases(rows))


async def fetch_rows(http: Http, provider: Provider, seconds: float) -> dict[str, Any]:
    """Every page of a provider's list, by model."""
    rows: dict[str, Any] = {}
    query = "limit=1000" if provider.api == "messages" else ""
    for _ in range(_MOST_PAGES):
        page = await http.fetch(provider, f"/models?{query}".rstrip("?"), seconds)
        before = len(rows)
        try:
            page = {"data": page} if isinstance(page, list) else page
            rows |= {as_text(row["id"][:256]): row for row in page["data"] or () if row["id"]}
            if page.get("has_more") and rows:
                query = urlencode({"limit": 1000, "after_id": page.get("last_id") or [*rows][-1]})
            else:  # Only the query is taken: the key goes to no URL that a server names.
                query = urlsplit((page.get("links") or {}).get("next") or "").query
        except (LookupError, TypeError, AttributeError, ValueError):
            raise ModelError(f"{provider.base_url}/models is not a list of models.") from None
        if len(rows) > _MOST_MODELS:
            break
        if not query or len(rows) == before:
            return rows
    raise ModelError(
        f"The list of {provider.name} is over {_MOST_MODELS:,} models or {_MOST_PAGES} pages long."
    )


def _aliases(rows: dict[str, Any]) -> dict[str, str]:
    aliases = {_DRESSING.sub("", name).lower(): name for name in rows}
    for name, row in rows.items():
        listed = row["aliases"] if isinstance(row.get("aliases"), list) else []
        for alias in (*listed, row.get("canonical_slug"), name):
            if isinstance(alias, str):
                aliases[alias.lower()] = name
    return aliases


async def _completed(provider: Provider, offers: dict[str, Offer]) -> dict[str, Offer]:
    """With what the preset and the price book know and the list did not say."""
    preset = provider.preset
    unpriced = [] if preset.local else [name for name, offer in offers.items() if not offer.price]
    if provider.on_loopback:  # One bare word is a name of the user's own: spare the process.
        unpriced = [name for name in unpriced if not name.isalpha()]
    book = await price_book.look_up(provider.base_url, unpriced) if unpriced else {}
    unknown = Offer(price=FREE if preset.local else ())
    return {
        name: replace(
            offer,
            window=offer.window or book.get(name, unknown).window,
            price=offer.price or book.get(name, unknown).price,
            efforts=preset.efforts_of(name) if offer.efforts is None else offer.efforts,
        )
        for name, offer in offers.items()
    }


def _pack(listing: Listing) -> bytes:
    offers, unlisted = (
        {name: vars(offer) for name, offer in each.items()}
        for each in (listing.offers, listing.unlisted)
    )
    return json.dumps([offers, listing.aliases, unlisted, listing.problem]).encode()


def _unpack(fetched: int, body: bytes) -> Listing:
    def offer(row: dict[str, Any]) -> Offer:
        row["price"] = tuple(Rate(*rate) for rate in row["price"])
        row["efforts"] = None if row["efforts"] is None else tuple(row["efforts"])
        return Offer(**row)

    try:
        offers, aliases, unlisted, problem = json.loads(body)
        offers, unlisted = ({n: offer(row) for n, row in e.items()} for e in (offers, unlisted))
    except (ValueError, TypeError, LookupError):  # Another version wrote it.
        return Listing()
    return Listing(fetched, offers, aliases, unlisted, problem)
