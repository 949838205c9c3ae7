"""How Farhand on each road, and each peer, is pointed at the benchmark's model and run."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil

from harness.machine import FARHAND, Machine
from harness.model import call
from harness.roads import open_road
from harness.waiting import until

FILES = {f"f{number}.py": f"value = 'the-mark-of-{number}'\n" * 5 for number in range(50)}
_KEY = "sk-dummy-key-for-a-scripted-model"


class Contender:
    """`machine` is where its commands are typed. What it lacks, it gives as None."""

    api = "chat"
    sandboxed = None
    most_samples = None

    def far_processes(self):
        return []

    def near_processes(self):
        return _working_in(self.machine)


class Farhand(Contender):
    def __init__(self, road):
        self.road, self.name, self.machine = road, road.name, road.laptop
        self.chat = [FARHAND, *road.words, "--new"]
        self.sandboxed = [FARHAND, "exec", "Go", *road.words]
        self.headless = [*self.sandboxed, "--yolo"]
        self.streaming = [*self.headless, "--stream-json"]

    @classmethod
    @contextlib.contextmanager
    def on(cls, road, folder, model, **options):
        options |= {"files": FILES, "sandbox": True, "quick_acks": False}
        with open_road(road, folder / road, model, **options) as opened:
            opened.devbox.run("engine", "restart")  # Only a first start holds the migrations.
            until(lambda: opened.run("inbox", code=None).returncode == 0, "the engine's return")
            yield cls(opened)

    @property
    def engine(self):
        [engine] = self.road.devbox.engines()
        return engine

    def far_processes(self):
        """The engine, its children and, over ssh, the bridge."""
        return [self.engine, *self.engine.children(True), *_working_in(self.road.devbox)]

    def read(self, file):
        return call("read", path=file)

    def shell(self, command):
        return call("bash", command=command)


class Peer(Contender):
    """It gets a throwaway home, a dummy key and nothing of this process's environment."""

    def __init__(self, packages, folder, model):
        self.program = str(packages / "node_modules/.bin" / self.name)
        node = Path(shutil.which("node") or "/usr/bin/node").parent
        self.machine = Machine(folder / self.name, PATH=f"{node}:{os.defpath}", SHELL="/bin/bash")
        self.machine.repository(**FILES)
        self.chat = [self.program]
        self.set_up(model)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """End any server that its runs left behind."""
        for process in self.near_processes():
            with contextlib.suppress(psutil.Error):
                process.kill()

    def write(self, path, content):
        file = self.machine.user_home / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))


class Claude(Peer):
    name, api, package = "claude", "messages", "@anthropic-ai/claude-code"

    def set_up(self, model):
        off = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER"]
        self.machine.environment |= dict.fromkeys([*off, "DISABLE_TELEMETRY"], "1")
        self.machine.environment |= {"ANTHROPIC_BASE_URL": model.origin, "ANTHROPIC_API_KEY": _KEY}
        settled = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [_KEY[-20:]]},
            "projects": {str(self.machine.cwd): {"hasTrustDialogAccepted": True}},
        }
        self.write(".claude.json", settled)
        self.headless = [self.program, "-p", "Go", "--permission-mode", "dontAsk"]
        self.headless += ["--allowedTools", "Bash"]
        self.streaming = [*self.headless, "--output-format", "stream-json", "--verbose"]
        self.streaming += ["--include-partial-messages"]

    def read(self, file):
        return call("Read", file_path=str(self.machine.cwd / file))

    def shell(self, command):
        return call("Bash", command=command)


class Codex(Peer):
    name, api, package = "codex", "responses", "@openai/codex"
    read = None

    def set_up(self, model):
        self.machine.environment["BENCH_KEY"] = _KEY
        self.write(
            ".codex/config.toml",
            f"""
            model = "one"
            model_provider = "bench"
            check_for_update_on_startup = false
            analytics.enabled = false
            features.plugins = false
            projects."{self.machine.cwd}".trust_level = "trusted"
            [model_providers.bench]
            name = "bench"
            base_url = "{model.url}"
            env_key = "BENCH_KEY"
            wire_api = "responses"
            """,
        )
        self.sandboxed = [self.program, "exec", "-s", "workspace-write", "Go"]
        self.headless = [self.program, "exec", "-s", "danger-full-access", "Go"]
        self.streaming = [*self.headless, "--json"]

    def shell(self, command):
        return call("exec_command", cmd=command)


class Opencode(Peer):
    name, package = "opencode", "opencode-ai"
    # It is the slowest by far in every row, and each sample takes seconds.
    most_samples = 1

    def set_up(self, model):
        for part in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"):
            self.machine.environment[f"OPENCODE_DISABLE_{part}"] = "1"
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": model.url, "apiKey": _KEY},
            "models": {"one": {}},
        }
        config = {"model": "bench/one", "provider": {"bench": provider}}
        self.write(".config/opencode/opencode.json", config)
        self.headless = self.streaming = [self.program, "run", "Go"]

    def read(self, file):
        return call("read", filePath=str(self.machine.cwd / file))

    def shell(self, command):
        return call("bash", command=command, description="Show a file")


class Pi(Peer):
    name, package = "pi", "@mariozechner/pi-coding-agent"
    read, shell = Farhand.read, Farhand.shell

    def set_up(self, model):
        self.machine.environment["PI_OFFLINE"] = "1"
        provider = {"baseUrl": model.url, "api": "openai-completions", "apiKey": _KEY}
        provider["models"] = [{"id": "one"}]
        self.write(".pi/agent/models.json", {"providers": {"bench": provider}})
        self.chat = [self.program, "--provider", "bench", "--model", "one"]
        self.headless = self.streaming = [*self.chat, "-p", "Go"]


PEERS = (Claude, Codex, Opencode, Pi)


def install_peers(packages):
    """The newest of each that the folder lacks."""
    if lacking := [peer.package for peer in PEERS if not _manifest(packages, peer).exists()]:
        command = ["npm", "install", "--no-audit", "--no-fund", "--prefix", packages, *lacking]
        if subprocess.run(command, stdout=sys.stderr).returncode:
            sys.exit(f"npm could not install the peers in {packages}. --no-peers goes without.")


def versions_in(packages):
    return ", ".join(
        f"{peer.name} {json.loads(_manifest(packages, peer).read_text())['version']}"
        for peer in PEERS
    )


def _manifest(packages, peer):
    return packages / "node_modules" / peer.package / "package.json"


def _working_in(machine):
    """By their directory, since a server that has detached is nobody's child."""
    return [
        process
        for process in psutil.process_iter(["cwd"])
        if Path(process.info["cwd"] or "/").is_relative_to(machine.user_home)
    ]
