"""A devbox, and a person who reaches it by one of the three roads."""

import contextlib
from dataclasses import dataclass

from harness.machine import Machine
from harness.proxy import Proxy
from harness.relay import port_of, relay_process
from harness.sshd import running_sshd

ROADS = ["local", "ssh", "relay"]
REMOTE = ["ssh", "relay"]


@dataclass
class Road:
    """`run`, `start` and `json` are the person's commands, pointed at the devbox's repository."""

    name: str
    devbox: Machine
    # The same machine as the devbox on the local road.
    laptop: Machine
    # What points a command at the devbox.
    words: list
    # Between the laptop and sshd or the relay.
    proxy: Proxy | None = None
    # The devbox's name at the relay, and the relay's own URL.
    machine_name: str = ""
    relay_url: str = ""

    @property
    def repository(self):
        return self.devbox.cwd

    def run(self, *words, **options):
        return self.laptop.run(*words, *self.words, **options)

    def start(self, *words, **options):
        return self.laptop.start(*words, *self.words, **options)

    def json(self, *words, **options):
        return self.laptop.json(*words, *self.words, **options)


@contextlib.contextmanager
def open_road(name, folder, model, *, files=None, sandbox=False, **proxy_options):
    with Machine(folder / "devbox") as devbox:
        devbox.repository(**files or {})
        devbox.connect(model, sandbox=sandbox)
        with road_to(devbox, name, folder, **proxy_options) as road:
            yield road


@contextlib.contextmanager
def road_to(devbox, name, folder, **proxy_options):
    """The devbox has its repository at ~/app."""
    with contextlib.ExitStack() as stack:
        if name == "local":
            yield Road(name, devbox, devbox, [])
            return
        if name == "ssh":
            sshd = stack.enter_context(running_sshd(folder / "sshd", devbox.environment))
            proxy = stack.enter_context(Proxy(sshd.port, **proxy_options))
            laptop = Machine(folder / "laptop", FARHAND_SSH=sshd.command(proxy.port))
            yield Road(name, devbox, stack.enter_context(laptop), ["--host", "devbox:app"], proxy)
            return
        _, url = stack.enter_context(relay_process())
        proxy = stack.enter_context(Proxy(port_of(url), **proxy_options))
        laptop = stack.enter_context(Machine(folder / "laptop"))
        machine = pair(devbox, laptop, url, through=f"ws://127.0.0.1:{proxy.port}")
        yield Road(name, devbox, laptop, ["--at", f"{machine}:app"], proxy, machine, url)


def pair(devbox, laptop, url, *serve_options, through=None, device="laptop"):
    """Serve and pair. Returns the devbox's name."""
    served = devbox.json("serve", "--relay", url, *serve_options)
    options = ["--code", served["code"], "--relay", through or url, "--device-name", device]
    laptop.run("pair", served["name"], *options)
    return served["name"]
