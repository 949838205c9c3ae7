"""Joins the parts of notifications to each other, and to the engine's journal."""

from farhand_server.conversations.environments import Environments
from farhand_server.conversations.recorder import Records
from farhand_server.conversations.rows import Rows
from farhand_server.notifications.courier import Courier
from farhand_server.notifications.happenings import Happenings
from farhand_server.notifications.kept import Kept
from farhand_server.notifications.targets import Targets


def build_notifications(
    records: Records, rows: Rows, environments: Environments
) -> tuple[Kept, Targets, Courier]:
    store, journals = records.store, records.journals
    kept, targets = Kept(store, journals.announce), Targets(store, environments)
    happenings = Happenings(kept, rows, journals)
    courier = Courier(store, kept, targets, happenings.is_watched, environments.for_the_engine)
    kept.when_added = courier.take
    journals.engine.listeners.append(happenings.hear)
    courier.wake()
    return kept, targets, courier
