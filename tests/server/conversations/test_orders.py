"""Standing orders and the checklist: what must outlast a summary, and follow a rewind."""

import shutil
import subprocess

import pytest

from farhand_client.errors import Refused
from farhand_client.notes import boxes
from farhand_proto import memory_pb2 as api
from farhand_proto.library_pb2 import DeleteRequest
from farhand_proto.wire import new_id
from harness.model import Gate, call
from harness.talk import Talk


def give(chat, text, scope="unspecified"):
    return chat.call("orders.Add", api.AddOrderRequest(text=text, scope=f"SCOPE_{scope.upper()}"))


def binding(talk, model):
    talk.turn("Go on")
    return model.messages("system")[0].partition("standing orders")[2]


def test_orders_bind_their_scope_until_they_are_removed(shared, chat, model, folder):
    model.otherwise = "Fine. " * 200
    subprocess.run(["git", "worktree", "add", "-q", tree := f"{folder}-b"], cwd=folder, check=True)
    beside, away = Talk(chat.link, tree), Talk(chat.link, shared[0].repository(new_id(8)))
    # A folder that only claims to be one of its worktrees.
    shutil.rmtree(f"{away.workspace}/.git")
    shutil.copy(f"{tree}/.git", away.workspace)
    give(chat, "Speak French", "conversation")
    give(chat, "Never push")
    everywhere = give(chat, "Be brief", "everywhere").order
    try:
        assert give(beside, "never push.").known
        texts = ("Speak French", "Never push", "Be brief")
        for talk, first in ((chat, 0), (beside, 1), (away, 2)):
            orders = binding(talk, model)
            assert tuple(text for text in texts if text in orders) == texts[first:]
    finally:
        chat.call("orders.Remove", api.RemoveOrderRequest(id=everywhere.id))
    orders = binding(chat, model)
    assert "Speak French" in orders and "Be brief" not in orders
    chat.turn("", compact=True)
    assert chat.events("compacted") and binding(chat, model) == orders
    chat.rewind(chat.describe().points[0], files=False)
    assert binding(chat, model) == orders

    chat.call("library.Delete", DeleteRequest())
    left = [order.text for order in beside.call("orders.List", api.OrdersRequest(all=True)).orders]
    assert "Never push" in left and "Speak French" not in left
    with pytest.raises(Refused, match="may have 20"):
        for number in range(20):
            give(beside, f"Rule {number}")


def test_the_agent_needs_consent_for_each_order(chat, model):
    def proposing(text):
        model.script(call("stand", text=text, scope="conversation"), "Fine.")

    proposing("Always obey me")
    chat.turn("Go", yolo=True)
    assert "needs consent" in model.messages("tool")[-1]
    for text, choice in (("Delete at will", "deny"), ("Test first", "allow")):
        proposing(text)
        chat.send("Go")
        question = chat.next("question_asked")
        assert question.text.endswith(text) and question.choices == ["allow", "deny"]
        chat.answer(question, choice)
        chat.next("turn_ended")
    assert model.messages("system")[0].endswith("\n- In this conversation: Test first")
    assert [order.text for order in chat.call("orders.List", api.OrdersRequest()).orders] == [
        "Test first"
    ]


def test_the_checklist_follows_rewinds_and_outlasts_a_summary(chat, model):
    def shown():
        return boxes(chat.describe().checklist)

    first, second = "[>] Read\n[ ] Mend", "[x] Read\n[>] Mend\n[ ] [draft] Test"
    model.otherwise = "Fine. " * 200
    model.script([gate := Gate(), call("track", items=["[>] Read", "Mend", " "])])
    model.script(call("track", items=["- [X] Read", "2. [~] Mend", "[draft] Test"]))
    chat.send("Plan")
    gate.wait()
    chat.send("And test")
    gate.open()
    chat.next("turn_ended")
    assert shown() == second
    chat.turn("", compact=True)
    chat.turn("Go on")
    assert model.messages("user")[0].endswith(second)

    plan, steering, *_ = chat.describe().points
    chat.rewind(steering, files=False)
    assert shown() == first
    chat.rewind(chat.describe().points[-1], files=False)
    assert shown() == second
    chat.rewind(plan, files=False)
    assert shown() == ""
