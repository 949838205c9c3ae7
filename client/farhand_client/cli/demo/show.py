"""The demo from start to end: setting up, the turn, and what can be said to have happened."""

import contextlib
import os
import shutil
from pathlib import Path

from farhand_client.cli.demo import model, project
from farhand_client.cli.demo.keeper import devbox_home, kept_folder
from farhand_client.cli.demo.network import Network
from farhand_client.cli.demo.stage import Stage
from farhand_client.cli.demo.turn import Turn
from farhand_client.cli.pair import pair, sentences
from farhand_client.errors import Failure
from farhand_client.export import journal
from farhand_client.link.link import Link
from farhand_client.link.local import LocalRoad
from farhand_client.link.outbox import send
from farhand_client.link.relay import RelayRoad
from farhand_client.plain import one_line
from farhand_client.tui.lines import ACCENT, BAD, BLANK, BOLD, DIM, Line
from farhand_proto.conversations_pb2 import OpenRequest, Place, SendRequest
from farhand_proto.devices_pb2 import ServeRequest
from farhand_proto.events_pb2 import STOP_DONE, Event
from farhand_proto.home import Home
from farhand_proto.providers_pb2 import ConnectRequest
from farhand_proto.wire import new_id

_DEVICE = "laptop"
_MOST_STEPS, _MOST_SECONDS = 12, 600
_NEXT = {
    "farhand": "the chat, in a project of yours",
    "farhand --host devbox": "the same on another machine, over ssh",
    "farhand serve": "pair your own devices, through a relay",
}
_NO = (BAD, "✗")


def show(*, scripted: bool) -> int:
    if not shutil.which("git"):
        raise Failure("The demo needs git. Install it with your system's package manager.")
    # It is for the user's own relay, and pairing would write it to disk.
    os.environ.pop("FARHAND_RELAY_TOKEN", None)
    stage = Stage()
    about = "This machine plays a devbox, a relay and a laptop, all in a temporary folder."
    stage.draw([((BOLD, "Farhand demo"),), *stage.prose(about, DIM)[1:], BLANK])
    try:
        stage.working("devbox", "Starting an engine")
        with kept_folder() as folder, contextlib.ExitStack() as links:
            worked = _play(stage, folder, links, scripted)
            stage.working("tidy", "Stopping the engine")
    except (KeyboardInterrupt, EOFError):
        stage.draw(stage.prose("The demo was left early. It leaves nothing behind.", DIM))
        return 2
    if folder.exists():
        raise Failure(f"The demo could not remove {folder}.")
    stage.draw(stage.point("tidy", "The engine has stopped, and the folder is gone."))
    rows: list[Line] = [((ACCENT, f"  {line:<24}"), ("", what)) for line, what in _NEXT.items()]
    again = 'The model did not finish the job. "farhand demo --scripted" needs none.'
    stage.draw([*stage.prose("Next", BOLD), *rows] if worked or scripted else stage.prose(again))
    return 0 if worked else 2


def _play(stage: Stage, folder: Path, links: contextlib.ExitStack, scripted: bool) -> bool:
    repository = project.create(folder / "bill")
    devbox = Link(LocalRoad(devbox_home(folder), start=False), patience=0)
    links.callback(devbox.close)
    stage.done("devbox", "A repository with a failing test, and an engine of its own.")

    network = Network()
    serve = ServeRequest(command_id=new_id(), relay=network.relay_url, workspace=str(repository))
    serve.environment.CopyFrom(devbox.connected().environment)
    served = devbox.call(lambda api: api.devices.Serve(serve))
    stage.done("relay", f"At {network.relay_url}. It forwards bytes that it cannot read.")

    with sentences():
        paired = pair(Home(folder / _DEVICE), served.name, network.cable_url, served.code, _DEVICE)
    laptop = Link(RelayRoad(paired), patience=60)
    links.callback(laptop.close)
    stage.done(_DEVICE, f"Paired with {served.name}, by the one-time code {served.code}.")

    stage.working("model", "Looking for yours")
    chosen = "" if scripted else _users_model(stage, laptop)
    turn = Turn(stage, network, _DEVICE, scripted=not chosen)
    request = SendRequest(
        command_id=new_id(),
        conversation=new_id(12),
        place=Place(workspace=str(repository)),
        text=project.PROMPT,
        model=chosen or _scripted_model(stage, devbox, network),
        max_steps=_MOST_STEPS,
        timeout=_MOST_SECONDS,
        headless=True,
    )
    stage.draw(stage.prose("From here on, this is the laptop's screen.", DIM))
    stage.pause(1.2)
    turn.play(laptop, devbox, send(laptop, request))
    stage.pause(0.8)
    return _judge(stage, turn, journal(devbox, request.conversation), repository)


def _users_model(stage: Stage, laptop: Link) -> str:
    request = OpenRequest(place=Place(), new=True, new_id=new_id(12))
    opened = laptop.call(lambda api: api.conversations.Open(request))
    if not opened.problem:
        name = one_line(opened.conversation.model)
        stage.done("model", f"Yours: {name}, for at most {_MOST_STEPS} calls.")
        return opened.conversation.model
    if not opened.needs_provider:
        stage.draw(stage.point("model", f"Yours cannot be used. {one_line(opened.problem)}", _NO))
    return ""


def _scripted_model(stage: Stage, devbox: Link, network: Network) -> str:
    url = model.ScriptedModel(network.was_cut, paced=stage.paced).url
    request = ConnectRequest(command_id=new_id(), name="scripted", base_url=url, model=model.NAME)
    name = devbox.call(lambda api: api.providers.Connect(request)).model
    stage.done("model", "Scripted: its replies were written in advance. All else is real.")
    return name


def _judge(stage: Stage, turn: Turn, written: list[Event], repository: Path) -> bool:
    """By the journal: to run the model's code here would be to run it outside the sandbox."""
    passes = False
    for event in written:
        result = event.tool_result
        if result.name == "bash" and project.PASSED in result.text and not result.failed:
            passes = passes or any(name in result.subject for name in ("./check", "test_bill"))
        elif result.changed:
            passes = False
    passes = passes and project.test_is_untouched(repository)
    whole = turn.seen == written[: len(turn.seen)]
    stage.draw([BLANK])
    if passes:
        stage.done("test", "It passes, and the agent left the test itself alone.")
    else:
        stage.draw(stage.point("test", "It was not seen to pass as it was written.", _NO))
    if whole:
        stage.done("link", f"The laptop got all {len(turn.seen)} events, once each and in order.")
    else:
        stage.draw(stage.point("link", "What the laptop got is not what the devbox wrote.", _NO))
    return passes and whole and turn.seen[-1].turn_ended.stop == STOP_DONE
