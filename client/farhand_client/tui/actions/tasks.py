"""Handing work off from the chat, objecting to a proposal, and the ways to a task's page."""

import re
from functools import partial

from farhand_client.errors import Failure
from farhand_client.link.api import Api
from farhand_client.plain import one_line
from farhand_client.tasks.waiting import with_environment
from farhand_client.tui.actions.going import visit
from farhand_client.tui.actions.needs import opened
from farhand_client.tui.entries import quoted
from farhand_client.tui.parts import Parts
from farhand_proto.tasks_pb2 import AddTaskRequest, TaskCommand
from farhand_proto.wire import as_text, new_id
from farhand_proto.work_pb2 import Brief, Task

_KEY = re.compile(r"[a-z0-9]+-\d+", re.IGNORECASE)
# What somebody types who means the command line's "task", and would be charged for.
_NO_BRIEF = re.compile(
    r"#?\d+|add|list|help|status|(show|open|edit|move|start|resume|wait|pause|stop|cancel|diff|"
    rf"approve|pr)(\s+{_KEY.pattern})?",
    re.IGNORECASE,
)


@opened
def task(parts: Parts, words: str) -> None:
    if not words:
        visit(parts, next((each.key for each in parts.beside.tasks), "board"))
    elif _KEY.fullmatch(words):
        visit(parts, words.upper())
    elif _NO_BRIEF.fullmatch(words):
        raise Failure(
            f'"{one_line(words)}" is no brief, so no task was made. /task KEY, as in /task APP-7, '
            "opens a task's page, and /board has them all."
        )
    else:
        hand_off(parts, words)


@opened
def object_to(parts: Parts, words: str) -> None:
    keys = words.upper().replace(",", " ").split() or [t.key for t in parts.beside.proposed()]
    if not keys:
        raise Failure("No task of this conversation is about to begin. /board has the others.")

    def pause(request: TaskCommand, api: Api) -> Task:
        return api.tasks.Pause(request)

    def held(task: Task) -> None:
        how = (
            "will not begin: it is in Backlog" if task.state == Task.STATE_BACKLOG else "is paused"
        )
        parts.screen.say(f"{task.key} {how}. /task {task.key} opens it.")

    for key in keys:
        request = TaskCommand(command_id=new_id(), key=as_text(key))
        parts.connection.ask(partial(pause, request), held)


def hand_off(parts: Parts, words: str, team: str = "") -> None:
    """`team` is a template, and also the command that was typed."""
    shown, screen = parts.view.shown, parts.screen
    if shown.conversation.scratch or shown.conversation.discussion:
        raise Failure("A task needs a project. /workspace PATH opens one.")
    model, effort = parts.view.next_model
    request = AddTaskRequest(
        command_id=new_id(),
        place=shown.checkout,
        brief=Brief(outcome=as_text(parts.box.pastes.unfold(words))),
        when=AddTaskRequest.WHEN_NOW if team else AddTaskRequest.WHEN_SOON,
        team=team,
        model=as_text(model),
        reasoning=effort,
        yolo=parts.start.terms.yolo,
        conversation=shown.conversation.id,
        with_record=bool(team),
    )

    def send() -> None:
        try:
            made = parts.connection.link.call(
                lambda api: api.tasks.Add(with_environment(request, api))
            )
        except Failure:
            screen.post(lambda: parts.box.give_back(f"/{team or 'task'} {words}"))
            raise
        said = f"Handed off as {made.key}, {quoted(made.title)}. /task {made.key} opens it."
        screen.post(lambda: screen.say(said))

    if parts.connection.trouble:
        screen.say("The task is made once the link is back, if this chat is still open.")
    screen.spawn(send)
