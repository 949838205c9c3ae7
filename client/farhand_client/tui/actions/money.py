"""What has been used, and the caps on it."""

from farhand_client.amounts import usd
from farhand_client.errors import Failure
from farhand_client.tui import entries
from farhand_client.tui.actions.needs import opened
from farhand_client.tui.parts import Parts
from farhand_client.words import count, dollars
from farhand_proto.conversations_pb2 import DescribeReply
from farhand_proto.settings_pb2 import SetRequest, SpendReply, SpendRequest
from farhand_proto.wire import new_id

_USAGE = "Write it as: /budget 5, /budget off, /budget daily 20 or /budget daily off"


@opened
def cost(parts: Parts, words: str) -> None:
    shown, screen = parts.view.shown, parts.screen

    def run() -> None:
        usage = (parts.view.describe(shown) if shown.stored else DescribeReply()).usage
        cache = f", {usage.tokens_cached:,} of them from the cache" * bool(usage.tokens_cached)
        facts = [
            ("Conversation", entries.cost(usage) if usage.ByteSize() else "no model calls yet"),
            ("Sent", f"{usage.tokens_in:,} tokens{cache}"),
            ("Received", f"{usage.tokens_out:,} tokens"),
            _today(parts),
        ]
        screen.post(lambda: screen.show(entries.facts(facts, screen.width)))

    screen.spawn(run)


@opened
def budget(parts: Parts, words: str) -> None:
    terms, screen, link = parts.start.terms, parts.screen, parts.connection.link
    request = SetRequest(
        command_id=new_id(), key="limits.daily_usd", place=parts.view.shown.project
    )
    match words.lower().split():
        case ["daily", *amount]:
            request.value = repr(_amount(" ".join(amount)))
        case [_, *_]:
            terms.max_cost = _amount(words.lower().strip())
            if parts.view.shown.replica.running:
                screen.say("The turn that is running keeps the cap that it began with.")

    def run() -> None:
        if request.HasField("value"):
            link.call(lambda api: api.settings.Set(request))
        cap = f" of {dollars(terms.max_cost)}" if terms.max_cost else ", with no cap"
        facts = [("This chat", dollars(terms.spent()) + cap), _today(parts)]
        if terms.max_hours:
            used, allowed = map(entries.elapsed, (terms.seconds, terms.max_hours * 3600))
            facts.append(("Time", f"{used} of {allowed}"))
        if not words:
            facts.append(("To change", "/budget USD caps this chat, /budget daily USD each day"))
        screen.post(lambda: screen.show(entries.facts(facts, screen.width)))

    screen.spawn(run)


def _amount(typed: str) -> float:
    if typed in ("off", "none"):
        return 0
    try:
        # Whoever types 0 may well mean "spend nothing", which the engine would take for no cap.
        return usd(typed)
    except Failure as failure:
        raise Failure(f"{failure} {_USAGE}") from None


def _today(parts: Parts) -> tuple[str, str]:
    link = parts.connection.link
    report: SpendReply = link.call(lambda api: api.spend.Report(SpendRequest(days=1)))
    words = dollars(sum(row.cost_usd for row in report.rows))
    words += f" of {dollars(report.daily_usd)}" if report.daily_usd else ", with no limit,"
    words += f" on {link.machine}"
    if unpriced := sum(row.unpriced_calls for row in report.rows):
        words += f", and {count(unpriced, 'call')} of unknown cost"
    return "Today", words
