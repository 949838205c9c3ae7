"""A far machine behind a real sshd, and a client on a pseudo-terminal."""

import contextlib
import os
import pty
import select
import shlex
import shutil
import socket
import socketserver
import subprocess
import sys
import termios
import threading
from pathlib import Path

import psutil
import pytest

from farhand_client.link.ssh import SshRoad
from farhand_proto.home import Home
from harness.litter import remove_left_by, remove_sockets
from harness.programs import need
from harness.sshd import USER, running_sshd

# The search looks in these whatever the far PATH is.
_SYSTEM_PLACES = ("/usr/local/bin", "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin")


class _Echo(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError):
            while data := self.request.recv(65536):
                self.request.sendall(data)


class Far:
    """Its PATH holds only what a test puts there, and its engine echoes."""

    def __init__(self, folder, stack, monkeypatch):
        self.folder = folder
        self.home = folder / "far home"
        self.bin = folder / "bin"
        self.near = folder / "near"
        self.farhand_home = Home(self.home / ".farhand")
        self.said = []
        self._stack = stack
        self._monkeypatch = monkeypatch
        for made in (self.home, self.bin, self.near / ".ssh"):
            made.mkdir(parents=True)
        for tool in ("env", "sed"):
            (self.bin / tool).symlink_to(shutil.which(tool))
        monkeypatch.setenv("HOME", str(self.near))
        for name in ("SSH_AUTH_SOCK", "SSH_ASKPASS", "DISPLAY", "FARHAND_INSTALL"):
            monkeypatch.delenv(name, raising=False)

    def start(self, *, farhand=True, echo=True, **environment):
        self._stack.callback(remove_sockets, self.farhand_home)
        if farhand:
            self.put_farhand(self.bin)
        if echo:
            self.farhand_home.make(self.farhand_home.state)
            self.farhand_home.lock.touch()
            self.serve(socketserver.ThreadingUnixStreamServer(str(self.farhand_home.socket), _Echo))
        far = {"HOME": str(self.home), "PATH": str(self.bin), **environment}
        self.sshd = self._stack.enter_context(running_sshd(self.folder / "sshd", far))
        self.use(self.sshd.command())
        return self

    def serve(self, server):
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self._stack.callback(server.server_close)
        self._stack.callback(server.shutdown)
        return server.server_address

    def use(self, command):
        self._monkeypatch.setenv("FARHAND_SSH", command)

    def options(self, *options):
        """Use the system's ssh, with these over the harness's config."""
        words = shlex.join(word for option in options for word in ("-o", option))
        self.use(f"{self.sshd.command()} {words}")

    def without_ssh(self, port=None, *, trusted=True):
        """Leave the client only asyncssh, and a ~/.ssh that knows `devbox`."""
        port = port or self.sshd.port
        self._monkeypatch.delenv("FARHAND_SSH")
        self._monkeypatch.setenv("PATH", str(self.near))
        dot_ssh = self.near / ".ssh"
        (dot_ssh / "config").write_text(
            f"Host devbox\nHostName 127.0.0.1\nPort {port}\nUser {USER}\n"
        )
        shutil.copy(self.sshd.key, dot_ssh / "id_ed25519")
        if trusted:
            (dot_ssh / "known_hosts").write_text(f"[127.0.0.1]:{port} {self.sshd.host_key}\n")

    def script(self, path, body):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def put_farhand(self, folder, version=None):
        """This checkout's farhand, claiming to be `version` if that is given."""
        claim = f"import farhand_proto.version as v; v.VERSION = {version!r}; " if version else ""
        command = shlex.join([sys.executable, "-c", f"{claim}import farhand_client.__main__"])
        return self.script(folder / "farhand", f'exec {command} "$@"')

    def skip_if_the_system_has(self, pattern):
        if found := [path for place in _SYSTEM_PLACES for path in Path(place).glob(pattern)]:
            pytest.skip(f"the far machine would find {found[0]}")

    def road(self, remote_command="", *, host="devbox", confirm=None):
        return SshRoad(host, remote_command, confirm=confirm, say=self.said.append)

    def echoes(self, endpoint, data=b"PRI * \n\0\xff"):
        """Whether the engine is at the other end. This closes the endpoint."""
        with contextlib.closing(endpoint), socket.socket(socket.AF_UNIX) as link:
            link.connect(endpoint.socket)
            threading.Thread(target=link.sendall, args=(data,), daemon=True).start()
            return link.makefile("rb").read(len(data)) == data


@pytest.fixture
def far(tmp_path, monkeypatch):
    need("ssh")
    with contextlib.ExitStack() as stack:
        yield Far(tmp_path, stack, monkeypatch)


@pytest.fixture(params=["system", "asyncssh"])
def carrier(request):
    return request.param


class Terminal:
    """terminal_client.py, in the foreground of a terminal of its own."""

    def __init__(self):
        self._master, self._slave = pty.openpty()
        self.process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("terminal_client.py")],
            stdin=self._slave,
            stdout=self._slave,
            stderr=self._slave,
            start_new_session=True,
        )
        self._unread = ""

    def type(self, keys):
        os.write(self._master, keys.encode())

    def press_at_prompt(self, key):
        """ssh and Python both miss a signal that comes between a prompt and its read."""
        client = psutil.Process(self.process.pid)
        while any(p.status() != psutil.STATUS_SLEEPING for p in [client, *client.children(True)]):
            os.sched_yield()
        self.type(key)

    def until(self, text):
        """What the screen got before `text`, since the last call."""
        while text not in self._unread:
            assert select.select([self._master], [], [], 30)[0], f"no {text!r} in {self._unread!r}"
            self._unread += os.read(self._master, 4096).decode()
        before, _, self._unread = self._unread.partition(text)
        return before

    def echoes_keys(self):
        return bool(termios.tcgetattr(self._slave)[3] & termios.ECHO)

    def close(self):
        self.process.kill()
        self.process.wait()
        remove_left_by(self.process)
        os.close(self._master)
        os.close(self._slave)


@pytest.fixture
def terminal():
    """Call it to start the client, which dials `devbox` at once."""
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(contextlib.closing(Terminal()))
