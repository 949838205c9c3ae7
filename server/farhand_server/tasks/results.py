"""Makes a result of a tree that has passed its stages, and puts it before a person."""

from sqlalchemy import insert

from farhand_proto.approaches_pb2 import Approach, Stage
from farhand_proto.events_pb2 import Question
from farhand_proto.tasks_pb2 import TaskResult
from farhand_proto.wire import now
from farhand_proto.words import count
from farhand_proto.work_pb2 import FeedEntry, Task
from farhand_server.store.schema import task_results
from farhand_server.store.store import Change
from farhand_server.tasks.approaches import is_about_the_plan
from farhand_server.tasks.opened import OpenTask, named
from farhand_server.tasks.reviewing import Reviewing
from farhand_server.tasks.showing import judged_base
from farhand_server.tasks.site import Worktrees
from farhand_server.tasks.telling import digest

_SHOWN = 4000
_OUTCOMES = {
    Task.OUTCOME_PLAN_READY: "The plan is ready.",
    Task.OUTCOME_PLAN_AGREED: "The plan is agreed.",
    Task.OUTCOME_CHANGES_VERIFIED: "It is verified.",
    Task.OUTCOME_REVIEW_COMPLETED: "The review is complete.",
}


async def result_of(worktrees: Worktrees, reviewing: Reviewing, tree: str) -> TaskResult:
    opened, repository = worktrees.opened, worktrees.repository
    record, detail, approach = opened.record, opened.detail, opened.approach
    result = TaskResult(number=opened.task.result + 1, report=record.report, checks=record.checks)
    result.base, result.tree = detail.origin.commit, detail.origin.tree
    result.revision, result.time = detail.brief.revision, now()
    # For each review, whether it is of the plan, and whether its seats approved.
    reviews = []
    for index, stage in enumerate(approach.stages):
        if stage.kind == Stage.KIND_REVIEW:
            subject = reviewing.subject(index, tree, judged_base(opened))
            result.verdicts.extend(reviewing.verdicts(stage, subject))
            reviews.append(
                (is_about_the_plan(approach, index), reviewing.is_approved(stage, subject))
            )
    if approach.scope == Approach.SCOPE_IMPLEMENT:
        for ref in (worktrees.ref(f"result-{result.number}"), detail.ref):
            await repository.keep(ref, tree, result.base)
        diff = await repository.diff(result.base, tree, patches=False)
        result.tree, result.changed = tree, diff.changed
        result.files.extend(diff.files)
        result.submodules.extend(await worktrees.of().changed_submodules())
        is_agreed = all(agreed for of_plan, agreed in reviews if not of_plan)
        is_proven = result.checks and is_agreed and not result.submodules
        result.outcome = (
            Task.OUTCOME_CHANGES_VERIFIED if is_proven else Task.OUTCOME_CHANGES_UNVERIFIED
        )
    elif approach.scope == Approach.SCOPE_PLAN:
        of_the_plan = [agreed for of_plan, agreed in reviews if of_plan]
        is_agreed = bool(of_the_plan) and all(of_the_plan)
        result.outcome = Task.OUTCOME_PLAN_AGREED if is_agreed else Task.OUTCOME_PLAN_READY
        result.report = detail.plan
    else:
        result.outcome = Task.OUTCOME_REVIEW_COMPLETED
        if approach.stages[-1].kind == Stage.KIND_REVIEW:
            findings = (
                f"{each.seat}:\n{each.findings}" for each in result.verdicts if each.findings
            )
            result.report = "\n\n".join(filter(None, [result.report, *findings]))
    result.hash = digest(f"{result.base} {result.tree} {detail.plan_hash}")
    return result


def store_result(change: Change, opened: OpenTask, result: TaskResult) -> None:
    row = {"task": opened.key, "number": result.number, "body": result.SerializeToString()}
    change.add(insert(task_results), row)
    opened.detail.result.CopyFrom(result)
    opened.task.result, opened.task.outcome = result.number, result.outcome
    opened.note(change, FeedEntry(kind=FeedEntry.KIND_RESULT, text=summary(opened)))


def summary(opened: OpenTask) -> str:
    result = opened.detail.result
    cause = "a review was overruled" if result.checks else "there was no check to run"
    if result.submodules:
        cause = f"it lacks the changes inside the submodule {', '.join(result.submodules[:5])}"
    verdict = _OUTCOMES.get(result.outcome, f"It is unverified: {cause}.")
    if opened.approach.scope != Approach.SCOPE_IMPLEMENT:
        return verdict
    files = count(result.changed, "file") if result.changed else "no file"
    return f"Result {result.number} ({result.hash[:8]}) changes {files}. {verdict}"


def ask_for_approval(change: Change, opened: OpenTask, held: str = "") -> None:
    """`held` is why it has not been delivered as it should have been."""
    task, result = opened.task, opened.detail.result
    if task.state != Task.STATE_IN_REVIEW:
        opened.move(Task.STATE_IN_REVIEW)
    opened.stand(Task.STATUS_HELD if held else Task.STATUS_REVIEW, held or summary(opened))
    branch = opened.detail.approval.branch or task.branch
    lead = f"Approve result {result.number} of {task.key} for {named(branch)}? {task.title}"
    text = "\n".join(filter(None, [lead, summary(opened), held]))
    question = Question(kind="result", text=f"{text}\n\n{result.report[:_SHOWN]}".strip())
    question.choices.extend(["approve", "request-changes"])
    question.worded.append("request-changes")
    opened.ask(change, question, result.hash)
    opened.announce(change, held or result.report)
