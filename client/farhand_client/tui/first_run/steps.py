"""The pages of first run, in order."""

from farhand_client.tui.first_run.limit import LimitPage
from farhand_client.tui.first_run.model import ModelPage
from farhand_client.tui.first_run.outcome import Outcome
from farhand_client.tui.lines import BLANK, BOLD, DIM, Line
from farhand_client.tui.places.atlas import Visit
from farhand_client.tui.places.stage import Stage


async def steps(here: Visit, *, first: bool) -> Outcome:
    stage = Stage[Outcome](here.link)

    def header(width: int) -> list[Line]:
        if not first:
            return [((BOLD, "Connect a model"),), BLANK]
        step = (
            "2 of 2: the daily limit"
            if isinstance(stage.pages[0], LimitPage)
            else "1 of 2: a model"
        )
        return [((BOLD, "Welcome to Farhand"), (DIM, f" · {step}")), BLANK]

    def connected(sentence: str) -> None:
        if first:
            stage.show_only(LimitPage(stage, here.link, sentence))
        else:
            stage.leave(Outcome(connected=True, sentence=sentence))

    stage.header = header
    stage.open(ModelPage(stage, here.link, connected, first=first))
    return await stage.run()
