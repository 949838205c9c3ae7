"""Probes of the clients: a real terminal, and the socket of a browser's page."""

import base64
import json
import re

from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from harness.browser import Visitor, serve
from harness.machine import FARHAND
from harness.talk import Talk
from harness.terminal import DOWN, ENTER, Terminal
from harness.waiting import PATIENCE
from limits.alone import alone
from limits.probes import CUT


def _conversations(s):
    return Terminal([FARHAND, "resume"], env=s.machine.environment, cwd=s.project, columns=120)


@alone
def hits(s, n):
    s.machine.model.otherwise = "A zebra lives here."
    for number in range(n):
        Talk(s.machine.owner, s.project).turn(f"Talk {number} of many")
    with _conversations(s) as screen:
        screen.wait_for(f"Talk {n - 1} of")
        screen.paste("zebra")  # Typed, each letter's hits would put the cursor back at the top.
        screen.wait_for("A zebra lives here.")
        note = re.search("These are the newest.*", screen.screen)
        screen.press(DOWN * n, f"▸ Talk {1 if note else 0} of")
        return note and note[0]


@alone
def paste(s, n):
    with _conversations(s) as screen:
        screen.wait_for("type to search")
        screen.paste("@".rjust(n, "x"))
        shown = screen.wait_for(re.compile("x@|That paste is too long.*"))[0]
        return shown != "x@" and shown


@alone
def copy(s, n):
    """Its letters take three bytes each."""
    whole = ("€" * 66 + "\n\n") * (n // 200 - 1)
    s.machine.model.script(reply := whole + "x" * (n - len(whole.encode())))
    with Terminal.chat(s.machine, columns=120) as chat:
        chat.type(f"Go{ENTER}")
        chat.wait_until(lambda: "─ done" in chat.screen, 5 * PATIENCE)
        chat.type(f"/copy{ENTER}")
        said = chat.wait_until(lambda: re.search(".*clipboard.*", chat.screen))[0]
        return b"\x1b]52;c;%s\a" % base64.b64encode(reply.encode()) not in chat.output and said


def _page(s):
    (visitor := Visitor(serve(s.machine))).enter()
    return visitor.socket()


def _frame(number, method, **request):
    return json.dumps({"id": number, "machine": "local", "method": method, "request": request})


def _answers(socket, many):
    """The first for each call."""
    answers = {}
    while len(answers) < many:
        if "id" in (frame := json.loads(socket.recv(PATIENCE))):
            answers.setdefault(frame["id"], frame)
    return answers.values()


@alone
def browser_calls(s, n):
    watched = s.discussion
    with _page(s) as socket:
        for number in range(n):
            socket.send(_frame(number, "Conversations.Watch", conversation=watched))
        errors = [each["error"] for each in _answers(socket, n) if "item" not in each]
    assert len(errors) <= 1, errors[0]
    return "".join(errors)


@alone
def browser_call(s, n):
    """Blanks fill it up, as the engine would refuse so large a request."""
    with _page(s) as socket:
        try:
            socket.send(_frame(1, "Engine.Ping").ljust(n))
            [answer] = _answers(socket, 1)
        except ConnectionClosed as closed:
            # With bytes unread, the reason may be lost in a reset.
            assert not closed.rcvd or closed.rcvd.code == CloseCode.MESSAGE_TOO_BIG
            return CUT
    return answer.get("error")
