"""The page of team links, below the devices place: how each stands, and its letters."""

from collections.abc import Sequence
from functools import partial

from farhand_client import links
from farhand_client.plain import one_line
from farhand_client.tui.lines import BAD, BLANK, BOLD, DIM, GOOD, Line, prose
from farhand_client.tui.places.dialogs import Confirm, Dialog, Write
from farhand_client.tui.places.live import Loaded, touches
from farhand_client.tui.places.page import Key, Page
from farhand_client.tui.places.rows import INDENT, Cell, columns, folder, heading
from farhand_client.tui.places.scrolling import Choices, Reader
from farhand_client.tui.places.tour import Scene
from farhand_proto import links_pb2 as pb
from farhand_proto.events_pb2 import Event
from farhand_proto.wire import new_id

_NONE = 'There is no team link. "farhand link invite NAME" begins one.'


class Links(Page):
    def __init__(self, scene: Scene) -> None:
        self._scene, self._stage, link = scene, scene.stage, scene.here.link
        self._choices = Choices[pb.TeamLink](lambda each: each.id)
        self._listed = Loaded(
            self._stage,
            partial(link.call, lambda api: api.links.List(pb.LinksRequest())),
            lambda reply: self._choices.set(_newest_of_each_name(reply.links)),
        )

    def news(self, events: Sequence[Event] | None) -> None:
        if touches(events, "links"):
            self._listed.refresh()

    def keys(self) -> list[Key]:
        keys = []
        if chosen := self._choices.chosen:
            keys.append(Key(("enter",), partial(self._read, chosen), "enter", "letters"))
        if chosen and chosen.state == pb.TeamLink.STATE_LINKED:
            keys.append(Key(("m",), partial(self._write, chosen, False), "m", "message", True))
            keys.append(
                Key(("t",), partial(self._write, chosen, True), "t", "propose a task", True)
            )
        if chosen and chosen.state != pb.TeamLink.STATE_ENDED:
            keys.append(Key(("x",), partial(self._revoke, chosen), "x", "revoke"))
        back = Key(("escape", "c-c"), partial(self._stage.close, self), "esc", "back")
        return [*keys, *self._choices.keys(), back]

    def rows(self, width: int, height: int) -> list[Line]:
        head = [heading("Team links"), BLANK]
        if not (chosen := self._choices.chosen) or self._listed.failure:
            return head + (self._listed.instead(width) or prose(_NONE, DIM, width, INDENT))
        foot = [BLANK, *prose(one_line(chosen.standing), DIM, width)]
        foot += prose(one_line(chosen.problem), BAD, width) if chosen.problem else []
        room = max(1, height - len(head) - len(foot))
        return [*head, *self._choices.rows(room, lambda each: [_row(each, width - 2)]), *foot]

    def _read(self, chosen: pb.TeamLink) -> None:
        self._scene.open(_Letters(self._scene, chosen.name))

    def _write(self, chosen: pb.TeamLink, proposal: bool) -> None:
        def post(dialog: Dialog, text: str) -> None:
            request = pb.PostLetterRequest(
                command_id=new_id(), name=chosen.name, text=text, proposal=proposal
            )
            self._stage.do(
                "Posting…",
                lambda api: api.links.Post(request),
                lambda letter: dialog.finish(links.posted(letter)),
            )

        question = f"{'A task' if proposal else 'A message'} for {one_line(chosen.name)}"
        about = "They get these words and nothing else."
        self._stage.open(Write(self._stage, question, about, post, (chosen.id, proposal)))

    def _revoke(self, chosen: pb.TeamLink) -> None:
        request = pb.RevokeLinkRequest(command_id=new_id(), name=chosen.name)

        def revoke(dialog: Dialog) -> None:
            self._stage.do(
                "Revoking…", lambda api: api.links.Revoke(request), lambda _: dialog.close()
            )

        question = f"Revoke the link {one_line(chosen.name)}?"
        self._stage.open(Confirm(self._stage, question, links.revoking(chosen), revoke))


class _Letters(Page):
    def __init__(self, scene: Scene, name: str) -> None:
        self._stage, link = scene.stage, scene.here.link
        self._request = pb.LettersRequest(name=name, mark_read=True)
        self._page = Loaded(
            self._stage, partial(link.call, lambda api: api.links.Letters(self._request))
        )
        self._reader = Reader()
        self._drawn: tuple[object, int, list[Line]] = (None, 0, [])

    def news(self, events: Sequence[Event] | None) -> None:
        if touches(events, "links"):
            self._page.refresh()

    def keys(self) -> list[Key]:
        keys = self._reader.keys()
        if (page := self._page.value) and page.has_older:
            keys.append(Key(("o",), partial(self._go_before, page.letters[0].number), "o", "older"))
        return [*keys, Key(("escape", "c-c"), partial(self._stage.close, self), "esc", "back")]

    def rows(self, width: int, height: int) -> list[Line]:
        if (page := self._page.value) is None or self._page.failure:
            return self._page.instead(width)
        if self._drawn[0] is not page or self._drawn[1] != width:
            self._drawn = page, width, [r for it in page.letters[::-1] for r in _letter(it, width)]
        return self._reader.rows(height, self._drawn[2] or prose("There is no letter.", DIM, width))

    def _go_before(self, number: int) -> None:
        self._request.before, self._reader = number, Reader()
        self._page.refresh()


def _newest_of_each_name(found: Sequence[pb.TeamLink]) -> list[pb.TeamLink]:
    """A name stands for the newest link that has it."""
    return [*{each.name: each for each in found}.values()]


def _row(link: pb.TeamLink, width: int) -> Line:
    style = BAD if link.problem else GOOD if link.state == pb.TeamLink.STATE_LINKED else DIM
    return columns(
        width,
        Cell(link.name),
        Cell(links.state_of(link), 11, style),
        Cell(links.backlog(link), 20),
        Cell(folder(link.project), 16, DIM),
    )


def _letter(letter: pb.Letter, width: int) -> list[Line]:
    body = (row for line in links.body(letter) for row in prose(line, "", width, INDENT))
    return [*prose(links.heading(letter), BOLD, width), *body, BLANK]
