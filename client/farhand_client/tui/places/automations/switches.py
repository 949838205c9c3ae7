"""What a person can do to an automation, from the list or from its page."""

from collections.abc import Callable
from functools import partial

from farhand_client.automations import words
from farhand_client.link.api import Api
from farhand_client.tasks.waiting import with_environment
from farhand_client.tui.lines import BLANK, BOLD, DIM, Line, prose
from farhand_client.tui.places.automating import ask_trigger
from farhand_client.tui.places.dialogs import Ask, Confirm, Dialog
from farhand_client.tui.places.page import Field, Key, Page
from farhand_client.tui.places.rows import heading, unbroken
from farhand_client.tui.places.tasks.acts import Acts, letter
from farhand_client.tui.places.tour import Scene
from farhand_proto import automations_pb2 as pb
from farhand_proto.automations_pb2 import Automation
from farhand_proto.wire import new_id


class Switches:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._stage = scene, scene.stage
        self.role = Acts(scene)

    def keys(self, row: Automation) -> list[Key]:
        if not self.role.may_control:
            return []
        keys = []
        if row.state == Automation.STATE_ENABLED:
            is_on_item = row.current and row.trigger.HasField("backlog")
            keys.append(
                letter("p", "pause after this item" if is_on_item else "pause", self._pause, row)
            )
        elif row.state == Automation.STATE_PAUSED and words.kind(row.trigger):
            keys.append(letter("e", "enable", self._enable, row))
        if row.state != Automation.STATE_UNREVIEWED and not row.current:
            keys.append(letter("t", "test", self._test, row))
        keys.append(letter("w", "when it runs", self._retime, row))
        if row.trigger.webhook:
            keys.append(letter("s", "secret", self._secret, row))
            keys += [letter("v", "send an event", self._send, row)] * (
                row.state == Automation.STATE_ENABLED
            )
        return [
            *keys,
            letter("n", "name", self._rename, row),
            letter("x", "remove", self._remove, row),
        ]

    def review(self, row: Automation) -> None:
        request = _command(row)

        def approve(dialog: Dialog) -> None:
            self._stage.do(
                "Sending…",
                lambda api: api.automations.Review(request),
                lambda _: dialog.finish(f"{row.id} is reviewed, and paused."),
            )

        question = "Approve this for runs that nobody watches?"
        self._stage.open(Confirm(self._stage, question, f"Its hash is {row.hash[:12]}.", approve))

    def _enable(self, row: Automation) -> None:
        request = _command(row)
        self._do(
            lambda api: api.automations.Enable(with_environment(request, api)), words.after_enable
        )

    def _pause(self, row: Automation) -> None:
        request = _command(row)
        self._do(lambda api: api.automations.Pause(request), words.after_pause)

    def _send(self, row: Automation) -> None:
        request = _command(row)
        self._do(lambda api: api.automations.Send(request), lambda _: "It accepted a test event.")

    def _test(self, row: Automation) -> None:
        request = _command(row)
        self._stage.do(
            "Starting…",
            lambda api: api.automations.Test(with_environment(request, api)),
            lambda task: self._stage.say(f"The test run is {task.key}."),
        )

    def _remove(self, row: Automation) -> None:
        request = _command(row)

        def remove(dialog: Dialog) -> None:
            self._stage.do(
                "Removing…",
                lambda api: api.automations.Remove(request),
                lambda _: dialog.finish(f"Removed {row.id}."),
            )

        about = "Its history goes with it. Its runs stay on the board."
        self._stage.open(Confirm(self._stage, f"Remove {row.id}, {row.name}?", about, remove))

    def _retime(self, row: Automation) -> None:
        def save(dialog: Dialog, trigger: pb.Trigger) -> None:
            self._edit(dialog, pb.EditAutomationRequest(id=row.id, trigger=trigger))

        ask_trigger(self._stage, f"What starts a run of {row.id}?", row.trigger, save)

    def _rename(self, row: Automation) -> None:
        def save(dialog: Dialog, name: str) -> None:
            self._edit(dialog, pb.EditAutomationRequest(id=row.id, name=name))

        self._stage.open(Ask(self._stage, f"The name of {row.id}", "", Field(row.name), save))

    def _edit(self, dialog: Dialog, request: pb.EditAutomationRequest) -> None:
        def saved(row: Automation) -> None:
            needs_review = row.state == Automation.STATE_UNREVIEWED
            dialog.finish(f"{row.id} is changed." + " It needs a new review." * needs_review)

        request.command_id = new_id()
        self._stage.do(
            "Saving…", lambda api: api.automations.Edit(with_environment(request, api)), saved
        )

    def _secret(self, row: Automation) -> None:
        self._stage.do(
            "Loading…",
            lambda api: api.automations.Secret(pb.ShowAutomationRequest(id=row.id)),
            lambda hook: self._stage.open(_Secret(self._scene, hook)),
        )

    def _do(self, rpc: Callable[[Api], Automation], said: Callable[[Automation], str]) -> None:
        self._stage.do("Sending…", rpc, lambda row: self._stage.say(said(row)))


class _Secret(Page):
    def __init__(self, scene: Scene, hook: pb.WebhookSecret) -> None:
        self._stage, self._hook = scene.stage, hook

    def keys(self) -> list[Key]:
        return [
            letter("c", "copy the request", self._stage.copy, words.request(self._hook)),
            letter("s", "copy the secret", self._stage.copy, self._hook.secret),
            Key(("escape", "c-c"), partial(self._stage.close, self), "esc", "back"),
        ]

    def rows(self, width: int, height: int) -> list[Line]:
        return [
            heading("While it is enabled, this starts a run, on the engine's machine"),
            BLANK,
            *unbroken(words.request(self._hook), BOLD, width),
            BLANK,
            *prose("For GitHub, choose application/json, and give this as the secret:", DIM, width),
            BLANK,
            *unbroken(self._hook.secret, BOLD, width),
        ]


def _command(row: Automation) -> pb.AutomationCommand:
    """For the automation as it is on the screen."""
    return pb.AutomationCommand(command_id=new_id(), id=row.id, hash=row.hash)
