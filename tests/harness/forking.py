"""Spares engines and commands their imports, most of their cost, by forking them from a nursery.

What a command starts in its turn (an engine, the far end of ssh) is a new process as ever, and so
is everything in benchmarks, under `pytest --cold`, and on a machine with `cold` set.
"""

import functools
import json
import os
import select
import socket
import subprocess
import sys
from pathlib import Path

ENGINE = (
    *("farhand_server.assembly", "farhand_server.permissions.denied_commands", "yaml"),
    *("farhand_server.devices.door", "farhand_relay.machine", "tomlkit"),
    *("farhand_server.providers.session", "farhand_server.tools.web.download"),
)
COMMAND = (
    *("farhand_client.cli.main", "farhand_client.cli.target", "farhand_client.link.link"),
    *("farhand_client.link.relay", "farhand_client.link.ssh", "farhand_relay.service"),
)
CHAT = (*COMMAND, "prompt_toolkit", "markdown_it", "pygments.lexers")

# Python, or a library, reads these as it loads.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "SSL_", "GRPC_")
_AT_START = {"LANG": "C.UTF-8"}

enabled = False


def can_fork(environment, options=()):
    """Whether a forked process would be as a new one with this environment and Popen's options."""
    read = {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}
    return enabled and read == _AT_START and set(options) <= {"stdin", "stdout", "stderr", "text"}


class Forked(subprocess.Popen):
    """`args` begins with a Python script's path or a module's name. It gets a new session."""

    def __init__(self, imported, args, **options):
        self._nursery = _nursery(imported)
        super().__init__(args, **options)

    def _execute_child(self, args, _program, _before, _close, _passed, cwd, env, *rest):
        pipes = rest[3:9]
        given = (pipes[0], pipes[3], pipes[5])
        streams = [number if each == -1 else each for number, each in enumerate(given)]
        request = {"args": args, "cwd": cwd or os.getcwd(), "env": env}
        # Over this come its process id, and then its exit code.
        self._news, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            message = json.dumps(request, default=os.fspath).encode()
            socket.send_fds(self._nursery, [message], [theirs.fileno(), *streams])
        self._close_pipe_fds(*pipes)
        pid = self._news.recv(32)
        assert pid, "the nursery failed: see the captured stderr"
        self.pid = int(pid)

    def poll(self, patience=0):
        if self.returncode is None:
            waiting = select.poll()
            waiting.register(self._news, select.POLLIN)
            if waiting.poll(patience and max(patience, 0) * 1000):
                with self._news:
                    self.returncode = int(self._news.recv(32))
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode


@functools.cache
def _nursery(imported):
    """The socket to it. It ends when that closes, with this process."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    script = str(Path(__file__).with_name("nursery.py"))
    with theirs:
        theirs.set_inheritable(True)
        os.posix_spawn(
            sys.executable,
            [sys.executable, "-P", script, str(theirs.fileno()), *imported],
            _AT_START | {"GRPC_ENABLE_FORK_SUPPORT": "0", "GRPC_VERBOSITY": "NONE"},
            file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)],
            setsid=True,
        )
    return ours
