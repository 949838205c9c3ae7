"""Which of a provider's listed models is meant, and why it or an effort cannot be had."""

from farhand_server.providers.lists import Listing
from farhand_server.providers.model import Provider
from farhand_server.providers.offers import Offer


def only_model(listing: Listing) -> str:
    """A server that has just one model, as a local one often does, need not be told which."""
    return next(iter(listing.offers)) if len(listing.offers) == 1 else ""


def default_model(provider: Provider, listing: Listing) -> str:
    model = provider.model or only_model(listing)
    return model and f"{provider.name}/{model}"


def objection_to(listing: Listing, provider: Provider, wanted: str, effort: str) -> str:
    if not (model := wanted or only_model(listing)):
        why = listing.problem or f"{provider.name} has no default model. {listing.sample}"
        return f"{why} Choose a model with --model {provider.name}/MODEL or FARHAND_MODEL."
    if objection := listing.objection(provider.name, model):
        return f'{objection} "farhand models" lists them all.'
    return effort_objection(listing.find(model) or Offer(), provider, model, effort)


def effort_objection(offer: Offer, provider: Provider, model: str, effort: str) -> str:
    if effort == "auto" or offer.efforts is None or effort in offer.efforts:
        return ""
    return (
        f'{provider.name}/{model} does not offer the reasoning effort "{effort}". '
        f"Choose with --reasoning: {', '.join(('auto', *offer.efforts))}."
    )


def blame(source: str) -> str:
    return source and f" The model was chosen by {source}."
