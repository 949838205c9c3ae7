"""The automations place: the list by project, an automation's page, and their dialogs."""

from farhand_client.tui.places.automations.listing import Listing

make = Listing
