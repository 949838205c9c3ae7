"""The way into the places. This is cheap to import: a place is loaded when it is visited."""

from farhand_client.tui.places.atlas import PLACES, Destination, Visit

__all__ = ["PLACES", "Destination", "Visit", "visit"]


async def visit(name: str, here: Visit) -> Destination | None:
    """Show a place until the person leaves (None) or picks somewhere to go.

    `name` may also be HISTORY or a task's key.
    It takes the alternate screen and the keyboard, so a running application must be suspended.
    """
    from farhand_client.tui.places.tour import tour

    return await tour(name, here)
