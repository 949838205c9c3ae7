"""The pages of first run, in order."""

from farhand_client.accounts import GOOGLE, SLACK
from farhand_client.tui.first_run.accounts import AccountsPage
from farhand_client.tui.first_run.limit import LimitPage
from farhand_client.tui.first_run.model import ModelPage
from farhand_client.tui.first_run.outcome import Outcome
from farhand_client.tui.lines import BLANK, BOLD, DIM, Line
from farhand_client.tui.places.atlas import Visit
from farhand_client.tui.places.stage import Stage


async def steps(here: Visit, *, first: bool, words: str) -> Outcome:
    stage = Stage[Outcome](here.link)

    def header(width: int) -> list[Line]:
        if not first:
            is_account = any(isinstance(page, AccountsPage) for page in stage.pages)
            return [((BOLD, f"Connect {'an account' if is_account else 'a model'}"),), BLANK]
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
    name, url, *_ = *words.split(), "", ""
    # Any other name alone, such as a provider's, leads to the page that has them all.
    if url or name.lower() in (GOOGLE, SLACK, "accounts"):
        wanted = "" if name.lower() == "accounts" else name.lower()
        stage.open(AccountsPage(stage, here.link, wanted, url))
    else:
        stage.open(ModelPage(stage, here.link, connected, first=first))
    return await stage.run()
