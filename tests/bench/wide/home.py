"""A new or a heavy home with a watched engine, and the timings that are taken on it."""

import contextlib
import math
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from bench import heavy
from bench.contenders import FILES
from farhand_client.link.local import engine_environment
from farhand_proto.wire import pack_environment
from harness.files import lay
from harness.machine import Machine
from harness.model import ScriptedModel
from harness.site import Page, Site

_OWN_FILES = {
    ".farhand/programs/greet.toml": 'description = "Greet."\nprompt = "Greet"\noutput = {}\n',
    ".farhand/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidy up.\n---\nTidy up.\n",
    ".gitconfig": "[user]\nname = test\nemail = test@example.invalid\n",
    "servers.json": '{"mcpServers": {}}',
}


@dataclass
class Timing:
    """In milliseconds."""

    kind: str
    name: str
    home: str
    road: str
    # What the person waits. NaN if it failed.
    whole: float = 0
    # The slowest call to the engine, or a tool's own time.
    engine: float = 0
    # The longest that the engine's event loop went without a turn.
    stall: float = 0


class Home:
    """Its project is ~/app. Worktrees are made in ~/small: the group `tasks` times large ones."""

    def __init__(self, name, machine, model, site):
        self.name, self.machine, self.model, self.site = name, machine, model, site
        self.small = machine.user_home / "small"
        self.timings = []
        self._notes = machine.user_home / "watched"

    @classmethod
    @contextlib.contextmanager
    def open(cls, name, folder, cache):
        with Machine(folder / "devbox") as machine, ScriptedModel() as model, Site() as site:
            lay(machine.user_home, _OWN_FILES)
            machine.repository("small", **FILES)
            if name == "heavy":
                heavy.furnish(machine, cache)
            else:
                machine.repository(**FILES)
            model.checks_requests, model.otherwise = False, "Done."
            model.offer(window=100_000_000)
            site.pages["/"] = Page("<h1>A page</h1><p>Some words.</p>", "text/html")
            machine.connect(model, sandbox=True)
            yield cls(name, machine, model, site)

    def cold_start(self):
        """From the launch of a command that finds no engine, until it has its answer."""
        self.machine.run("engine", "stop")
        began = time.perf_counter()
        self.machine.run("inbox")
        return 1000 * (time.perf_counter() - began)

    def watch(self):
        machine = self.machine
        machine.run("engine", "stop")
        script = Path(__file__).with_name("watched_engine.py")
        subprocess.run(
            [sys.executable, "-P", script, "farhand_server", "--detach"],
            input=b"\0".join(pack_environment(machine.environment)),
            stdout=subprocess.PIPE,
            env=engine_environment(machine.home, machine.environment),
            cwd="/",
            check=True,
        )

    def is_answering(self):
        notes = self._notes.read_text()
        return notes.count("begun") > notes.count("ended")

    @contextlib.contextmanager
    def timing(self, kind, name, road):
        """The block may set `whole` and `engine` itself. A failed check spoils only this one."""
        timing, start = Timing(kind, name, self.name, road), self._notes.stat().st_size
        began = time.perf_counter()
        try:
            yield timing
        except (AssertionError, subprocess.TimeoutExpired) as failure:
            print(f"{name}, {self.name}, {road}: {failure}", file=sys.stderr)
            timing.whole = math.nan
        timing.whole = timing.whole or 1000 * (time.perf_counter() - began)
        with self._notes.open() as file:
            file.seek(start)
            notes = [(float(ms), float(used), what) for what, ms, used in map(str.split, file)]
        call = max((note for note in notes if note[2] != "tick"), default=(0, 0, ""))
        ticks = [note for note in notes if note[2] == "tick"] or [(0, 0, "")]
        timing.engine, timing.stall = timing.engine or call[0], max(ticks)[0]
        self.timings.append(timing)
        sys.stderr.write(
            f"  {self.name:5} {road:5} {name:34} whole {timing.whole:5.0f}"
            f"  engine {timing.engine:5.0f} (cpu {call[1]:4.0f})"
            f"  stall {timing.stall:4.0f} (cpu {max(min(t[:2]) for t in ticks):3.0f})  {call[2]}\n"
        )
