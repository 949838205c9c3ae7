"""Runs one turn with no screen, for `exec` and `chat --once`."""

import argparse
import shlex
import signal
import sys
from pathlib import Path

from farhand_client.cli.outcome import Outcome
from farhand_client.cli.output import print_json, say
from farhand_client.cli.target import Target, resolve
from farhand_client.cli.transcript import event_json
from farhand_client.errors import Failure, Refused, ShutOut, Unreachable
from farhand_client.link.follow import watch
from farhand_client.link.link import Link
from farhand_client.link.outbox import Outbox, send
from farhand_client.plain import literal, one_line, plain
from farhand_proto import events_pb2 as pb
from farhand_proto.conversations_pb2 import InterruptRequest, OpenRequest, SendReply, SendRequest
from farhand_proto.wire import MAX_MESSAGE_BYTES, MIB, as_text, new_id

_STOPS = {pb.STOP_DONE: "done", pb.STOP_TURN_CAP: "turn-cap", pb.STOP_DEADLINE: "deadline"}


def run_headless(args: argparse.Namespace, prompt: str) -> int:
    outcome = Outcome()
    try:
        _run(args, _read_prompt(prompt), outcome)
    except BrokenPipeError:
        raise
    except (Failure, OSError) as failure:
        outcome.error = str(failure)
        if isinstance(failure, ShutOut):
            outcome.stop = "error"
        elif isinstance(failure, Unreachable) and outcome.stop == "incomplete":
            outcome.error += f' The turn may go on: see "farhand resume {outcome.conversation}".'
    except KeyboardInterrupt:
        outcome.error = "Left by Ctrl+C."
    if args.json or args.stream_json:
        outcome.print_json()
    elif outcome.answer:
        print(plain(outcome.answer).rstrip("\n"), flush=True)
    if outcome.error:
        say(outcome.error)
    return outcome.exit_code


def _read_prompt(prompt: str) -> str:
    if prompt == "-":
        data = sys.stdin.buffer.read(MAX_MESSAGE_BYTES + 1)
        if len(data) > MAX_MESSAGE_BYTES:
            raise Failure(f"A prompt may have {MAX_MESSAGE_BYTES // MIB} MB. Use --attach FILE.")
        try:
            return data.decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError as error:
            raise Failure(f"The prompt is not UTF-8 text (at byte {error.start}).") from None
    return as_text(prompt)


def _run(args: argparse.Namespace, prompt: str, outcome: Outcome) -> None:
    target = resolve(args, may_pair=True)
    link = target.link()
    request = _request(args, prompt, target, link)
    outcome.conversation = request.conversation
    try:
        sent = send(link, request)
    except Refused:
        outcome.conversation = request.conversation if args.conversation else ""
        raise
    except KeyboardInterrupt:  # It may have arrived.
        _interrupt(link, request.conversation)
        raise
    outcome.stop, outcome.model = "incomplete", sent.conversation.model
    if sent.conversation.scratch and not args.conversation:
        say(f"Working in {sent.conversation.workspace}, as this is no project. See --workspace.")
    _Run(args, link, outcome).follow(sent)


def _request(args: argparse.Namespace, prompt: str, target: Target, link: Link) -> SendRequest:
    request = SendRequest(command_id=new_id(), text=prompt, model=args.model, yolo=args.yolo)
    request.max_steps, request.timeout = args.max_turns or 0, args.timeout or 0
    if args.conversation:
        opening = OpenRequest(conversation=args.conversation)
        request.conversation = link.call(
            lambda api: api.conversations.Open(opening)
        ).conversation.id
    else:
        request.conversation = new_id(12)
        request.place.directory = target.directory
        request.place.workspace = target.path(args.workspace)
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
        self._show_calls = sys.stderr.isatty() and not args.stream_json

    def follow(self, sent: SendReply) -> None:
        signal.signal(signal.SIGINT, self._on_ctrl_c)
        self._question = sent.question if sent.HasField("question") else None
        for update in watch(self._link, sent.conversation.id, sent.position):
            if update.fresh:
                raise Failure(
                    f"The store on {self._link.machine} was put back to an earlier state."
                )
            for event in update.events:
                self._print(event)
                if self._take(event):
                    return
            if self._args.stream_json:
                for delta in update.live.deltas:
                    print_json(event_json(delta))
            if self._question and update.caught_up:
                self._give_up_on(self._question)
                return

    def _on_ctrl_c(self, *_: object) -> None:
        """The first asks the engine to stop, and stays for the turn's end. A second one leaves."""
        import threading

        signal.signal(signal.SIGINT, signal.default_int_handler)
        arguments = (self._link, self._outcome.conversation)
        threading.Thread(target=_interrupt, args=arguments, daemon=True).start()

    def _take(self, event: pb.Event) -> bool:
        """Fold an event into the outcome. True if it is the last."""
        outcome = self._outcome
        match event.WhichOneof("kind"):
            case "reply":
                outcome.answer = event.reply.text or outcome.answer
                outcome.steps += 1
                outcome.tokens_in += event.reply.usage.tokens_in
                outcome.tokens_out += event.reply.usage.tokens_out
                known = event.reply.usage.HasField("cost_usd")
                known = known and (outcome.steps == 1 or outcome.spend_usd is not None)
                so_far = outcome.spend_usd or 0
                outcome.spend_usd = so_far + event.reply.usage.cost_usd if known else None
            case "tool_result":
                if (changed := event.tool_result.changed) and changed not in outcome.files:
                    outcome.files.append(changed)
            case "question_asked":
                self._question = event.question_asked
            case "question_closed":
                self._question = None
            case "turn_ended":
                outcome.end(_STOPS.get(event.turn_ended.stop, "incomplete"), event.turn_ended.error)
                return True
        return False

    def _print(self, event: pb.Event) -> None:
        if self._args.stream_json:
            print_json(event_json(event))
        elif event.HasField("notice"):
            say(event.notice.text)
        elif self._show_calls and event.HasField("tool_result"):
            result = event.tool_result
            say(one_line(f"· {result.name} {result.subject[:100]} ({result.summary})"))

    def _give_up_on(self, question: pb.Question) -> None:
        args = self._args
        where = ["--host", args.host] if args.host else ["--at", args.at] if args.at else []
        command = shlex.join(["farhand", "answer", question.id, "allow", *where])
        self._outcome.question = question.id
        self._outcome.end(
            "question",
            f'{literal(question.text)}\nThe turn waits for an answer: run "{command}" '
            f"(or {', '.join(question.choices[1:])}). With --yolo nothing is asked.",
        )
