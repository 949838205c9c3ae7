"""A machine on which no request can do harm, and calls to it by a method's name."""

import contextlib
import functools
import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

from google.protobuf.message_factory import GetMessageClass

import farhand_proto
from farhand_client.link.local import engine_environment
from farhand_proto.wire import new_id, pack_environment
from harness import forking
from harness.machine import Machine
from harness.model import ScriptedModel
from harness.relay import port_of, relay_process
from harness.site import Site
from harness.waiting import PATIENCE

# These would act on the real machine, or on a forge.
_STOOD_IN_FOR = ("systemctl", "loginctl", "launchctl", "gh", "notify-send", "docker")
_PAIRERS = ("address", "name", "name-and-address")


@functools.cache
def methods():
    """Every rpc of the engine, by a name such as "Tasks/Add"."""
    names = [each.name for each in pkgutil.iter_modules(farhand_proto.__path__)]
    files = [importlib.import_module(f"farhand_proto.{n}") for n in names if n.endswith("_pb2")]
    services = [each for file in files for each in file.DESCRIPTOR.services_by_name.values()]
    return {f"{each.name}/{rpc.name}": rpc for each in services for rpc in each.methods}


class Fenced(Machine):
    def __init__(self, folder, model, site, relay):
        super().__init__(folder)
        self.model, self.site, self.relay = model, site, relay
        (programs := self.user_home / "bin").mkdir()
        for name in _STOOD_IN_FOR:
            (programs / name).write_text("#!/bin/sh\necho []\n")
            (programs / name).chmod(0o755)
        self.environment["PATH"] = path = f"{programs}:{self.environment['PATH']}"
        (self.user_home / ".profile").write_text(f'export PATH="{path}" FARHAND_DISCOVER=0\n')
        (self.user_home / ".gitconfig").write_text("[user]\nname = t\nemail = t@example.invalid\n")
        ports = model.server_address[1], site.port, port_of(relay)
        (self.user_home / "ports").write_text(" ".join(map(str, ports)))

    def start_engine(self):
        if self.home.is_listening():
            return
        popen = self.popen(forking.ENGINE, self.environment)
        script = str(Path(__file__).with_name("fenced_engine.py"))
        self.engine = popen(
            [*[sys.executable, "-P"] * (popen is subprocess.Popen), script],
            env=engine_environment(self.home, self.environment),
            cwd=self.user_home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self._started.append(self.engine)
        with self.engine.stdin:
            self.engine.stdin.write(b"\0".join(pack_environment(self.environment)))
        said = self.engine.stdout.read()
        assert self.home.is_listening(), said.decode()

    @functools.cached_property
    def owner(self):
        return self.link()

    def request(self, name, /, **fields):
        """With a command's id, the project and the environment, where it takes them."""
        kind = methods()[name].input_type
        usual = {
            "command_id": new_id(),
            "place": {"workspace": str(self.cwd)},
            "environment": {"whole": True, "variables": pack_environment(self.environment)},
        }
        taken = {field: value for field, value in usual.items() if field in kind.fields_by_name}
        return GetMessageClass(kind)(**taken | fields)

    def send(self, name, data, link=None):
        """The reply to these bytes, or a stream's first. Raises grpc.RpcError."""
        rpc, channel = methods()[name], (link or self.owner).connected().channel
        path, decode = f"/farhand.v1.{name}", GetMessageClass(rpc.output_type).FromString
        if not rpc.server_streaming:
            return channel.unary_unary(path, None, decode)(data, timeout=PATIENCE)
        replies = channel.unary_stream(path, None, decode)(data, timeout=PATIENCE)
        try:
            return next(replies, None)
        finally:
            replies.cancel()

    def call(self, name, /, **fields):
        return self.send(name, self.request(name, **fields).SerializeToString())


@contextlib.contextmanager
def fenced(folder):
    with (
        ScriptedModel() as model,
        Site() as site,
        relay_process(*(f"--max-pairings-per-{who}=9999" for who in _PAIRERS)) as (_, relay),
        Fenced(folder / "home", model, site, relay) as machine,
    ):
        model.checks_requests = False
        machine.repository()
        machine.connect(model)
        yield machine
        strays = machine.user_home / "strays"
        assert not strays.exists(), strays.read_text()
