"""How the agent's checklist looks: a few live rows, and the whole of it once a turn has ended."""

from farhand_client.notes import progress
from farhand_client.plain import one_line
from farhand_client.tui.lines import ACCENT, BLANK, BOLD, DIM, GOOD, WIDEST_PROSE, Line, Span, wrap
from farhand_client.tui.replica import Replica
from farhand_proto.events_pb2 import Checklist

_LIVE_ITEMS = 4
_LOOKS = {Checklist.MARK_DONE: (GOOD, "✓", DIM), Checklist.MARK_DOING: (ACCENT, "▸", BOLD)}


def live(replica: Replica) -> list[Line]:
    """One row, unless the running turn keeps it. None if all is done, or was just printed."""
    items = replica.checklist.items
    undone = [at for at, item in enumerate(items) if item.mark != Checklist.MARK_DONE]
    if not undone or replica.questions or replica.just_tracked:
        return []
    now = next((at for at in undone if items[at].mark == Checklist.MARK_DOING), undone[0])
    if not replica.tracking:
        rest = (DIM, f" · next: {one_line(items[now].text)}")
        return [BLANK, (*_head(replica.checklist), rest)]
    first = max(0, min(now - 1, len(items) - _LIVE_ITEMS))
    return [BLANK, _head(replica.checklist), *map(_item, items[first : first + _LIVE_ITEMS])]


def whole(checklist: Checklist, width: int) -> list[Line]:
    rows = [_head(checklist)]
    for mark, words in map(_item, checklist.items):
        rows += wrap([words], min(width, WIDEST_PROSE), (mark,), (("", "    "),))
    return rows


def _head(checklist: Checklist) -> Line:
    return ((DIM, f"Checklist · {progress(checklist)}"),)


def _item(item: Checklist.Item) -> tuple[Span, Span]:
    colour, sign, style = _LOOKS.get(item.mark, (DIM, "○", ""))
    return (colour, f"  {sign} "), (style, one_line(item.text))
