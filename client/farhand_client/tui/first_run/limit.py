"""First run's second page: the daily limit."""

from functools import partial

from farhand_client.amounts import usd
from farhand_client.link.link import Link
from farhand_client.tui.first_run.outcome import Outcome
from farhand_client.tui.lines import BLANK, DIM, GOOD, Line, prose
from farhand_client.tui.places.page import Field, Key, Page
from farhand_client.tui.places.stage import Stage
from farhand_client.words import dollars
from farhand_proto.settings_pb2 import SetRequest, SpendReply, SpendRequest
from farhand_proto.wire import new_id


class LimitPage(Page):
    field: Field

    def __init__(self, stage: Stage[Outcome], link: Link, connected: str) -> None:
        self._stage, self._link, self._connected = stage, link, connected
        self.field = Field(placeholder="US dollars, such as 20")
        self._now = ""
        report = partial(link.call, lambda api: api.spend.Report(SpendRequest(days=1)))
        stage.spawn(report, self._loaded, stage.complain)

    def keys(self) -> list[Key]:
        return [
            Key(("enter",), self._save, "enter", "save" if self.field.text else "keep it as it is"),
            Key(("escape", "c-c"), lambda: self._finish(self._now), "esc", "skip"),
        ]

    def rows(self, width: int, height: int) -> list[Line]:
        question = f"How much may be spent on {self._link.machine} in one day?"
        about = (
            f"Work stops at the limit, and 0 means none. /settings changes it later. {self._now}"
        )
        return [
            *prose(self._connected, GOOD, width),
            BLANK,
            *prose(question, "", width),
            *prose(about, DIM, width),
            BLANK,
            self.field.row(),
        ]

    def _loaded(self, report: SpendReply) -> None:
        self._now = _in_words(report.daily_usd)

    def _save(self) -> None:
        if not self.field.text:
            self._finish(self._now)
            return
        limit = usd(self.field.text, zero=True)
        request = SetRequest(command_id=new_id(), key="limits.daily_usd", value=repr(limit))
        self._stage.do(
            "Saving…",
            lambda api: api.settings.Set(request),
            lambda _: self._finish(_in_words(limit)),
        )

    def _finish(self, limit: str) -> None:
        self._stage.leave(Outcome(connected=True, sentence=f"{self._connected} {limit}".rstrip()))


def _in_words(limit: float) -> str:
    return f"The daily limit is {dollars(limit)}." if limit else "There is no daily limit."
