"""Team mode: the lead, and its card."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from farhand_client.errors import Refused
from farhand_client.questions import open_questions
from farhand_proto.approaches_pb2 import SOURCE_COMMITTED, Stage
from farhand_proto.events_pb2 import STOP_DONE, STOP_TURN_CAP
from farhand_proto.tasks_pb2 import ListTasksRequest, Words
from farhand_proto.teams_pb2 import AdjustCardRequest, Adjustment, CardRequest, LeadRequest
from farhand_proto.work_pb2 import Effort, Task
from harness.cast import Cast, tools_of
from harness.model import call
from harness.programs import need
from harness.talk import Talk


def propose(talk, model, lead="team", **arguments):
    model.script(call("propose_approach", **{"outcome": "Mend add()."} | arguments), "Proposed.")
    assert talk.turn("Mend it", lead=lead, yolo=True).stop == STOP_DONE
    return talk.call("teams.Card", CardRequest())


def adjust(talk, card, **change):
    request = AdjustCardRequest(card=card.id, adjustments=[Adjustment(**change)])
    return talk.call("teams.Adjust", request)


def tasks_of(talk):
    return talk.call("tasks.List", ListTasksRequest()).tasks


def test_a_lead_only_reads_within_its_own_allowance_until_the_way_back(devbox, talk, model):
    write = call("write", path="calc.py", content="spoilt\n")
    model.script(write, "I cannot.")
    talk.turn("Mend it", lead="team", yolo=True)
    tools = tools_of(model.requests[0])
    assert "propose_approach" in tools and not tools & {"write", "edit", "bash", "propose_task"}
    assert "bug-hunt: Reproduces" in model.messages("system")[0]

    devbox.run("config", "set", "teams.lead_steps", "2")
    devbox.kill_engine()
    devbox.start_engine()
    model.script(write, call("ls"))
    ended = talk.turn("Go on")
    assert ended.stop == STOP_TURN_CAP and "teams.lead_steps" in ended.error
    assert "spoilt" not in (devbox.cwd / "calc.py").read_text()

    assert talk.call("teams.Lead", LeadRequest()).lead == ""
    model.script(call("read", path="calc.py"), write, "Done.")
    assert talk.turn("Do it yourself").stop == STOP_DONE
    assert (devbox.cwd / "calc.py").read_text() == "spoilt\n"
    assert "propose_approach" not in tools_of(model.requests[-1])

    (plain := devbox.user_home / "plain").mkdir()
    with pytest.raises(Refused, match="git repository"):
        Talk(talk.link, plain).send("Mend it", lead="team")


def test_a_leads_commands_cannot_write_in_the_sandbox(devbox, talk, model):
    need("bwrap")
    devbox.run("config", "set", "sandbox.enabled", "true")
    for name, lead in (("before", ""), ("led", "team"), ("after", "")):
        model.script(call("bash", command=f"cat calc.py; touch {name}"), "Done.")
        talk.turn("Go", lead=lead)
        assert "a - b" in model.messages("tool")[-1]
        assert (devbox.cwd / name).exists() == (not lead)
        talk.call("teams.Lead", LeadRequest())


def test_a_card_is_adjusted_with_no_model_call_and_a_double_press_runs_it_once(talk, teams, model):
    first = propose(talk, model, template="lean-pair", criteria=["2 + 3 is 5"])
    assert "second agent, which is not here" in first.approach.seats[1].note
    asked = teams.question()
    assert asked.kind == "approach" and first.hash[:12] in asked.text and "2 + 3" in asked.text
    assert not tasks_of(talk)

    for wrong, why in (
        ({"seat": "nobody", "model": "scripted/one"}, "The seats are: implementer, reviewer"),
        ({"seat": "reviewer", "model": "nowhere/x"}, 'no provider "nowhere"'),
    ):
        with pytest.raises(Refused, match=why):
            adjust(talk, first, **wrong)
    card = adjust(talk, first, checks=Words(words=["test -d ."]), allowance=Effort(usd=1))
    assert card.hash != first.hash and teams.question().id == card.id and len(model.bodies) == 2
    with pytest.raises(Refused, match="replaced"):
        talk.answer(first, "start")

    cast = Cast(model, card.approach)
    with ThreadPoolExecutor(2) as pool:
        presses = [pool.submit(talk.answer, card, "start") for _ in range(2)]
    [late] = filter(None, (press.exception() for press in presses))
    assert 'already answered that question with "start"' in str(late)
    [task] = tasks_of(talk)
    detail = teams.settled(task.key)
    assert detail.task.outcome == Task.OUTCOME_CHANGES_VERIFIED
    assert [check.command for check in detail.result.checks] == ["test -d ."]
    assert (detail.task.allowance.usd, detail.origin.tree) == (1, card.origin.tree)

    talk.next("turn_ended")
    assert "test -d ." in cast.heard("") and f"started it as {task.key}" in cast.heard("")
    assert "write" not in tools_of(cast.requests[""][-1])


def test_a_stale_card_starts_nothing_until_it_is_refreshed(devbox, talk, teams, model):
    stale = propose(talk, model, template="plan")
    devbox.kill_engine()
    devbox.start_engine()
    (devbox.cwd / "calc.py").write_text("def add(a, b):\n    return 0\n")
    with pytest.raises(Refused, match="stale"):
        talk.answer(stale, "start")
    assert not tasks_of(talk)

    card = talk.answer(stale, "refresh").question.card
    assert card.origin.tree != stale.origin.tree and card.hash != stale.hash
    cast = Cast(model, card.approach, planner=[call("read", path="calc.py")])
    key = talk.answer(card, "start").question.task
    assert teams.settled(key).task.outcome == Task.OUTCOME_PLAN_READY
    assert "return 0" in cast.heard("planner")
    assert talk.next("turn_ended").stop == STOP_DONE  # The plan has woken the lead.

    later = propose(talk, model, template="lean-pair", build_on=key.lower(), checkpoint=True)
    assert [stage.kind for stage in later.approach.stages[:2]] == [
        Stage.KIND_PLAN,
        Stage.KIND_CHECKPOINT,
    ]
    cast = Cast(model, later.approach)
    key = talk.answer(later, "start").question.task
    assert teams.settled(key).task.status == Task.STATUS_ASKING
    assert "planner is done" in cast.heard("implementer")
    assert not any("write" in tools_of(request) for request in cast.requests["implementer"])
    talk.answer(teams.question(), "approve")
    assert [file.path for file in teams.settled(key).result.files] == ["implementer.txt"]


def test_a_lead_hears_what_is_wrong_and_a_new_proposal_replaces_the_card(talk, teams, model):
    seats = [{"name": "Scribe", "prompt": "Write.", "writes": True}]
    stages = [{"name": "write", "seats": ["scribe"]}]
    wrong = {
        "Did you mean bug-hunt": {"template": "bughunt"},
        "both seats and stages": {"seats": seats},
        "scribe": {"scope": "review", "seats": seats, "stages": stages},
        "ghost": {"seats": seats, "stages": [{"name": "write", "seats": ["ghost"]}]},
        "Only the user": {"seats": [seats[0] | {"mcp": ["mail"]}], "stages": stages},
    }
    model.script([call("propose_approach", outcome="x", **each) for each in wrong.values()], "Oh.")
    talk.turn("Mend it", lead="team")
    for words, result in zip(wrong, talk.events("tool_result"), strict=True):
        assert result.failed and words in result.text
    assert not open_questions(talk.link)

    propose(talk, model, seats=seats, stages=stages)
    card = propose(talk, model, template="bug-hunt", seats=[{"name": "fixer", "role": "mends"}])
    fixer = card.approach.seats[2]
    assert (fixer.role, fixer.writes, teams.question().id) == ("mends", True, card.id)
    talk.answer(card, "dismiss")
    assert not open_questions(talk.link) and not tasks_of(talk)


def test_an_automations_card_starts_no_workers_and_ends_its_lead(talk, model):
    card = propose(talk, model, lead="automate", template="review-squad", source="with-new")
    assert (card.approach.source, card.yolo) == (SOURCE_COMMITTED, False)
    assert "paused" in talk.answer(card, "accept").question.card.outcome
    assert not tasks_of(talk) and len(model.bodies) == 2
    model.script("Yes.")
    talk.turn("Are you yourself again?")
    assert "write" in tools_of(model.requests[-1])


def test_seats_and_stages_are_added_and_dropped_from_the_command_line(devbox, talk, model):
    def changed(*words):
        return devbox.json("team", "card", *words)

    def stages():
        card = talk.call("teams.Card", CardRequest())
        assert {s.name for s in card.approach.seats} == {
            name for stage in card.approach.stages for name in stage.seats
        }
        return [" ".join([stage.name, *stage.seats]) for stage in card.approach.stages]

    assert "No card is open" in devbox.run("team", "card", code=1).stderr
    devbox.run("config", "set", "review.gate", "true")
    first = propose(talk, model, template="lean-pair")
    changed(first.id, "add", "review", "Security", "Look for\ninjection.")
    changed("add", "plan", "reviewer")
    changed("add", "build", "writer", "Write the docs.")
    assert stages() == [
        *("plan reviewer", "implement implementer", "build writer", "check", "review reviewer"),
        *("review-2 security", "gate gate-1 gate-2"),
    ]
    changed("drop", "reviewer")
    changed("drop", "build")
    last = changed("mcp", "all", "browser")
    assert stages() == ["implement implementer", "check", "review-2 security", "gate gate-1 gate-2"]
    card = talk.call("teams.Card", CardRequest())
    assert {seat.name for seat in card.approach.seats if seat.servers} == {
        "implementer",
        "security",
    }
    assert last["approach"]["mode"] == "pipeline"
    assert "injection." in devbox.run("team", "card", "prompts").stdout
    for words, cause in (
        (["drop", "gate-1"], "review gate's"),
        (["drop", "implementer"], "a seat that writes"),
        (["add", "build", "security"], "only reads"),
        ([first.id, "passes", "2"], last["id"]),
    ):
        assert cause in devbox.run("team", "card", *words, code=1).stderr
    assert len(model.bodies) == 2
