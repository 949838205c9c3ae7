"""Sends a headless run's message, and folds the turn's events into its outcome."""

import argparse
import sys
from pathlib import Path

from farhand_client.cli.concluding import on_first_ctrl_c, stream
from farhand_client.cli.outcome import Outcome
from farhand_client.cli.output import say
from farhand_client.cli.target import Target, command_line
from farhand_client.errors import Failure, Refused
from farhand_client.link.api import Api
from farhand_client.link.follow import watch
from farhand_client.link.link import Link
from farhand_client.link.outbox import Outbox, send
from farhand_client.notes import saved
from farhand_client.plain import one_line
from farhand_client.words import clock
from farhand_proto import events_pb2 as pb
from farhand_proto.conversations_pb2 import InterruptRequest, OpenRequest, SendReply, SendRequest
from farhand_proto.wire import as_text, is_path, new_id

_STOPS = {
    pb.STOP_DONE: "done",
    pb.STOP_TURN_CAP: "turn-cap",
    pb.STOP_DEADLINE: "deadline",
    pb.STOP_BUDGET: "budget",
}


def take_turn(args: argparse.Namespace, prompt: str, target: Target, outcome: Outcome) -> None:
    link = target.link()
    request = _request(args, prompt, target, link)
    outcome.conversation = request.conversation
    try:
        program = outcome.program
        sent = _run_program(link, request, program, target) if program else send(link, request)
    except Refused:
        outcome.conversation = request.conversation if args.conversation else ""
        raise
    except KeyboardInterrupt:  # It may have arrived.
        _interrupt(link, request.conversation)
        raise
    outcome.stop, outcome.model = "incomplete", sent.conversation.model
    if sent.conversation.scratch and not (args.conversation or args.discuss):
        say(f"Working in {sent.conversation.workspace}, as this is no project. See --workspace.")
    if sent.conversation.checkout:
        bring = command_line(args, "apply", sent.conversation.id)
        say(f"Working in {sent.conversation.workspace}. To bring the changes here: {bring}")
    _Run(args, link, outcome).follow(sent, request.command_id)


def _request(args: argparse.Namespace, prompt: str, target: Target, link: Link) -> SendRequest:
    request = SendRequest(
        command_id=new_id(),
        text=prompt,
        model=args.model,
        reasoning=args.reasoning,
        yolo=args.yolo,
        max_steps=args.max_turns,
        timeout=min(filter(None, [args.timeout, (args.max_hours or 0) * 3600]), default=0),
        max_cost=args.max_cost,
        no_compact=args.no_compact,
        debug=args.debug,
        headless=True,
    )
    if args.conversation:
        opening = OpenRequest(conversation=args.conversation)
        request.conversation = link.call(
            lambda api: api.conversations.Open(opening)
        ).conversation.id
    else:
        request.conversation = new_id(12)
        request.place.CopyFrom(target.place(args.workspace))
        request.place.discussion = args.discuss
        request.place.worktree, request.place.repo = args.worktree, as_text(args.repo)
    # What a chat left unsent goes first, to keep the order in which it was all typed.
    for waiting, result in Outbox(target.home, link).deliver():
        if isinstance(result, Refused):
            say(f"A message from earlier was refused: {result} It was:\n{waiting.text}")
    if args.attach:
        from farhand_client.link.transfers import check_attachments, read_attachment, upload

        files = [read_attachment(Path(name)) for name in args.attach]
        request.attachments.extend(attachment for attachment, _ in files)
        check_attachments(request.attachments)
        for attachment, data in files:
            upload(link, attachment, data, lambda name, done, size: None)
    return request


def _run_program(link: Link, request: SendRequest, program: str, target: Target) -> SendReply:
    """The request's text is the program's input."""
    from farhand_proto.programs_pb2 import RunRequest

    run = RunRequest(command_id=request.command_id, input=request.text, send=request)
    run.program = target.path(program) if is_path(program) else program
    run.send.ClearField("text")

    def rpc(api: Api) -> SendReply:
        run.send.environment.CopyFrom(api.environment)
        return api.programs.Run(run)

    return link.call(rpc)


def _interrupt(link: Link, conversation: str) -> None:
    request = InterruptRequest(command_id=new_id(), conversation=conversation)
    try:
        link.call(lambda api: api.conversations.Interrupt(request))
    except Failure as failure:
        say(str(failure))


class _Run:
    def __init__(self, args: argparse.Namespace, link: Link, outcome: Outcome) -> None:
        self._args = args
        self._link = link
        self._outcome = outcome
        self._question: pb.Question | None = None
        self._queued_as = 0
        self._began_the_turn = self._was_cut = False
        self._show_calls = sys.stderr.isatty() and not args.stream_json

    def follow(self, sent: SendReply, command_id: str) -> None:
        on_first_ctrl_c(lambda: _interrupt(self._link, self._outcome.conversation))
        self._question = sent.question if sent.HasField("question") else None
        # Behind somebody's shell command or summary, whose events are not this run's.
        queued = sent.queued
        for update in watch(self._link, sent.conversation.id, sent.position):
            if update.fresh:
                raise Failure(
                    f"The store on {self._link.machine} was put back to an earlier state."
                )
            for event in update.events:
                if queued := queued and self._still_waits(event, command_id):
                    continue
                self._print(event)
                if self._take(event):
                    return
            if self._args.stream_json and not queued:
                for delta in update.live.deltas:
                    stream(delta)
            if self._question and update.caught_up:
                self._give_up_on(self._question)
                return

    def _still_waits(self, event: pb.Event, command_id: str) -> bool:
        if event.message_queued.message.command_id == command_id:
            self._queued_as = event.number
        elif event.WhichOneof("kind") in ("question_asked", "question_closed"):
            self._take(event)  # Such as whether to trust a new worktree's set-up.
        elif event.HasField("message_dropped") and event.message_dropped.number == self._queued_as:
            raise Failure("The message was cancelled while it waited for another turn.")
        elif event.HasField("turn_ended") and event.turn_ended.stop != pb.STOP_DONE:
            raise Failure("The turn before it did not finish, so the message waits in the queue.")
        return event.user_message.command_id != command_id

    def _take(self, event: pb.Event) -> bool:
        """Fold an event into the outcome. True if it is the last."""
        outcome = self._outcome
        match event.WhichOneof("kind"):
            case "turn_started":
                self._began_the_turn = True
            case "reply":
                # The model is asked to go on from where its output limit cut it.
                before = outcome.answer if self._was_cut else ""
                if not outcome.program:
                    outcome.answer = before + event.reply.text or outcome.answer
                self._was_cut = event.reply.cut and bool(before or event.reply.text)
                outcome.steps += 1
                outcome.used.add_call(event.reply.usage)
            case "program_output":
                outcome.answer = event.program_output
            case "compacted":
                outcome.used.add_call(event.compacted.usage)
            case "purchase":
                outcome.used.add_call(event.purchase.usage)
            case "tool_result" if event.tool_result.changed:
                outcome.files[event.tool_result.changed] = None
            case "files_changed":
                outcome.files |= dict.fromkeys(event.files_changed.paths)
                if (more := event.files_changed.more) and self._args.json:
                    say(f'One command changed {more} more files than "files" lists.')
            case "question_asked":
                self._question = event.question_asked
            case "question_closed":
                self._question = None
            case "turn_ended":
                rest = outcome.used.rest_of(event.turn_ended.usage)
                if rest is not None and self._began_the_turn:
                    outcome.used.add_call(rest)
                outcome.end(_STOPS.get(event.turn_ended.stop, "incomplete"), event.turn_ended.error)
                return True
        return False

    def _print(self, event: pb.Event) -> None:
        if self._args.stream_json:
            stream(event)
        if event.HasField("notice"):
            until = event.notice.until
            say(event.notice.text + (f" Waiting until {clock(until)}." if until else ""))
        elif event.HasField("remembered"):
            say(saved(event.remembered))
        elif self._show_calls and event.HasField("tool_result"):
            result = event.tool_result
            say(one_line(f"· {result.name} {result.subject[:100]} ({result.summary})"))

    def _give_up_on(self, question: pb.Question) -> None:
        from farhand_client.cli.inbox import details

        self._outcome.question = question.id
        lines = [*details(self._args, question), "The turn waits for that answer."]
        self._outcome.end("question", "\n".join(lines))
