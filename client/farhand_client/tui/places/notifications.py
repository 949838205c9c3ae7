"""The notifications place: reading, opening and dismissing them."""

from collections.abc import Sequence
from functools import partial

from farhand_client.notifications import cleared, next_step, state_of
from farhand_client.plain import one_line, plain
from farhand_client.tui.lines import ASKING, BAD, BLANK, BOLD, DIM, Line, prose
from farhand_client.tui.places.atlas import Destination
from farhand_client.tui.places.live import Loaded, touches
from farhand_client.tui.places.page import Key, Page
from farhand_client.tui.places.rows import INDENT, Cell, age, columns, folder
from farhand_client.tui.places.scrolling import Choices
from farhand_client.tui.places.tasks.page import open_task
from farhand_client.tui.places.tour import Scene
from farhand_proto import notifications_pb2 as pb
from farhand_proto.events_pb2 import Event
from farhand_proto.notifications_pb2 import Notification
from farhand_proto.wire import new_id

_DETAIL_ROWS = 8
_STYLES = {Notification.KIND_QUESTION: ASKING, Notification.KIND_FAILURE: BAD}
_NONE = 'Nothing new. "farhand notifications connect" sends word to a phone or a desktop too.'


class Notifications(Page):
    def __init__(self, scene: Scene) -> None:
        self._scene, self._stage, self._link = scene, scene.stage, scene.here.link
        self._choices = Choices[Notification](lambda each: each.id)
        self._listed = Loaded(self._stage, self._load, self._show)
        self._all = False
        # Those that were first seen on this visit. They keep their mark until it ends.
        self._new: set[int] = set()

    def news(self, events: Sequence[Event] | None) -> None:
        if touches(events, "notifications"):
            self._listed.refresh()

    def keys(self) -> list[Key]:
        if (reply := self._listed.value) is None:
            return []
        keys = []
        if chosen := self._choices.chosen:
            if chosen.task:
                page = partial(open_task, self._scene, chosen.task)
                keys.append(Key(("enter",), page, "enter", "open its task"))
            elif chosen.conversation:
                there = Destination(conversation=chosen.conversation)
                keys.append(Key(("enter",), partial(self._stage.leave, there), "enter", "open"))
            if reply.may_mark and not chosen.dismissed:
                keys.append(Key(("d",), partial(self._dismiss, chosen), "d", "dismiss", True))
                keys.append(Key(("c",), self._clear, "c", "clear those seen", True))
        other = "only those that stand" if self._all else "dismissed ones too"
        return [*keys, Key(("tab", "s-tab"), self._other, "tab", other), *self._choices.keys()]

    def rows(self, width: int, height: int) -> list[Line]:
        if instead := self._listed.instead(width):
            return instead
        if not (chosen := self._choices.chosen):
            return prose(_NONE, DIM, width, INDENT)
        about = [folder(chosen.project), state_of(chosen) * chosen.dismissed]
        about.append(" ".join(["farhand", *next_step(chosen)]) if next_step(chosen) else "")
        tall = min(_DETAIL_ROWS, height // 2)
        foot = [BLANK, *prose(plain(chosen.text), "", width)[: max(0, tall - 2)]]
        foot += prose(one_line(" · ".join(filter(None, about))), DIM, width)[:1]
        drawn: list[Notification] = []

        def draw(each: Notification) -> list[Line]:
            drawn.append(each)
            return [self._row(width - 2, each)]

        rows = self._choices.rows(height - max(tall, len(foot)), draw)
        self._see(drawn)
        return [*rows, *foot]

    def _row(self, width: int, each: Notification) -> Line:
        new = each.id in self._new or not (each.seen or each.dismissed)
        style = DIM if each.dismissed else f"{_STYLES.get(each.kind, '')} {BOLD * new}"
        text = Cell(" · ".join(filter(None, [each.headline, each.title])), 0, style)
        return columns(width, text, Cell("new" * new, 3, ASKING), Cell(age(each.time), -4, DIM))

    def _see(self, drawn: list[Notification]) -> None:
        """Only what has been on the screen is seen, so clearing spares what is below its edge."""
        unseen = {each.id for each in drawn if not (each.seen or each.dismissed)} - self._new
        if unseen and self._listed.value and self._listed.value.may_mark:
            self._new |= unseen
            request = pb.MarkNotificationsRequest(command_id=new_id(), seen=unseen)
            mark = partial(self._link.call, lambda api: api.notifications.Mark(request))
            self._stage.spawn(mark, bool, self._stage.complain)

    def _load(self) -> pb.NotificationsReply:
        request = pb.NotificationsRequest(all=self._all)
        return self._link.call(lambda api: api.notifications.List(request))

    def _show(self, reply: pb.NotificationsReply) -> None:
        self._choices.set(reply.notifications)

    def _other(self) -> None:
        self._all = not self._all
        self._listed.refresh()

    def _dismiss(self, chosen: Notification) -> None:
        request = pb.MarkNotificationsRequest(command_id=new_id(), dismiss=[chosen.id])
        said = "Dismissed." + " Its question still waits in the inbox." * bool(chosen.question)
        self._stage.do(
            "Dismissing…",
            lambda api: api.notifications.Mark(request),
            lambda _: self._stage.say(said),
        )

    def _clear(self) -> None:
        request = pb.MarkNotificationsRequest(command_id=new_id(), seen=self._new, clear=True)
        self._stage.do(
            "Clearing…",
            lambda api: api.notifications.Mark(request),
            lambda reply: self._stage.say(cleared(reply)),
        )


make = Notifications
