"""What notifies, and how it reaches a target: the real store and journal, with no engine around."""

import asyncio
import base64
import contextlib
import json
import threading
from types import SimpleNamespace

import pytest

from farhand_proto import notifications_pb2 as pb
from farhand_proto.events_pb2 import Event, Question, QuestionClosed, Setback
from farhand_proto.notifications_pb2 import Notification
from farhand_proto.roles_pb2 import ROLE_CONTROL
from farhand_proto.wire import new_id
from farhand_proto.work_pb2 import Task, TaskNews
from farhand_server.caller import Caller
from farhand_server.conversations.journal import Journals
from farhand_server.conversations.questions import Questions
from farhand_server.conversations.recorder import Records
from farhand_server.conversations.rows import Rows
from farhand_server.errors import Invalid, NotFound
from farhand_server.notifications import courier as couriers
from farhand_server.notifications.assembly import build_notifications
from farhand_server.notifications.routes import route_of
from farhand_server.notifications.sending import desktop_command
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change, Store, WriteFailed
from harness.site import Page, Site, redirect
from harness.waiting import PATIENCE

pytestmark = pytest.mark.anyio

PHONE = Caller("phone", ROLE_CONTROL, "f1")


class Desk:
    def __init__(self, folder):
        async def no_variables():
            return {}

        self.store = store = Store(folder / "store.db")
        self.journals = journals = Journals(store)
        records = Records(store, journals, Questions(store, journals.engine))
        environments = SimpleNamespace(for_the_engine=no_variables)
        self.kept, self.targets, self.courier = build_notifications(
            records, Rows(store), environments
        )

    async def aclose(self):
        await self.courier.close()
        await self.store.close()

    async def happen(self, *events, change=None):
        change = change or Change()
        for event in events:
            self.journals.engine.append(change, event)
        await self.store.commit(change)

    def listed(self, **asked):
        return list(self.kept.page(pb.NotificationsRequest(**asked), PHONE).notifications)

    async def mark(self, **asked):
        request = pb.MarkNotificationsRequest(**asked)
        return await self.kept.mark(request, Command(new_id(), PHONE, self.store))

    async def connect(self, kind, url, **more):
        request = pb.ConnectTargetRequest(kind=kind, url=url, **more)
        await self.targets.connect(request, Command(new_id(), PHONE, self.store))
        self.courier.wake()

    async def until(self, look):
        async with asyncio.timeout(PATIENCE):
            while not look():
                await asyncio.sleep(0.005)

    def row(self, name):
        return next(row for row in self.targets.rows() if row.name == name)


def opened(folder):
    return contextlib.aclosing(Desk(folder))


def news(key, text="The secret report", changes=False, findings=False, **task):
    task = Task(key=key, title="Añadir 日本語", **task)
    return Event(task_news=TaskNews(task=task, text=text, changes=changes, findings=findings))


def failure(key):
    return news(key, status=Task.STATUS_FAILED)


async def test_each_happening_notifies_once_and_marks_outlast_a_restart(tmp_path):
    done, review = {"state": Task.STATE_DONE}, {"status": Task.STATUS_REVIEW, "changes": True}
    verified = news("A-1", **review, outcome=Task.OUTCOME_CHANGES_VERIFIED, question="q1")
    setback = Event(setback=Setback(automation="nightly", text="No such model."))
    async with opened(tmp_path) as desk:
        await desk.happen(
            Event(question_asked=Question(id="q1", kind="result", task="A-1")),
            *(verified, verified),
            news("A-2", **review),
            news("A-3", status=Task.STATUS_ASKING, question="q3"),
            Event(question_asked=Question(id="q3", kind="checkpoint", task="A-3")),
            news("A-4", status=Task.STATUS_EXHAUSTED, automation="nightly"),
            news("A-5", **done, automation="nightly", findings=True),
            news("A-6", **done),
            news("A-7", **done, automation="nightly"),
            news("A-8", **done, changes=True, commit="c0ffee"),
            news("A-9", state=Task.STATE_CANCELLED),
            *(setback, setback),
        )
        kinds = [(it.task, Notification.Kind.Name(it.kind)[5:]) for it in desk.listed()[::-1]]
        assert kinds == [
            *[("A-1", "VERIFIED"), ("A-2", "REVIEW"), ("A-3", "QUESTION"), ("A-4", "FAILURE")],
            *[("A-5", "FINDINGS"), ("A-6", "DONE"), ("", "FAILURE")],
        ]
        await desk.happen(
            Event(task_changed=verified.task_news.task),
            Event(task_changed=Task(key="A-2", status=Task.STATUS_RUNNING)),
            Event(question_closed=QuestionClosed(id="q3")),
            Event(task_changed=Task(key="A-4", status=Task.STATUS_RUNNING)),
        )
        assert [it.id for it in desk.listed()] == [7, 6, 5, 1]
        with pytest.raises(NotFound, match="no notification 99"):
            await desk.mark(dismiss=[1, 99])
        await desk.mark(seen=[5, 7, 99])
        reply = await desk.mark(clear=True)
        assert (list(reply.dismissed), reply.unseen) == ([5, 7], 2)

        doomed = Change()
        doomed.add("not a statement")
        with pytest.raises(WriteFailed):
            await desk.happen(failure("B-0"), change=doomed)
        before = desk.listed(all=True)
        assert len(before) == 7

    async with opened(tmp_path) as desk:
        assert desk.listed(all=True) == before
        await desk.happen(*(failure(f"B-{n}") for n in range(196)))
        assert [it.id for it in desk.listed(all=True)[-4:]] == [7, 6, 5, 1]
        await desk.happen(*(failure(f"C-{n}") for n in range(4)))
        kept = desk.listed(all=True)
    async with opened(tmp_path) as desk:
        assert desk.listed(all=True) == kept
        assert (len(kept), kept[0].task, kept[-1].task) == (200, "C-3", "B-0")


async def test_a_failing_target_is_retried_after_a_restart_and_holds_up_none(tmp_path, monkeypatch):
    monkeypatch.setattr(couriers, "FIRST_PAUSE_SECONDS", 0.01)
    release = threading.Event()
    with Site() as site:
        site.pages["/topic"] = [Page(code=500), redirect("/elsewhere"), Page(code=429)]
        site.pages["/hook"] = [Page(code=413), *[Page()] * 9]
        site.pages["/hung"] = lambda _: release.wait(PATIENCE) and Page()

        def got(path):
            return [request for request in site.requests if request.path == path]

        async with opened(tmp_path) as desk:
            await desk.connect("webhook", f"{site.url}/hung", name="a", only=["KIND_QUESTION"])
            await desk.connect("webhook", f"http://me:pw@{site.name}/hook")
            await desk.connect("ntfy", f"{site.url}/topic/", token="tk_1", content=True)
            asked = Event(question_asked=Question(id="q", text="Run it?"))
            await desk.happen(asked, failure("É-1"), failure("A-2"))
            await desk.until(lambda: not desk.row("webhook").waiting)
            await desk.until(lambda: "429" in desk.row("ntfy").problem)
            assert (desk.row("a").waiting, desk.row("ntfy").waiting) == (1, 3)
            assert desk.row("ntfy").retry_at - desk.listed()[0].time >= 5000
            assert "3 notifications unsent" in desk.targets.findings()[1].text
            desk.targets.shut_out(change := Change(), {"another"})
            await desk.happen(Event(question_closed=QuestionClosed(id="q")), change=change)
        release.set()

        body = json.loads(got("/hook")[-1].body)
        assert body.pop("time").endswith("Z")
        assert body == {"id": 3, "kind": "failure", "task": "A-2", "text": "A-2: Work has stopped"}
        assert got("/hook")[-1].headers["Authorization"] == "Basic bWU6cHc="
        assert (len(got("/hook")), len(got("/topic")), got("/elsewhere")) == (3, 3, [])

        site.pages["/topic"] = Page()
        later = couriers.now() + 6000
        monkeypatch.setattr(couriers, "now", lambda: later)
        async with opened(tmp_path) as desk:
            await desk.until(lambda: not desk.row("ntfy").waiting)
            first, second = got("/topic")[3:]
            encoded = base64.b64encode("É-1: Work has stopped".encode()).decode()
            assert first.headers["X-Title"] == f"=?UTF-8?B?{encoded}?="
            assert first.headers["Authorization"] == "Bearer tk_1"
            assert first.body.decode() == "Añadir 日本語\nThe secret report"
            assert second.headers["X-Title"] == "A-2: Work has stopped"
            assert not desk.row("ntfy").problem

            later += (couriers.STALE_SECONDS + PATIENCE) * 1000
            await desk.happen(failure("A-3"))
            await desk.until(lambda: not desk.row("ntfy").waiting)
            assert len(got("/topic")) == 5

            desk.targets.shut_out(change := Change(), {PHONE.fingerprint})
            await desk.store.commit(change)
        async with opened(tmp_path) as desk:
            assert desk.targets.rows() == []


async def test_a_question_stays_in_while_its_chat_is_open(tmp_path, monkeypatch):
    monkeypatch.setattr(couriers, "_LOOK_AGAIN_SECONDS", 0.01)
    with Site() as site:
        site.pages["/hook"] = Page()
        async with opened(tmp_path) as desk:
            await desk.connect("webhook", f"{site.url}/hook")
            (chat := desk.journals.of("c")).watchers[asyncio.Event()] = "laptop"
            asked = (Event(question_asked=Question(id=name, conversation="c")) for name in "ab")
            await desk.happen(*asked, failure("A-1"))
            await desk.until(lambda: desk.row("webhook").waiting == 2)
            await desk.happen(Event(question_closed=QuestionClosed(id="a")))
            chat.watchers.clear()
            await desk.until(lambda: not desk.row("webhook").waiting)
        assert [json.loads(request.body)["id"] for request in site.requests] == [3, 2]


def test_text_stays_text_on_a_desktop():
    told = Notification(headline="Asks", title="--icon=x", text='<a href="x">\\101\0\x1b" & quit')
    assert desktop_command("/bin/notify-send", told)[-3:] == [
        *("--", "Farhand · Asks"),
        '--icon=x\n&lt;a href="x"&gt;\\\\101" &amp; quit',
    ]
    *script, title, body = desktop_command("/usr/bin/osascript", told)
    assert body == '--icon=x\n<a href="x">\\101" & quit' and "Asks" in title
    assert script == desktop_command("/usr/bin/osascript", Notification())[:-2]


@pytest.mark.parametrize(
    ("kind", "url", "token"),
    [
        *[("ntfy", url, "") for url in ("", "hush", "h.invalid/", "h.invalid/hush.json")],
        *[("webhook", url, "") for url in ("file:///hush", "http://[hush", "http://h:x/hush")],
        ("webhook", "http://h.invalid/hush\r\nX: y", ""),
        ("webhook", "http://h.invalid/", "hush\r\nX: y"),
        ("webhook", "http://me:hush@h.invalid/", "hush"),
        ("desktop", "http://h.invalid/hush", ""),
        ("pigeon", "", ""),
    ],
)
def test_a_wrong_target_is_refused_without_repeating_its_secret(kind, url, token):
    with pytest.raises(Invalid) as refusal:
        route_of(kind, pb.ConnectTargetRequest(url=url, token=token), {})
    assert "hush" not in str(refusal.value)
