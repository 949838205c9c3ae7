"""Tries a provider before it is stored, so that a wrong key or model is caught at once."""

from dataclasses import replace

from farhand_proto.providers_pb2 import ConnectRequest
from farhand_server.errors import Refusal
from farhand_server.providers.http import Http
from farhand_server.providers.lists import FETCH_SECONDS, Listing, fetch_names
from farhand_server.providers.model import ModelError, Provider

_UNCHANGED = "Nothing was stored."


async def tried(
    http: Http, provider: Provider, request: ConnectRequest
) -> tuple[Provider, Listing, str]:
    """The provider to store, its models, and a warning.

    Only a clear no is a refusal: a server may be down for now, or have no list of models.
    """
    listing, warnings = Listing(), []
    try:
        # A key that a sign-in has just earned is good, and would be lost if it were refused.
        if not request.sign_in_code:
            await check_key(http, provider)
        listing = await fetch_names(http, provider)
    except ModelError as error:
        if error.status == 401 and not request.sign_in_code:
            raise Refusal(f"{error} {_UNCHANGED}") from None
        warnings.append(f"It could not be checked. {error}")
    if listing.find(typed := request.model.strip()):  # Such as OpenRouter's own openrouter/auto.
        provider = replace(provider, model=typed)
    elif not provider.model and provider.preset.model in listing.offers:  # Behind a gateway.
        provider = replace(provider, model=provider.preset.model)
    if provider.model and (objection := listing.objection(provider.name, provider.model)):
        if typed and not request.sign_in_code:
            raise Refusal(f"{objection} {_UNCHANGED}")
        warnings.append(f"{objection} Choose with --model {provider.name}/MODEL.")
    if provider.key and provider.base_url.startswith("http:") and not provider.on_loopback:
        warnings.append("Its URL is plain http, so the key crosses the network unencrypted.")
    return provider, listing, " ".join(warnings)


async def check_key(http: Http, provider: Provider) -> None:
    """Raises ModelError. Where the list of models needs the key, fetching that is the check."""
    if not (provider.preset.key_path and provider.key):
        return
    try:
        await http.fetch(provider, provider.preset.key_path, FETCH_SECONDS)
    except ModelError as error:
        if error.status != 404:  # A gateway in front of it may pass on only the usual paths.
            raise
