"""First run: a model, then the daily limit. Like a place, it takes the whole terminal."""

from contextlib import suppress

from farhand_client.tui.first_run.outcome import Outcome
from farhand_client.tui.places.atlas import Visit

__all__ = ["Outcome", "connect", "first_run"]


async def first_run(here: Visit) -> Outcome:
    """Both pages, unless the person has skipped them before for this engine."""
    skipped = here.home.client / "first-run-skipped" / here.link.road.key
    if skipped.exists():
        return Outcome()
    outcome = await _show(here, first=True)
    if not (outcome.connected or outcome.demo):
        with suppress(OSError):  # They are then offered again, which does no harm.
            here.home.make(skipped.parent)
            skipped.touch()
    return outcome


async def connect(here: Visit, words: str) -> Outcome:
    """The model page alone, or the accounts if `words` name one."""
    return await _show(here, first=False, words=words)


async def _show(here: Visit, *, first: bool, words: str = "") -> Outcome:
    from farhand_client.tui.first_run.steps import steps

    return await steps(here, first=first, words=words)
