"""Runs the task of `farhand do`, and folds its end into the outcome that `exec` has too."""

import argparse
from concurrent.futures import Future

from farhand_client.cli.concluding import conclude, on_first_ctrl_c, stream
from farhand_client.cli.outcome import Outcome
from farhand_client.cli.output import say
from farhand_client.cli.target import resolve
from farhand_client.cli.task.ending import show_progress, stop_of
from farhand_client.cli.task.options import request_of, words_of
from farhand_client.cli.task.showing import next_steps, whereabouts
from farhand_client.errors import Failure
from farhand_client.link.link import Link
from farhand_client.tasks import feed, words
from farhand_client.tasks.as_json import task_json
from farhand_client.tasks.reading import detail_of
from farhand_client.tasks.waiting import wait, with_environment
from farhand_client.words import count
from farhand_proto.events_pb2 import Event
from farhand_proto.tasks_pb2 import TaskCommand, TaskDetail
from farhand_proto.wire import new_id
from farhand_proto.work_pb2 import FeedEntry, Task


def run_unattended(args: argparse.Namespace) -> int:
    outcome = Outcome()
    outcome.more = {"task": None, "verified": False}
    return conclude(args, outcome, _Run(args, outcome).carry_out)


class _Run:
    def __init__(self, args: argparse.Namespace, outcome: Outcome) -> None:
        self._args, self._outcome = args, outcome
        # The newest check, if it failed.
        self._failed: FeedEntry | None = None

    def carry_out(self) -> None:
        args, outcome = self._args, self._outcome
        brief = words_of(args)
        target = resolve(args, may_pair=True)
        link, request = target.link(), request_of(args, target, brief)
        request.when, request.apply, request.team = request.WHEN_NOW, True, args.team
        minutes = [args.minutes, (args.timeout or 0) / 60]
        request.allowance.minutes = min(filter(None, minutes), default=0)
        request.allowance.steps = args.max_turns or 0
        link.connected()
        # A Ctrl+C while it is being added must stop it too, or it would change files unwatched.
        added: Future[str] = Future()
        on_first_ctrl_c(lambda: _stop(link, added.result()))
        task = link.call(lambda api: api.tasks.Add(with_environment(request, api)))
        added.set_result(task.key)
        outcome.stop, outcome.model = "incomplete", task.model
        outcome.more["task"] = task_json(task)
        outcome.goes_on = ("task", "task", "show", task.key)
        task = wait(link, task.key, on_event=self._take, from_the_start=True)
        detail = detail_of(link, task.key)
        detail.task.CopyFrom(task)
        self._count(detail)
        if task.state == Task.STATE_DONE:
            self._succeed(detail)
        else:
            self._fall_short(link, detail)

    def _take(self, event: Event) -> None:
        (stream if self._args.stream_json else show_progress)(event)
        entry = event.feed
        if entry.HasField("check"):
            self._failed = None if entry.check.passed else entry
        elif entry.kind in (FeedEntry.KIND_REPORT, FeedEntry.KIND_PLAN):
            self._outcome.answer, self._outcome.conversation = entry.text, entry.conversation

    def _count(self, detail: TaskDetail) -> None:
        outcome, task = self._outcome, detail.task
        seats = [seat for seat in detail.seats if seat.conversation]
        if seats:
            outcome.conversation = outcome.conversation or seats[0].conversation
            outcome.model = task.model or seats[0].model
        outcome.answer = detail.result.report or outcome.answer
        outcome.steps = task.used.steps
        outcome.used.add_effort(task.used)
        outcome.more["task"] = task_json(task)

    def _succeed(self, detail: TaskDetail) -> None:
        outcome, result = self._outcome.end("done"), detail.result
        outcome.files = dict.fromkeys(file.path for file in result.files)
        outcome.more["verified"] = result.outcome == Task.OUTCOME_CHANGES_VERIFIED
        files = count(result.changed, "file")
        lines = [
            f"{detail.task.key} changed {files} in {detail.task.repo}. Nothing is committed."
            if result.changed
            else f"{detail.task.key} changed nothing."
        ]
        lines += map(words.check_line, result.checks)
        lines += map(words.verdict_line, result.verdicts)
        if result.outcome == Task.OUTCOME_CHANGES_UNVERIFIED and not result.checks:
            lines.append("The result is unverified: there was no check to run. See --check.")
        say("\n".join(lines))

    def _fall_short(self, link: Link, detail: TaskDetail) -> None:
        task, stop = detail.task, stop_of(detail.task)
        out_of_steps = 0 < task.allowance.steps <= task.used.steps
        # Assignments that all ended in a failed check are a failure, more than they are a cap.
        if stop == "done" or (stop == "turn-cap" and self._failed and not out_of_steps):
            stop = "incomplete"
        lines = [f"{whereabouts(task)} {task.activity}".strip()]
        if self._failed:
            lines += [feed.heading(self._failed), *feed.body(self._failed).split("\n")[-20:]]
        kept = f"in {task.worktree}" if task.worktree else detail.ref and f"kept at {detail.ref}"
        where = f" The work is {kept} on {link.machine}." if kept else ""
        lines += [f"Nothing was applied.{where}", *next_steps(self._args, link, task)]
        if stop == "question":
            self._outcome.question = task.question
            lines.append("The task waits for that answer, and then goes on to apply its result.")
        elif task.status in words.HALTED:
            lines.append("If it is resumed and its checks pass, it applies its result then.")
        self._outcome.end(stop, "\n".join(filter(None, lines)))


def _stop(link: Link, key: str) -> None:
    request = TaskCommand(command_id=new_id(), key=key)
    try:
        link.call(lambda api: api.tasks.Stop(request))
    except Failure as failure:
        say(str(failure))
