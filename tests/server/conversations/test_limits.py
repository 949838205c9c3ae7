"""Spend, caps and waits."""

import pytest

from farhand_client.errors import Refused
from farhand_proto import events_pb2 as pb
from farhand_proto.home import Home
from farhand_proto.providers_pb2 import ConnectRequest
from farhand_proto.settings_pb2 import SetRequest, SpendRequest
from farhand_proto.wire import now
from farhand_server.agents.meter import Meter, OverBudget
from farhand_server.providers.model import Provider
from farhand_server.settings.files import SettingsFiles
from farhand_server.store.ledger import Ledger, Spender
from farhand_server.store.store import Change, Store
from harness.model import CUT, LENGTH, Gate, Status, Think, Tokens, call
from harness.waiting import until

A_DOLLAR = Tokens(sent=500_000, received=50_000)


def test_a_cap_on_cost_is_checked_before_each_call_and_spans_a_chat(chat, model):
    model.offer(price=(1, 10))
    model.otherwise = [call("ls"), A_DOLLAR]
    since = now()
    ended = chat.turn("Go", max_cost=2.5, since=since)
    assert (ended.stop, ended.steps) == (pb.STOP_BUDGET, 3)
    assert ended.usage.cost_usd == pytest.approx(3) and "$2.50" in ended.error
    assert chat.turn("More", max_cost=2.5, since=since).steps == 0
    assert chat.turn("More", timeout=0.001, since=since).stop == pb.STOP_DEADLINE
    assert len(model.bodies) == 3


def test_an_unknown_price_refuses_a_cap_and_is_never_zero(chat, model, folder):
    with pytest.raises(Refused, match="price of scripted/one is unknown"):
        chat.send("Go", max_cost=1)
    model.script("Done.")
    assert not chat.turn("Go").usage.HasField("cost_usd")
    [row] = [r for r in chat.call("spend.Report", SpendRequest()).rows if r.project == str(folder)]
    assert (row.calls, row.tokens_in, row.unpriced_calls) == (1, 100, 1)
    assert not row.HasField("cost_usd")


def test_the_daily_limit_covers_every_conversation_and_a_restart(devbox, talk, model):
    model.offer(price=(1, 10))
    model.otherwise = [call("ls"), A_DOLLAR]
    talk.call("settings.Set", SetRequest(key="limits.daily_usd", value="2"))
    assert talk.turn("Go").steps == 2
    devbox.run("engine", "restart")
    outcome = devbox.json("exec", "Go on", code=3)
    assert outcome["stop"] == "budget" and "limits.daily_usd" in outcome["error"]
    talk.call("settings.Set", SetRequest(key="limits.daily_usd", value="0"))
    assert talk.turn("Go", max_steps=1).stop == pb.STOP_TURN_CAP


async def test_a_cap_on_tokens_stands_in_where_a_paid_provider_has_no_price(tmp_path):
    store = Store(tmp_path / "store.db")
    spender = Spender("one", "/project", "far/model")
    Ledger(store).add(spender, pb.Usage(tokens_in=1000), capped_tokens=1000)
    await store.commit(Change())
    (tmp_path / "config.toml").write_text("limits.daily_tokens = 1000\n")
    meter = Meter(Ledger(store), spender, SettingsFiles(Home(tmp_path)).load)
    meter.check(Provider("near", "http://127.0.0.1:1/v1"))
    with pytest.raises(OverBudget, match="daily cap of 1,000"):
        meter.check(Provider("far", "https://models.invalid/v1"))
    await store.close()


def test_a_long_wait_is_shown_with_its_end_and_ends_only_a_headless_turn(chat, model):
    model.otherwise = Status(429, "come back later", {"Retry-After": "7200"})
    ended = chat.turn("Go", headless=True)
    assert ended.stop == pb.STOP_FAILED and "2 h 0 min, until" in ended.error
    chat.send("Go")
    assert chat.next("notice").until - now() == pytest.approx(7_200_000, rel=0.05)
    assert chat.interrupt()
    assert len(model.bodies) == 2


def test_the_effort_is_the_conversations_and_one_not_offered_is_refused(chat, model):
    model.otherwise = "Done."
    chat.turn("One", reasoning="High")
    chat.turn("Two")
    assert [request["reasoning_effort"] for request in model.requests] == ["high", "high"]
    with pytest.raises(Refused, match="one of auto"):
        chat.send("Three", reasoning="huge")


@pytest.mark.parametrize("api", ["chat", "messages", "responses"])
def test_the_first_request_is_small_and_later_ones_begin_with_it(chat, model, api):
    provider = ConnectRequest(name="scripted", base_url=model.url, model="one", api=api)
    chat.call("providers.Connect", provider)
    model.script(call("ls"), "Done.")
    chat.turn("Look")
    first, second = model.bodies
    assert len(first) <= 8000
    assert second.startswith(first[: first.index(b"Look")])


def test_a_question_does_not_let_uncounted_calls_past_a_cap(chat, model):
    model.offer(price=(1, 10))
    model.otherwise = [call("ask", question="More?"), {"choices": [], "usage": None}]
    chat.send("Go", max_cost=1)
    chat.answer(chat.next("question_asked"), "yes")
    until(lambda: chat.events("turn_ended") or len(model.bodies) > 1)
    assert [ended.stop for ended in chat.events("turn_ended")] == [pb.STOP_BUDGET]


def test_a_call_that_is_cut_off_leaves_the_turns_cost_unknown_as_in_the_ledger(chat, model, folder):
    model.offer(price=(1, 10))
    model.script(["Half", CUT], "Whole.", [gate := Gate()])
    retried = chat.turn("Go", max_cost=1)
    assert retried.stop == pb.STOP_DONE and not retried.usage.HasField("cost_usd")
    chat.send("Again")
    gate.wait()
    chat.interrupt()
    gate.open()
    assert not chat.next("turn_ended").usage.HasField("cost_usd")
    chat.call("settings.Set", SetRequest(key="reasoning"))  # Stored after the ledger's row.
    [row] = [r for r in chat.call("spend.Report", SpendRequest()).rows if r.project == str(folder)]
    assert (row.calls, row.unpriced_calls) == (3, 2)


def test_a_reply_that_meets_the_output_limit_is_not_taken_for_the_last_word(chat, model):
    model.script([Think("Hm."), LENGTH], ["Half", LENGTH], "the rest.", [])
    ended = chat.turn("Go")
    assert (ended.stop, ended.steps) == (pb.STOP_DONE, 3)
    assert chat.turn("More").stop == pb.STOP_DONE
    assert "nothing" in chat.events("notice")[-1].text
    model.otherwise = ["Again", LENGTH]
    ended = chat.turn("More")
    assert (ended.stop, ended.steps) == (pb.STOP_FAILED, 3) and "output" in ended.error


@pytest.mark.parametrize("ending", ["deadline", "interrupt"])
def test_a_headless_turn_tells_of_a_cut_commands_files_before_it_ends(chat, model, ending):
    model.script(call("bash", command="touch early; echo begun; sleep 600"))
    chat.send("Go", yolo=True, headless=True, timeout=1.5 if ending == "deadline" else 0)
    if ending == "interrupt":
        chat.hear("begun")
        assert chat.interrupt()
    chat.next("turn_ended")
    *_, files, result, ended = chat.events()
    assert files.files_changed.paths == ["early"] and "begun" in result.tool_result.text
    assert ended.HasField("turn_ended")


def test_a_headless_runs_caps_are_never_dropped_by_steering_another_turn(chat, model):
    model.script([gate := Gate()])
    chat.send("Go")
    with pytest.raises(Refused, match="would not bind"):
        chat.send("And this", headless=True, timeout=60)
    assert chat.interrupt() and len(chat.events("user_message")) == 1
    gate.open()


def test_a_deadline_also_ends_a_turn_that_waits_for_an_answer(chat, model):
    model.script(call("ask", question="Which?"))
    assert chat.turn("Go", timeout=0.5).stop == pb.STOP_DEADLINE
    assert not any(closed.choice for closed in chat.events("question_closed"))


def test_a_mistyped_limit_or_model_never_falls_back_on_the_default(chat, model, settings):
    model.offer(price=(1, 10))
    settings("model = other/one\n")
    with pytest.raises(Refused, match=r"line 1.*no other is used"):
        chat.send("Go")
    for text in ("[limits]\ndaily_usd = $5\n", "[limts]\ndaily_usd = 5\n"):
        settings(text)
        ended = chat.turn("Go")
        assert "line 2" in ended.error and "No money is spent" in ended.error
    assert not model.bodies
