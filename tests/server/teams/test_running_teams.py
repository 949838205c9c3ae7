"""The built-in templates, on the real runner."""

import subprocess

from farhand_proto.approaches_pb2 import Approach, Seat, Stage
from farhand_proto.teams_pb2 import Adjustment, TeamsRequest
from farhand_proto.work_pb2 import FeedEntry, Task
from harness.cast import Cast, tools_of
from harness.model import Gate, call

READS = {
    "review-squad": Task.OUTCOME_REVIEW_COMPLETED,
    "security-audit": Task.OUTCOME_REVIEW_COMPLETED,
    "plan": Task.OUTCOME_PLAN_READY,
}
WRITE = call("write", path="calc.py", content="spoilt\n")


def revise(findings):
    return call("verdict", decision="revise", findings=findings)


def test_each_template_runs_to_its_end_within_its_allowance(talk, teams, model):
    templates = talk.call("teams.List", TeamsRequest())
    assert len(templates.templates) == 11 and not templates.mistakes
    for name in (each.approach.name for each in templates.templates):
        approach = teams.show(name)
        cast = Cast(model, approach)
        detail = teams.run(team=name, checks=[] if name in READS else ["true"])
        task, writers = detail.task, [seat.name for seat in approach.seats if seat.writes]
        assert task.outcome == READS.get(name, Task.OUTCOME_CHANGES_VERIFIED), task
        assert task.state == (Task.STATE_DONE if name in READS else Task.STATE_IN_REVIEW)
        assert {file.path for file in detail.result.files} == {f"{w}.txt" for w in writers}
        assert set(cast.order) == {seat.name for seat in approach.seats}
        assert {(r.model, r.used.assignments > 0) for r in detail.seats} == {("scripted/one", True)}
        # Room is left for the rounds that a rejection brings.
        assert 2 * task.used.assignments <= task.allowance.assignments
        offered = {tool for each in cast.requests.values() for tool in tools_of(each[0])}
        assert not offered & {"propose_approach", "propose_task", "quick_task", "divide_work"}


def test_a_plan_or_a_review_never_writes_even_under_yolo(devbox, teams, model):
    narrowed = teams.show("plan-loop", adjustments=[Adjustment(scope=Approach.SCOPE_PLAN)])
    assert [seat.name for seat in narrowed.seats] == ["planner", "critic"]
    for approach, outcome in (
        (narrowed, Task.OUTCOME_PLAN_AGREED),
        (teams.show("security-audit"), Task.OUTCOME_REVIEW_COMPLETED),
    ):
        tries = [WRITE, call("bash", command="echo spoilt > calc.py")]
        cast = Cast(model, approach, **{seat.name: tries for seat in approach.seats})
        detail = teams.run(approach=approach, checks=[])
        assert (detail.task.outcome, detail.result.changed) == (outcome, 0)
        assert all("There is no tool 'write'" in cast.heard(seat.name) for seat in approach.seats)
    status = subprocess.check_output(["git", "status", "--porcelain"], cwd=devbox.cwd)
    assert status == b""


def test_a_plan_loop_keeps_each_round_and_shows_both_positions_after_two(talk, teams, model):
    plans = [call("report", summary=f"Plan {number}") for number in (1, 2, 3)]
    cast = Cast(
        model,
        teams.show("plan-loop"),
        planner=plans,
        critic=[revise("No test."), revise("Still no test.")],
    )
    key = teams.run(team="plan-loop").task.key
    question = teams.question()
    assert question.kind == "disagreement"
    assert "Plan 2" in question.text and "Still no test." in question.text
    assert "builder" not in cast.order
    talk.answer(question, "revise")
    detail = teams.settled(key)
    assert (detail.task.outcome, detail.plan) == (Task.OUTCOME_CHANGES_VERIFIED, "Plan 3")
    assert [e.text for e in teams.feed(key, FeedEntry.KIND_PLAN)] == ["Plan 1", "Plan 2", "Plan 3"]
    assert len(teams.feed(key, FeedEntry.KIND_VERDICT)) == 3
    assert "Plan 3" in cast.heard("builder", 0)


def test_parallel_writers_have_worktrees_of_their_own_and_two_work_at_once(teams, model):
    names = ["left", "middle", "right"]
    approach = Approach(
        name="trio",
        seats=[Seat(name=name, prompt=f"You are {name}.", writes=True) for name in names],
        stages=[Stage(name="build", seats=names)],
    )
    gates = {name: Gate() for name in names[:2]}
    scripts = {
        name: [call("write", path=f"{name}.txt", content="x\n"), [gate, call("ls")]]
        for name, gate in gates.items()
    }
    cast = Cast(model, approach, **scripts)
    key = teams.start(approach=approach)
    for gate in gates.values():
        gate.wait()
    assert "right" not in cast.order
    for gate in gates.values():
        gate.open()
    detail = teams.settled(key)
    assert "middle.txt" not in cast.heard("left", 2) and "left.txt" not in cast.heard("middle", 2)
    assert [file.path for file in detail.result.files] == [f"{name}.txt" for name in names]
    assert detail.task.outcome == Task.OUTCOME_CHANGES_VERIFIED


def test_members_wait_with_no_model_calls_and_their_messages_run_out(teams, model):
    members = [f"member-{number}" for number in range(1, 10)]
    approach = Approach(
        name="many",
        scope=Approach.SCOPE_REVIEW,
        seats=[Seat(name=name, prompt=f"You are {name}.") for name in ["lead", *members]],
        stages=[Stage(name="work", kind=Stage.KIND_SUPERVISE, seats=["lead", *members])],
    )
    gate, chatter = Gate(), [call("message", seat="lead", text=f"Note {n}.") for n in range(60)]
    cast = Cast(
        model,
        approach,
        lead=[call("assign", seat="member-1", brief="Read."), "Go.", call("report", summary="Ok.")],
        member_1=[chatter, [gate, call("report", summary="Read it.")]],
    )
    key = teams.start(approach=approach, checks=[])
    gate.wait()
    assert cast.order == ["lead", "lead", "member-1", "member-1"]
    gate.open()
    assert teams.settled(key).task.outcome == Task.OUTCOME_REVIEW_COMPLETED
    assert cast.order[4:] == ["lead"]
    assert 0 < len(teams.feed(key, FeedEntry.KIND_MESSAGE)) < len(chatter)
    heard = cast.heard("lead")
    assert "Note 0." in heard and "Read it." in heard and "Note 59." not in heard


def test_a_stage_that_ends_without_a_report_waits_for_the_user(talk, teams, model):
    cast = Cast(model, teams.show("lean-pair"), implementer=[WRITE, "I think that does it."])
    key = teams.run(team="lean-pair").task.key
    question = teams.question()
    assert question.kind == "handoff" and "reviewer" not in cast.order
    talk.answer(question, "accept")
    assert teams.settled(key).task.outcome == Task.OUTCOME_CHANGES_VERIFIED
    assert "I think that does it." in cast.heard("reviewer")


def test_a_builder_hands_rote_work_to_the_fast_coder(devbox, teams, model):
    model.models = ["one", "cheap"]
    devbox.run("config", "set", "teams.fast_coder", "scripted/cheap")
    handing = [call("assign", seat="fast-coder", brief="Rename it."), "Waiting."]
    cast = Cast(model, teams.show("refactor-crew"), refactorer=handing)
    detail = teams.run(team="refactor-crew")
    assert {request["model"] for request in cast.requests["fast-coder"]} == {"cheap"}
    assert [file.path for file in detail.result.files] == ["fast-coder.txt", "refactorer.txt"]
