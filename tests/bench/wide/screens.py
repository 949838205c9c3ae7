"""Types every slash command, and opens every place, in one chat on a terminal."""

import time

from bench.tty import Tty
from farhand_client.tui.commands import COMMANDS
from farhand_client.tui.places.atlas import PLACES
from harness.machine import FARHAND
from harness.model import call
from harness.terminal import ESC, alt, ctrl

LEFT_OUT = {
    "it ends the chat": "/quit",
    "they start a team": "/plan, /plan-loop, /automate, /review",
}
# For those that need some. Any other is typed bare.
_WORDS = {"attach": "~/.gitconfig", "get": "f0.py", "improve": "mend it", "remember": "A fact"}
# These leave the conversation, so they come last.
_LEAVING = ("team", "compact", "new", "discuss")
_QUIET_SECONDS = 0.06


def names():
    yield from (f"/{command.name}" for command in COMMANDS)
    yield from (f"the place {place.name}" for place in PLACES)


def walk(home, road):
    left_out = ", ".join(LEFT_OUT.values()).split(", ")
    commands = [each for each in COMMANDS if f"/{each.name}" not in left_out]
    commands.sort(key=lambda each: (each.name in _LEAVING, each.name in _LEAVING[2:]))
    home.model.script(call("write", path=f"{road.name}.txt", content="x\n"), "the-end")
    conversation = road.json("exec", "Go")["conversation"]
    road.laptop.environment["XDG_DOWNLOAD_DIR"] = str(road.laptop.user_home)
    (road.laptop.user_home / ".gitconfig").touch()
    with Tty([FARHAND, *road.words, "--conversation", conversation], road.laptop) as tty:
        tty.wait_for("the-end")

        def time_keys(kind, name, keys):
            tty.settle(_QUIET_SECONDS)
            with home.timing(kind, name, road.name) as timing:
                typed = time.perf_counter()
                tty.type(keys)
                timing.whole = 1000 * (_drawn(tty, home, typed) - typed)
                _come_back(tty)

        for place in PLACES:
            time_keys("place", f"the place {place.name}", alt(place.keys[1]))
        time_keys("slash command", "@ and a file's name", "@f1")
        for command in commands:
            words = _WORDS.get(command.name, "words" * command.needs_words)
            time_keys("slash command", f"/{command.name}", f"/{command.name} {words}\r")


def _drawn(tty, home, typed):
    """When the last bytes came, before both the screen and the engine were at rest."""
    while (last := tty.settle(_QUIET_SECONDS, since=typed)) and home.is_answering():
        typed = time.perf_counter()
    return last


def _come_back(tty):
    for _ in range(4):
        tty.type(ESC)
        tty.settle(_QUIET_SECONDS)
        if not tty.on_alternate_screen:
            break
    assert not tty.on_alternate_screen and tty.process.poll() is None, "the chat did not come back"
    tty.type(ctrl("u"))
