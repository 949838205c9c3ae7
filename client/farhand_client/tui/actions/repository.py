"""Reviews for the gate, and bringing a worktree's changes to the checkout."""

from farhand_client.errors import Failure
from farhand_client.link.link import Closed
from farhand_client.plain import plain
from farhand_client.tasks.applying import applied, apply_worktree
from farhand_client.tasks.gate import conclusion
from farhand_client.tasks.reading import detail_of
from farhand_client.tasks.waiting import wait, with_environment
from farhand_client.tasks.words import has_ended, verdict_line
from farhand_client.tui.actions.needs import opened
from farhand_client.tui.parts import Parts
from farhand_proto.reviews_pb2 import ReviewRequest
from farhand_proto.wire import as_text, new_id
from farhand_proto.work_pb2 import Task


@opened
def review(parts: Parts, words: str) -> None:
    shown, more = parts.view.shown, words.lower() == "more"
    request = ReviewRequest(
        command_id=new_id(),
        place=shown.checkout,
        conversation=shown.conversation.id,
        repo="" if more else as_text(words),
        more=more,
        model=as_text(parts.view.next_model[0]),
        yolo=parts.start.terms.yolo,
    )
    link, screen = parts.connection.link, parts.screen

    def hold() -> None:
        key = link.call(lambda api: api.reviews.Start(with_environment(request, api))).key
        screen.post(lambda: screen.say(f"Two reviewers are at work. /task {key} shows them."))
        try:
            task = wait(link, key, enough=has_ended)
        except Closed:  # The chat has gone to another machine.
            return
        if task.state == Task.STATE_DONE:
            verdicts = detail_of(link, key).result.verdicts
            said = [f"{verdict_line(each)}\n{each.findings}".strip() for each in verdicts]
            text = "\n\n".join([*said, f"{key}: {conclusion(verdicts)}"])
            screen.post(lambda: screen.say(plain(text), ""))

    screen.spawn(hold)


@opened
def apply(parts: Parts, words: str) -> None:
    shown = parts.view.shown
    if not shown.conversation.checkout:
        raise Failure('This chat has no worktree. "farhand chat --worktree" begins one that has.')
    if not shown.stored:
        raise Failure("The worktree is made with the first message, so it has no changes yet.")
    parts.connection.ask(
        apply_worktree(shown.conversation.id), lambda reply: parts.screen.say(applied(reply))
    )
