"""The pages of /connect that store an account: Google's sign-in, Slack's token, any other key."""

from collections.abc import Callable
from functools import partial
from typing import Any

from farhand_client import accounts
from farhand_client.accounts import GOOGLE, SLACK
from farhand_client.errors import Failure
from farhand_client.link.google import GoogleSignIn, client_in, is_client_id
from farhand_client.link.link import Link
from farhand_client.tui.first_run.outcome import Outcome
from farhand_client.tui.lines import ACCENT, BLANK, DIM, Line, prose
from farhand_client.tui.places.dialogs import Ask, Confirm, Dialog
from farhand_client.tui.places.live import Loaded
from farhand_client.tui.places.page import Field, Key, Page
from farhand_client.tui.places.rows import Cell, columns, unbroken
from farhand_client.tui.places.scrolling import Choices
from farhand_client.tui.places.stage import Stage
from farhand_proto import accounts_pb2 as pb
from farhand_proto.wire import new_id

_OTHER = "another service"
_KINDS = {
    GOOGLE: "Gmail and Calendar",
    SLACK: "search, read and post",
    _OTHER: "any API with a key",
}


class AccountsPage(Page):
    def __init__(self, stage: Stage[Outcome], link: Link, name: str = "", url: str = "") -> None:
        """With a name, it goes straight on to connect that."""
        self._stage, self._machine = stage, link.machine
        self._wanted = [(name, url)] if name else []
        self._choices = Choices[tuple[str, str]](lambda row: row[0])
        self._have: dict[str, pb.Account] = {}
        listing = partial(link.call, lambda api: api.accounts.List(pb.ListAccountsRequest()))
        self._listed = Loaded(stage, listing, self._show)
        self._listed.refresh()

    def keys(self) -> list[Key]:
        keys, stage = self._choices.keys(), self._stage
        if chosen := self._choices.chosen:
            name = chosen[0]
            begin = partial(self._begin, "" if name == _OTHER else name)
            keys.append(Key(("enter",), begin, "enter", "connect", deliberate=True))
            if name in self._have:
                keys.append(Key(("d",), partial(self._disconnect, name), "d", "disconnect"))
        if stage.pages[0] is self:
            return [*keys, Key(("escape", "c-c"), partial(stage.leave, Outcome()), "esc", "leave")]
        return [*keys, Key(("escape", "c-c"), partial(stage.close, self), "esc", "back")]

    def rows(self, width: int, height: int) -> list[Line]:
        about = f"Accounts are kept on {self._machine}. The agent asks before it sends anything."
        head = [*prose(about, "", width), BLANK]

        def draw(row: tuple[str, str]) -> list[Line]:
            return [columns(width - 2, Cell(row[0], 20), Cell(row[1], 0, DIM))]

        return head + (self._listed.instead(width) or self._choices.rows(height - len(head), draw))

    def _begin(self, name: str, url: str = "") -> None:
        """Asks for whatever is still missing."""
        was = self._have.get(name, pb.Account())
        request = pb.ConnectAccountRequest(name=name, url=url or was.url, read_only=was.read_only)
        if name == GOOGLE:
            self._ask_client(request)
        elif name == SLACK:
            self._ask_key(request, "Slack's token", accounts.ABOUT_TOKEN)
        else:
            self._ask_service(request)

    def _show(self, reply: pb.ListAccountsReply) -> None:
        self._have = {each.name: each for each in reply.accounts}
        have = {name: each.problem or f"connected: {each.who}" for name, each in self._have.items()}
        self._choices.set(list((_KINDS | have).items()))
        if self._wanted:
            self._begin(*self._wanted.pop())

    def _ask(self, question: str, about: str, field: Field, then: Callable[[str], object]) -> None:
        def given(dialog: Dialog, text: str) -> None:
            if not text:
                raise Failure("Type or paste it first.")
            then(text)

        self._stage.open(Ask(self._stage, question, about, field, given))

    def _ask_service(self, request: pb.ConnectAccountRequest) -> None:
        questions = [
            ("name", "A name for the service", "Its tool will be NAME_request.", "linear"),
            ("url", "Its base URL", "The tool reaches nothing else.", "https://api.example.com/v1"),
            ("header", "The header for its key", "Without the key.", "Authorization: Bearer"),
        ]

        def ask(left: list[tuple[str, str, str, str]]) -> None:
            if not left:
                self._ask_key(request, f"The key for {request.name}", "The model never sees it.")
                return
            field, question, about, example = left[0]

            def given(text: str) -> None:
                setattr(request, field, text)
                ask(left[1:])

            self._ask(question, about, Field(placeholder=f"such as {example}"), given)

        ask([each for each in questions if not getattr(request, each[0])])

    def _ask_key(self, request: pb.ConnectAccountRequest, question: str, about: str) -> None:
        def given(key: str) -> None:
            request.key = key
            self._connect(request)

        self._ask(question, about, Field(placeholder="paste it here", masked=True), given)

    def _ask_client(self, request: pb.ConnectAccountRequest) -> None:
        def sign_in(client: str, secret: str = "") -> None:
            terms = pb.SignInRequest(
                client=client, client_secret=secret, url=request.url, read_only=request.read_only
            )
            _SignInPage(self._stage, terms, returned).begin()

        def returned(address: str) -> None:
            request.redirected = address
            self._connect(request)

        def given(typed: str) -> None:
            if is_client_id(typed):
                field = Field(placeholder="paste it here", masked=True)
                self._ask("The client's secret", "", field, partial(sign_in, typed))
            else:
                sign_in(client_in(typed))

        field = Field(placeholder="such as ~/Downloads/client_secret_….json")
        self._ask("The client's JSON file, or its id", accounts.ABOUT_CLIENT, field, given)

    def _connect(self, request: pb.ConnectAccountRequest) -> None:
        def stored(account: pb.Account) -> None:
            sentence = f"{accounts.connected(account, self._machine)} {account.warning}".strip()
            self._stage.leave(Outcome(sentence=sentence))

        request.command_id = new_id()
        self._stage.do(f"Connecting {request.name}…", partial(accounts.connect, request), stored)

    def _disconnect(self, name: str) -> None:
        def agreed(dialog: Dialog) -> None:
            def gone(reply: pb.DisconnectAccountReply) -> None:
                dialog.finish(accounts.disconnected(name, reply, self._machine))
                self._listed.refresh()

            request = pb.DisconnectAccountRequest(command_id=new_id(), name=name)
            self._stage.do("Disconnecting…", partial(accounts.disconnect, request), gone)

        about = accounts.ABOUT_REVOKING if name == GOOGLE else ""
        self._stage.open(Confirm(self._stage, f"Disconnect {name}?", about, agreed))


class _SignInPage(Page):
    field: Field

    def __init__(
        self, stage: Stage[Any], terms: pb.SignInRequest, returned: Callable[[str], None]
    ) -> None:
        self._stage, self._returned, self._lead = stage, returned, ""
        self.field = Field(placeholder="paste the address here", masked=True)
        self._sign_in = GoogleSignIn(terms, lambda at: stage.post(partial(self._end, at)))

    def begin(self) -> None:
        def begun(_: None) -> None:
            if self in self._stage.pages:
                self._lead = self._sign_in.open()

        self._stage.open(self)
        self._stage.do("Beginning the sign-in…", self._sign_in.begin, begun)

    def closed(self) -> None:
        self._sign_in.close()

    def keys(self) -> list[Key]:
        enter = Key(("enter",), lambda: self._end(self.field.text), "enter", "go on")
        copy = partial(self._stage.copy, self._sign_in.url)
        return [
            *[enter] * bool(self.field.text),
            *[Key(("c-y",), copy, "ctrl+y", "copy the address")] * bool(self._lead),
            Key(("escape", "c-c"), partial(self._stage.close, self), "esc", "back"),
        ]

    def rows(self, width: int, height: int) -> list[Line]:
        if not self._lead:
            return [self.field.row()]
        return [
            *prose(self._lead, "", width),
            BLANK,
            *unbroken(self._sign_in.url, ACCENT, width),
            BLANK,
            *prose(accounts.ABOUT_PASTING, DIM, width),
            self.field.row(),
        ]

    def _end(self, address: str) -> None:
        if self in self._stage.pages:
            self._returned(address)
