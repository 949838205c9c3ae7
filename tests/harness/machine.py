"""A machine for a test: a throwaway user's home, with the installed command and its own engine."""

import contextlib
import functools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from farhand_client.link.link import Link
from farhand_client.link.local import LocalRoad, engine_environment
from farhand_client.link.road import Endpoint
from farhand_proto.home import Home
from farhand_proto.wire import pack_environment
from harness import forking
from harness.litter import remove_left_by, remove_sockets
from harness.waiting import PATIENCE, until

BIN = Path(sys.executable).parent
FARHAND = str(BIN / "farhand")


class Machine:
    def __init__(self, folder, **environment):
        self.user_home = Path(folder).resolve()
        self.user_home.mkdir(parents=True, exist_ok=True)
        self.environment = {
            "HOME": str(self.user_home),
            "FARHAND_HOME": str(self.user_home / ".farhand"),
            "PATH": f"{BIN}:/usr/local/bin:/usr/bin:/bin",
            "SHELL": "/bin/sh",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            # No test may ask the usual ports of model servers, which are not its own.
            "FARHAND_DISCOVER": "0",
            # Nor may one find a claude or a codex that it did not bring.
            "FARHAND_AGENTS": "/nonexistent",
            **environment,
        }
        self.home = Home(Path(self.environment["FARHAND_HOME"]))
        self.cwd = self.user_home
        self._started = []
        self._links = []
        self._forked_engines = []
        (self.user_home / ".profile").write_text(f'export PATH="{BIN}:$PATH"\n')

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for link in self._links:
            link.close()
        for process in self._started:
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                pipe.close()
        self.kill_engine()
        remove_sockets(self.home)
        log = self.home.log.read_text() if self.home.log.is_file() else ""
        assert self.expects_errors or "Traceback" not in log, log

    # Otherwise any traceback in the engine's log fails the test.
    expects_errors = False
    # Its engine and its commands are all new processes, none forked.
    cold = False

    def start(self, *words, env=None, cwd=None, **options):
        """The command, running. It is killed at the end of the test."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        env = self.environment | (env or {})
        process = self.popen(forking.COMMAND, env, options)(
            [FARHAND, *map(str, words)],
            env=env,
            cwd=cwd or self.cwd,
            start_new_session=True,
            **{**pipes, "text": True, **options},
        )
        self._started.append(process)
        return process

    def popen(self, imported, env, options=()):
        if self.cold or not forking.can_fork(env, options):
            return subprocess.Popen
        return functools.partial(forking.Forked, imported)

    def start_engine(self):
        """As "farhand engine start" does, for a test that is not about starting."""
        if self.home.is_listening():
            return
        if self.cold or not forking.can_fork(self.environment):
            self.run("engine", "start")
            return
        engine = forking.Forked(
            forking.ENGINE,
            ["farhand_server"],
            env=engine_environment(self.home, self.environment),
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self._started.append(engine)
        self._forked_engines.append(psutil.Process(engine.pid))
        with engine.stdin:
            engine.stdin.write(b"\0".join(pack_environment(self.environment)))
        said = engine.stdout.read()
        assert self.home.is_listening(), said.decode()

    def run(self, *words, code=0, stdin=None, **options):
        """The command, finished with this exit code (None: any)."""
        if stdin is not None:
            options |= {"stdin": subprocess.PIPE, "text": isinstance(stdin, str)}
        process = self.start(*words, **options)
        out, err = process.communicate(stdin, timeout=PATIENCE)
        assert code in (None, process.returncode), f"exit {process.returncode}\n{out}\n{err}"
        assert "Traceback" not in str(err), err
        return subprocess.CompletedProcess(words, process.returncode, out, err)

    def json(self, *words, **options):
        return json.loads(self.run(*words, "--json", **options).stdout)

    def connect(self, model, *, sandbox=False):
        """Make a scripted model the default. Without `sandbox`, commands ask on any system."""
        if not sandbox:
            (self.home.make(self.home.root) / "config.toml").write_text(
                "[sandbox]\nenabled = false\n"
            )
        if not (store := self.home.make(self.home.state) / "store.db").exists():
            store.touch(mode=0o600)
            store.write_bytes(_empty_store())
        self.start_engine()
        self.run("connect", "scripted", "--base-url", model.url, "--model", "one")

    def link(self):
        """A link from the test's own process. Its turns get this machine's login environment."""
        self.start_engine()
        link = Link(_OwnRoad(self), patience=PATIENCE)
        self._links.append(link)
        return link

    def repository(self, name="app", **files):
        """A git repository with a failing test, which becomes the current directory."""
        folder = self.user_home / name
        folder.mkdir(parents=True)
        files = files or {
            "calc.py": "def add(a, b):\n    return a - b\n",
            "check.py": "from calc import add\n\nassert add(2, 3) == 5\nprint('all sums hold')\n",
        }
        for path, text in files.items():
            (folder / path).write_text(text)
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Begin"]):
            self.git(*words, cwd=folder)
        self.cwd = folder
        return folder

    def git(self, *words, cwd=None, **options):
        """What git prints, run as this machine's user."""
        options |= {"cwd": cwd or self.cwd, "env": self.environment}
        return subprocess.check_output(["git", *words], **options).decode()

    def engines(self):
        """The engine processes of this home, found by what they were started with."""
        found = [engine for engine in self._forked_engines if is_alive(engine)]
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                ours = process not in found and "farhand_server" in process.cmdline()
                if ours and process.environ().get("FARHAND_HOME") == str(self.home.root):
                    found.append(process)
        return found

    def kill_engine(self):
        for engine in (engines := self.engines()):
            with contextlib.suppress(psutil.NoSuchProcess):
                engine.kill()
            until(lambda engine=engine: not is_alive(engine), "the engine's end")
        ended = [process for process in self._started if process.poll() is not None]
        remove_left_by(*ended, *engines)


@functools.cache
def _empty_store():
    """Migrated once, to spare most engines a fifth of their start. Those with no model do it."""
    from farhand_server.store.database import open_database

    with tempfile.TemporaryDirectory() as folder:
        open_database(path := Path(folder, "store.db")).dispose()
        return path.read_bytes()


def is_alive(process):
    try:
        process = process if isinstance(process, psutil.Process) else psutil.Process(process)
        # A killed process is a zombie before its other threads have let go of its sockets.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.NoSuchProcess:
        return False


class _OwnRoad:
    """The local socket as a far client would see it: it starts no engine and hands nothing over."""

    key = LocalRoad.key
    machine = "this machine"

    def __init__(self, machine):
        self._socket = os.fspath(machine.home.socket)

    def dial(self, *, first):
        return Endpoint(self._socket, close=lambda: None)
