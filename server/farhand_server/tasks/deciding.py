"""A person's decisions: approving a result, sending it back, and answering a task's questions."""

import re
from dataclasses import dataclass

from farhand_proto import tasks_pb2 as api
from farhand_proto.events_pb2 import Question, QuestionClosed
from farhand_proto.inbox_pb2 import AnswerReply, AnswerRequest
from farhand_proto.work_pb2 import Effort, FeedEntry, LineComment, Task, Verdict
from farhand_server.agents.prompt import prompt
from farhand_server.caller import Caller
from farhand_server.conversations.questions import Questions
from farhand_server.errors import Invalid, Refusal
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.tasks.approaches import back_from
from farhand_server.tasks.directing import Directing, words_of
from farhand_server.tasks.opened import OpenTask, named, state_word
from farhand_server.tasks.reviewing import findings_for_a_model
from farhand_server.tasks.runs import Runs
from farhand_server.tasks.shelf import Shelf
from farhand_server.tasks.sponsor import Sponsor
from farhand_server.tasks.stages import back_to_work, go_back

KINDS = ("result", "checkpoint", "handoff", "disagreement")
_SHORTEST_HASH = 8
# What git-check-ref-format refuses in a branch's name.
_NO_BRANCH = re.compile(r"[\0- \x7f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock(/|$)|^(HEAD|@)$")


@dataclass(frozen=True)
class Deciding:
    shelf: Shelf
    runs: Runs
    directing: Directing
    questions: Questions

    async def approve(self, request: api.ApproveRequest, command: Command) -> Task:
        opened, change = self.shelf.open(request.key), Change()
        task, result, approval = opened.task, opened.detail.result, opened.detail.approval
        if not request.result:
            raise Invalid("Name the result that you approve, by its number.")
        _check_newest(opened, request.result)
        typed = request.hash.strip().lower()
        if typed and not (len(typed) >= _SHORTEST_HASH and result.hash.startswith(typed)):
            raise Refusal(f"Result {result.number} of {task.key} has the hash {result.hash[:12]}.")
        is_under_way = task.key in self.runs.live or task.state == Task.STATE_DONE
        is_repeat = approval.result and request.branch.strip() in ("", approval.branch)
        if not (is_under_way and is_repeat):
            self._approve(
                change, opened, request.branch.strip(), Sponsor(command.caller, request.environment)
            )
        return await command.commit(change, task)

    async def request_changes(self, request: api.TaskWordsRequest, command: Command) -> Task:
        opened, change = self.shelf.open(request.key), Change()
        if request.result:
            _check_newest(opened, request.result)
        self._send_back(change, opened, request, Sponsor(command.caller, request.environment))
        return await command.commit(change, opened.task)

    async def answer(
        self, question: Question, choice: str, words: str, request: AnswerRequest, command: Command
    ) -> AnswerReply:
        opened, change = self.shelf.open(question.task), Change()
        sponsor = Sponsor(command.caller, request.environment)
        if opened.record.question.id != question.id:
            raise Refusal(await self.questions.too_late(question))
        if choice == "request-changes" and not words:
            raise Invalid("Say what is to be changed.")
        if question.kind == "result" and choice == "approve":
            self._approve(change, opened, "", sponsor)
        elif question.kind == "result":
            self._send_back(change, opened, api.TaskWordsRequest(text=words), sponsor)
        else:
            if choice != "stop":
                self._check_may_go_on(opened, sponsor)
            command.caller.check()
            opened.close_question(change, _closed(command.caller, choice, words))
            said = f"{choice.capitalize()}: {words}" if words else f"{choice.capitalize()}."
            opened.changed(change, said, command.caller.name)
            if choice == "stop":
                self.directing.cancel(change, opened, command.caller.name)
            else:
                _follow(opened, question.kind, choice, words)
                self.runs.start(change, opened, sponsor)
        return await command.commit(change, AnswerReply(question=question))

    def _approve(self, change: Change, opened: OpenTask, branch: str, sponsor: Sponsor) -> None:
        task, detail, caller = opened.task, opened.detail, sponsor.caller
        self._check_in_review(opened)
        branch = branch or detail.approval.branch or task.branch
        if _NO_BRANCH.search(branch) or len(branch) > 200:
            raise Invalid(f'"{branch[:200]}" cannot be the name of a branch.')
        if opened.record.HasField("landing") and branch != detail.approval.branch:
            raise Refusal(
                f"Its commit to {named(detail.approval.branch)} has begun, and must be finished."
            )
        self.runs.check_open()
        caller.check()
        opened.close_question(change, _closed(caller, "approve"))
        result = detail.result
        approval = api.Approval(result=result.number, hash=result.hash, branch=branch)
        approval.device, approval.fingerprint = caller.name, caller.fingerprint
        detail.approval.CopyFrom(approval)
        text = f"Approved result {result.number} ({result.hash[:8]}) for {named(branch)}."
        opened.note(change, FeedEntry(kind=FeedEntry.KIND_APPROVED, text=text, device=caller.name))
        self.runs.start(change, opened, sponsor)

    def _send_back(
        self, change: Change, opened: OpenTask, request: api.TaskWordsRequest, sponsor: Sponsor
    ) -> None:
        text, caller = words_of(request), sponsor.caller
        self._check_in_review(opened)
        if opened.record.HasField("landing"):
            raise Refusal(f"{opened.key} is being committed. Approve it again to finish that.")
        self._check_may_go_on(opened, sponsor)
        opened.close_question(change, _closed(caller, "request-changes", text))
        entry = FeedEntry(kind=FeedEntry.KIND_CHANGES_REQUESTED, text=text, device=caller.name)
        entry.comments.extend(request.comments)
        opened.note(change, entry)
        said = "\n".join(filter(None, [text, *map(_placed, request.comments)]))
        opened.detail.apply = False  # Somebody is reviewing it now.
        back_to_work(opened, prompt("task_changes", text=said))
        self.directing.give(change, opened, Effort(), caller.name)
        self.runs.start(change, opened, sponsor)

    def _check_in_review(self, opened: OpenTask) -> None:
        task = opened.task
        if task.state != Task.STATE_IN_REVIEW:
            raise Refusal(f"{task.key} is {state_word(task.state)}, and not in review.")
        if task.key in self.runs.live:
            raise Refusal(
                f"{task.key} is being delivered to {named(opened.detail.approval.branch)}."
            )

    def _check_may_go_on(self, opened: OpenTask, sponsor: Sponsor) -> None:
        self.runs.check_open()
        sponsor.caller.check()
        for guard in self.runs.guards:
            guard(opened.task)


def _follow(opened: OpenTask, kind: str, choice: str, words: str) -> None:
    """Change the record so that the runner goes on as the answer says."""
    record, index = opened.record, opened.detail.stage
    stage, said = opened.approach.stages[index], words and prompt("task_changes", text=words)
    if kind == "handoff":
        silent = next(each for each in record.round if not each.reported)
        silent.reported = choice == "accept"
        if not silent.reported:
            silent.text = f"{prompt('task_no_report')}\n\n{said}"
            silent.ended = silent.begun = False
    elif choice in ("approve", "overrule"):
        record.passed[stage.name] = record.subject
    elif choice != "retry":
        own = (each for each in record.verdicts if each.stage == stage.name)
        findings = findings_for_a_model([v for v in own if v.decision != Verdict.DECISION_APPROVE])
        back = back_from(opened.approach, index)
        assert back is not None
        go_back(opened, back, f"{findings}\n\n{said}".strip())


def _check_newest(opened: OpenTask, number: int) -> None:
    if not (newest := opened.task.result):
        raise Refusal(f"{opened.key} has no result yet.")
    if number != newest:
        raise Refusal(
            f"The newest result of {opened.key} is {newest}, and not {number}. Look at it with "
            f'"farhand task diff {opened.key}".'
        )


def _closed(caller: Caller, choice: str, words: str = "") -> QuestionClosed:
    return QuestionClosed(
        choice=choice, words=words, device=caller.name, fingerprint=caller.fingerprint
    )


def _placed(comment: LineComment) -> str:
    line = f":{comment.line}" * bool(comment.line) + " (a line that you removed)" * comment.old
    return f"- {comment.path}{line}: {comment.text}"
