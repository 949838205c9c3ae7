"""One stay in the places: the row of their names, and moving between them."""

from farhand_client.tui.places.visit import Destination, Visit


async def tour(name: str, here: Visit) -> Destination | None:
    return None
