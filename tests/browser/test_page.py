"""The page, in headless Chromium."""

import io
import json
import re
from urllib.parse import quote

import pytest
from PIL import Image
from playwright.sync_api import expect

from farhand_proto.work_pb2 import Task
from harness.browser import opened, serve
from harness.cast import Cast
from harness.machine import Machine
from harness.model import Gate, call
from harness.relay import relay_process
from harness.roads import pair
from harness.talk import Talk
from harness.terminal import Terminal
from harness.waiting import until
from harness.work import MENDED, Work, mending

MARKUP = "<img src=x onerror=alert(1)><b>bold"
# The page's own module, so that this goes the way that its calls go.
CALL = """async ([method, request]) => {
    const { call, gateway } = await import(document.querySelector("[href$='socket.js']").href);
    return call(gateway.machines[0].key, method, request).then(() => "", (error) => error.message);
}"""
# As a person's drop on the page, or paste into the box, of a file that has these other forms.
HAND_OVER = """([name, ...forms]) => {
    const given = new DataTransfer();
    given.items.add(new File(["x"], name));
    for (const form of forms) given.setData(form, "words");
    const how = { bubbles: true, dataTransfer: given, clipboardData: given };
    if (forms.length) document.activeElement.dispatchEvent(new ClipboardEvent("paste", how));
    else document.querySelector("h1").dispatchEvent(new DragEvent("drop", how));
}"""
# There is no desktop to show alerts on.
DESKTOP = """window.raised = [];
window.Notification = class {
    static permission = "granted";
    static requestPermission = async () => "granted";
    constructor(title) { raised.push(title); }
};"""


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def visit(within, name):
    within.get_by_role("link", name=name).first.click()


def say(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")


def calls_of(page):
    """The calls that it makes from its next load on."""
    calls = []

    def note(socket):
        socket.on("framesent", lambda frame: calls.append(json.loads(frame)))

    page.on("websocket", note)
    return lambda **like: [each for each in calls if like.items() <= each.items()]


def submit(page, verb, **fields):
    dialog = page.get_by_role("dialog")
    for name, value in fields.items():
        dialog.locator(f"[name={name}]").fill(value)
    press(dialog, verb)
    expect(dialog).to_have_count(0)


@pytest.mark.lengthy
@pytest.mark.parametrize("road", ["relay"], indirect=True)
def test_from_a_message_to_a_delivered_task_through_the_relay_and_over_a_cut(browser, road, model):
    work = Work(road.devbox, road.devbox.link(), road.repository)
    first, second = Gate(), Gate()
    proposal = call("propose_approach", outcome="Mend add().", template="lean-pair")
    model.script(["Look 🦊 ", first, "and ", second, "see."], proposal, "Proposed.")
    with opened(browser, serve(road)) as page:
        press(page, "Team")
        say(page, "The sums are wrong")
        expect(page.locator(".reply")).to_have_text("Look 🦊")
        with Terminal.chat(road.laptop, *road.words) as terminal:
            terminal.wait_for("Look")
            road.proxy.cut()
            expect(page.locator(".machine").first).to_contain_text("reconnecting")
            first.open()
            second.wait()
            say(page, "Propose a fix")
            expect(page.locator(".pending")).to_contain_text("Propose a fix")
            page.reload()
            expect(page.locator(".machine").first).to_contain_text("reconnecting")
            road.proxy.mend()
            expect(page.locator(".reply")).to_have_text("Look 🦊 and")
            expect(page.locator(".message:not(.pending)")).to_have_count(2)

            road.proxy.cut()
            expect(page.get_by_role("alert")).to_be_visible()
            road.proxy.mend()
            expect(page.get_by_role("alert")).to_have_count(0)
            second.open()
            expect(page.locator(".reply")).to_have_text(["Look 🦊 and see.", "Proposed."])
            expect(page.locator(".message > p")).to_have_text(
                ["The sums are wrong", "Propose a fix"]
            )
            terminal.wait_for("Proposed.")

            press(page, "Adjust")
            submit(page, "Save", checks="python3 check.py")
            expect(page.locator(".approach")).to_contain_text("python3 check.py")
            card = road.json("inbox")[0]
            assert card["kind"] == "approach" and "python3 check.py" in card["text"]
            approach = work.call("Show", key=work.add(team="lean-pair")).approach
            edit, documented = mending()[0], f"# Adds.\n{MENDED}"
            done = call("report", summary="Mended.")
            again = call("edit", path="calc.py", old_string="def", new_string="# Adds.\ndef")
            Cast(model, approach, implementer=[edit, done, again, done])
            press(page, "Start")
            visit(page, "started it as APP-2")
            expect(page.locator(".question")).to_contain_text("python3 check.py")
            press(page, "Always")

            press(page, "Comment on line 2")
            page.get_by_label("Line comment").fill("Say what it does.")
            road.proxy.cut()
            page.get_by_label("Remark").fill("Nearly.")
            page.keyboard.press("Control+Enter")
            expect(page.locator(".story .pending")).to_contain_text("Nearly.")
            page.reload()
            road.proxy.mend()
            expect(page.locator(".story .entry").last).to_contain_text("Nearly.")
            expect(page.get_by_label("Remark")).to_be_empty()
            press(page, "Request changes · 1")
            submit(page, "Send back")
            expect(page.locator(".decision")).to_contain_text("Result 2")
            [comment] = [c for entry in work.feed("APP-2") for c in entry.comments]
            assert (comment.path, comment.line, comment.text) == ("calc.py", 2, "Say what it does.")
            assert [entry.text for entry in work.feed("APP-2")].count("Nearly.") == 1

            # What is approved is the result that was shown, even if a newer one has come since.
            press(page, "Approve")
            work.call("RequestChanges", key="APP-2", text="Once more.")
            expect(page.locator(".decision")).to_contain_text("Result 3")
            press(page, "Approve and deliver")
            expect(page.get_by_role("dialog").get_by_role("alert")).to_be_visible()
            assert not work.show("APP-2").approval.result

            # What waits out a cut cannot be cancelled, and its refusal outlives the dialog.
            road.proxy.cut()
            press(page, "Approve and deliver")
            press(page, "Close")
            road.proxy.mend()
            expect(page.locator(".toast")).to_contain_text("APP-2")

            page.get_by_role("button", name="Approve").focus()
            page.keyboard.down("Enter")
            expect(page.get_by_label("Branch")).to_be_focused()
            page.keyboard.down("Enter")
            page.keyboard.up("Enter")
            expect(page.get_by_role("dialog")).to_contain_text(work.show("APP-2").result.hash[:12])
            submit(page, "Approve and deliver")
            expect(page.locator(".heading")).to_contain_text("Delivered to")
            assert work.git("show", "HEAD:calc.py") + "\n" == documented
            terminal.wait_for(work.git("rev-parse", "--short=7", "HEAD"))


def test_markup_stays_text_and_a_watch_device_can_change_nothing(
    browser, devbox, model, tmp_path, monkeypatch
):
    work = Work(devbox, devbox.link(), devbox.cwd)
    reply = f"{MARKUP}\n\nA {MARKUP} [b](javascript:alert(1)) ![c](https://example.invalid/c.png)"
    model.script(call("write", path=f"{MARKUP}.txt", content=MARKUP), MARKUP)
    key = work.run(MARKUP).task.key
    waiting = work.add("Later")
    reply += "\n\n```\nls\u202e\n```"
    unseen = "\u202e\u3164\U000e0100a\ufe0f❤\ufe0f\ufe0f"
    model.script([reply, call("bash", command=f"touch '{MARKUP}{unseen}'")])
    # A paired device's name is tidied by the engine, but an owner's is whatever it says.
    monkeypatch.setattr("farhand_client.link.link.this_machine", lambda: MARKUP)
    (talk := Talk(devbox.link(), devbox.cwd)).send(MARKUP)
    question = talk.next("question_asked")

    def is_text(page, *places):
        for place in places:
            expect(page.locator(place).first).to_contain_text(MARKUP)
        expect(page.locator("main img, main b:text-is('bold'), [href^=javascript]")).to_have_count(
            0
        )

    with relay_process() as (_, url), Machine(tmp_path / "phone") as phone:
        name = pair(devbox, phone, url, "--role", "watch", device="phone")
        with opened(browser, serve(phone, "--at", f"{name}:app")) as page:
            visit(page.locator(".conversations"), "bold")
            is_text(
                page,
                "h1",
                ".message > p",
                ".message > small",
                ".reply .block",
                ".reply .block + .block",
                ".asked",
            )
            expect(page.locator(".asked")).to_contain_text(
                "\\u202e\\u3164\\u{e0100}a\\ufe0f❤\ufe0f\\ufe0f"
            )
            expect(page.locator(".code pre")).to_have_text("ls\\u202e")
            expect(page.locator("main :is(button, textarea):not(.code *):visible")).to_have_count(0)
            page.keyboard.press("d")
            assert "/chat/" in page.evaluate("location.hash")
            visit(page, "Board")
            is_text(page, ".in-review .card")
            expect(
                page.locator("main button:not(.chooser):visible, [draggable=true]")
            ).to_have_count(0)
            visit(page.locator(".in-review"), "bold")
            is_text(page, ".file summary", ".file .added.text", ".report", ".brief")
            expect(page.locator(".decision, .number button, textarea, .more")).to_have_count(0)
            for method, request in [
                ("Tasks.Approve", {"key": key, "result": 1}),
                ("Tasks.Start", {"key": waiting}),
                ("Inbox.Answer", {"question": question.id, "choice": "allow"}),
                ("Conversations.Send", {"conversation": talk.id, "text": "Go"}),
            ]:
                assert "watch" in page.evaluate(CALL, [method, request])

            with opened(browser, serve(devbox)) as owner:
                visit(owner, "Devices")
                press(owner, "More for phone")
                press(owner, "Name and role")
                owner.get_by_role("combobox").select_option("ROLE_APPROVE")
                submit(owner, "Save")
                expect(page.locator(".decision")).to_be_visible()
                press(owner, "More for phone")
                press(owner, "Revoke")
                submit(owner, "Revoke")
                expect(page.get_by_role("alert")).to_contain_text("revoked")

            # The phone's own engine is not running. It is dialled often only while it is shown.
            calls = calls_of(page)
            page.clock.install()
            page.reload()
            expect(page.locator(".machine").last).to_contain_text("out of reach")
            page.clock.run_for(20_000)
            assert page.evaluate(CALL, ["Engine.Ping", {}]) and len(calls(machine="local")) == 1
            page.locator(".machine").last.click()
            page.clock.run_for(5_000)
            until(lambda: page.title() and len(calls(machine="local")) > 1)


@pytest.mark.parametrize("road", ["ssh"], indirect=True)
def test_a_known_machines_chat_with_files_a_draft_pages_and_the_sidebar(browser, road, model):
    road.run("conversations")
    Image.new("RGB", (40, 30)).save(picture := io.BytesIO(), "PNG")
    (road.devbox.user_home / "made.png").write_bytes(picture.getvalue())
    talk = Talk(road.devbox.link(), road.repository)
    model.script(*[[call("ls")] * 70] * 3, "The end.")
    talk.turn("The beginning")
    model.offer("two")
    with opened(browser, serve(road.laptop)) as page:
        visit(page, "devbox")
        visit(page, "The beginning")
        log = page.get_by_role("log")
        expect(log).to_contain_text("The end.")
        expect(page.locator(".heading")).to_contain_text("110 tokens")

        def scrolled_to(offset, words):
            log.evaluate(f"(log) => log.scrollTo(0, {offset})")
            return log.get_by_text(words).count()

        until(lambda: scrolled_to(0, "The beginning"))
        expect(log).not_to_contain_text("The end.")
        until(lambda: scrolled_to(10**6, "The end."))
        expect(log).not_to_contain_text("The beginning")

        notes = {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"a line\n" * 50_000}
        page.locator("[type=file]").set_input_files(notes)
        page.get_by_label("Message", exact=True).fill("Draw it")
        page.evaluate(HAND_OVER, ["copied.png", "text/plain", "text/html"])
        page.evaluate(HAND_OVER, ["dropped.txt"])
        press(page, "Remove dropped.txt")
        expect(page.get_by_label("Remove notes.txt")).to_be_visible()
        page.reload()
        expect(page.get_by_label("Message", exact=True)).to_have_value("Draw it")

        def send_to(name):
            page.get_by_label("Model:").click()
            page.get_by_label("Find a model").fill(name)
            page.keyboard.press("Enter")
            press(page, "Send")

        send_to("nobody/none")
        expect(page.locator(".toast")).to_contain_text("back in its box")
        model.script(call("bash", command="cp ~/made.png ."), "Drawn.")
        send_to("scripted/two")
        press(page, "Allow")
        expect(page.get_by_label("Message", exact=True)).to_be_focused()
        expect(page.locator(".media img")).to_have_js_property("naturalWidth", 40)
        expect(log).to_contain_text("Drawn.")
        assert model.requests[-1]["model"] == "two"
        [sent] = talk.events("user_message")[-1].attachments
        assert (sent.name, sent.size) == ("notes.txt", 350_000)

        for item in ("Pin", "Rename"):
            press(page, "More")
            press(page, item)
        submit(page, "Rename", title="Drawing")
        expect(page.locator(".conversations section")).to_have_text(re.compile("Pinned *Drawing"))
        press(page, "More")
        press(page, "Archive")
        expect(page.locator(".conversations")).to_contain_text("No conversations")
        page.keyboard.press("/")
        expect(page.get_by_role("searchbox")).to_be_focused()
        page.keyboard.type("drawn")
        expect(page.locator(".conversations mark")).to_have_text("Drawn")


def test_the_board_automations_spend_and_one_alert_across_many_tabs(browser, devbox, model):
    work = Work(devbox, devbox.link(), devbox.cwd)
    for outcome in ("First", "Second"):
        work.add(outcome)
    with opened(browser, serve(devbox)) as page:
        page.context.add_init_script(DESKTOP)
        page.reload()
        visit(page, "Notifications")
        page.get_by_role("switch").click()
        expect(page.get_by_role("switch")).to_be_checked()
        tabs = [page, *(page.context.new_page() for _ in range(2))]
        for tab in tabs[1:]:
            tab.goto(page.url)
        for tab in tabs:
            expect(tab.get_by_text("All quiet")).to_be_visible()
            tab.get_by_role("heading", name="Notifications").click()
            tab.keyboard.press("b")

        page.get_by_label("Project:").click()
        press(page, "Another folder…")
        submit(page, "Open", path="app")
        expect(page).to_have_url(re.compile("/board/app$"))
        press(page, "New task")
        submit(page, "Add", outcome="Third")
        up_next, cards = page.get_by_role("region", name="Up next"), page.locator(".card")
        cards.filter(has_text="Second").drag_to(up_next)
        expect(up_next.get_by_role("link")).to_have_text(["Second"])
        cards.filter(has_text="Third").drag_to(up_next, target_position={"x": 40, "y": 45})
        expect(up_next.get_by_role("link")).to_have_text(["Third", "Second"])
        page.locator("#card-APP-1").focus()
        page.keyboard.press("Shift+ArrowRight")
        expect(up_next.locator("#card-APP-1")).to_be_focused()
        page.keyboard.press("Shift+ArrowUp")
        expect(up_next.get_by_role("link")).to_have_text(["Third", "First", "Second"])
        assert work.column(Task.STATE_UP_NEXT) == ["APP-3", "APP-1", "APP-2"]

        model.script(*mending(), [Gate()])
        page.get_by_role("switch").click()
        for tab in tabs:
            expect(tab.get_by_role("region", name="Needs you")).to_contain_text("Third")
            expect(tab.locator(".tally.notifications")).to_have_text("1")
        [alert] = [title for tab in tabs for title in tab.evaluate("raised")]
        assert "APP-3" in alert

        visit(page.get_by_role("region", name="Needs you"), "Third")
        press(page, "More")
        press(page, "Automate this")
        submit(page, "Make it, paused", cron="0 4 * * *", zone="Europe/London")
        page.get_by_role("switch").click()
        expect(page.get_by_role("switch")).to_be_checked()
        assert [each["state"] for each in devbox.json("automation", "list")] == ["enabled"]
        visit(page, "Spend")
        expect(page.locator(".bar").last).to_have_attribute("aria-label", re.compile("· 220$"))

        page.set_viewport_size({"width": 360, "height": 700})
        for place in ("task/APP-3", "board", "automations", "inbox", "new"):
            page.evaluate(f"location.hash = '#/local/{place}'")
            expect(page.locator(".spinner:visible:not(.badge *), .loading")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_slip_of_the_hand_costs_nothing_and_pictures_wait_to_be_seen(browser, devbox, model):
    work = Work(devbox, devbox.link(), devbox.cwd)
    (prompts := devbox.cwd / ".claude/commands").mkdir(parents=True)
    (prompts / "tidy.md").write_text("Tidy $ARGUMENTS up.")
    work.git("checkout", "-q", "--detach")
    model.script(*mending())
    key = work.run().task.key
    narrow = {"width": 375, "height": 700}
    with opened(browser, f"{serve(devbox)}#/local/new", viewport=narrow) as page:
        box = page.get_by_label("Message", exact=True)
        press(page, "Team")
        page.keyboard.type("/undo")
        page.evaluate("location.hash = '#/local/inbox'")
        expect(box).to_have_count(0)
        page.go_back()
        expect(page.get_by_role("button", name="Team")).to_have_attribute("aria-pressed", "true")
        press(page, "Agent")
        page.keyboard.press("Enter")
        expect(page.locator(".toast")).to_contain_text("no command /undo, only /compact, /tidy")
        expect(box).to_have_value("/undo")
        page.locator(".toast").click()
        huge = CALL.replace("method, request)", "method, { words: '語'.repeat(3e6) })")
        assert "too long" in page.evaluate(huge, ["Library.Search", {}])
        press(page, "Sidebar")
        expect(page.locator(".machine")).to_be_focused()
        visit(page, "New conversation")
        expect(page.locator(".sidebar")).to_be_hidden()

        touches = [call("bash", command=f"touch {name}") for name in "ab"]
        model.script(["![](far.png)", *touches], ["line\n\n" * 40, "![](near.png)"], "A summary.")
        say(page, "/Tidy it")
        press(page, "Allow")
        expect(page.locator(".asked")).to_contain_text("touch b")
        page.get_by_role("button", name="Allow").dispatch_event("click", {"detail": 2})
        press(page, "Deny")
        expect(page.locator(".ending")).to_be_visible()
        assert "Tidy it up." in model.messages("user")[0]
        assert [(devbox.cwd / name).exists() for name in "ab"] == [True, False]
        calls = calls_of(page)
        page.reload()
        expect(page.locator(".media").last).not_to_have_text("near.png")
        assert "far.png" not in str(calls(method="Files.Get"))
        say(page, "/compact the names")
        expect(page.locator(".message > p").last).to_have_text("/compact the names")
        assert calls(method="Conversations.Send")[-1]["request"]["compact"]

        log = page.get_by_role("log").element_handle()
        page.evaluate(f"location.hash = '#/local/task/{key}'")
        expect(page.locator("main")).to_be_focused()
        log.evaluate("(gone) => gone.dispatchEvent(new Event('scroll'))")
        press(page, "Approve")
        assert page.locator(".tabs").evaluate("(tabs) => tabs.scrollWidth == tabs.clientWidth")
        submit(page, "Approve and deliver")
        expect(page.locator(".heading")).to_contain_text("Delivered to HEAD")

        page.evaluate(f"location.hash = '#/local/new/{quote(str(devbox.user_home), safe='')}'")
        expect(page.get_by_label("Project: none")).to_be_visible()
        say(page, "/tidy")
        expect(page.locator(".toast")).to_contain_text("no command /tidy, only /compact.")
