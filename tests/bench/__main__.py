"""`make bench`: runs groups of measurements, and prints a Markdown table for each."""

import argparse
import importlib
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.contenders import versions_in
from bench.figures import FAILED
from bench.model import InstantModel
from harness.roads import ROADS

# Each is a module with `report(options, folder, model) -> Markdown`.
GROUPS = {
    "agent": "The agent",
    "links": "At 100 ms round trip",
    "screen": "The screen",
    "long": "Long conversations",
    "memory": "Search and recall",
    "snapshots": "Snapshots",
    "tasks": "Tasks",
    "teams": "Teams",
    "relay": "The relay",
    "automations": "Automations",
}
_SEALED = "FARHAND_BENCH_SEALED"


def main():
    options = _parse()
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        if options.peers and not os.environ.get(_SEALED):
            return _run_sealed(options.peers, scratch)
        print(_setting(options))
        whole = True
        for group in options.groups or GROUPS:
            began = time.monotonic()
            print(f"{group}…", file=sys.stderr)
            (folder := Path(scratch, group).resolve()).mkdir()
            with InstantModel() as model:
                tables = importlib.import_module(f"bench.{group}").report(options, folder, model)
            print(f"\n### {GROUPS[group]}\n\n{tables}", flush=True)
            print(f"{group} took {time.monotonic() - began:.0f} s", file=sys.stderr)
            whole = whole and f"| {FAILED} |" not in tables
    return 0 if whole else 1


def _parse():
    parser = argparse.ArgumentParser(prog="make bench ARGS=")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    parser.add_argument("--runs", type=int, default=5, help="samples for each median")
    parser.add_argument("--roads", nargs="+", choices=ROADS, default=ROADS, help="for agent")
    parser.add_argument("--wss", action="store_true", help="for relay: also one that ends TLS")
    parser.add_argument(
        "--peers",
        metavar="FOLDER",
        type=lambda typed: Path(typed).expanduser().resolve(),
        help="where npm has installed the other agents; docs/performance.md has the command",
    )
    options = parser.parse_args()
    if sys.platform != "linux":
        parser.error("the benchmark needs Linux, for the processor time of other processes")
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()}")
    if options.runs < 1:
        parser.error("--runs is at least 1")
    if options.peers and not (options.peers / "node_modules/.bin").is_dir():
        parser.error(f"npm has installed nothing in {options.peers}")
    return options


def _run_sealed(peers, scratch):
    """Again, with no network but loopback, and a /tmp of its own."""
    seal = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"]
    seal += ["--bind", scratch, "/tmp", "--setenv", "TMPDIR", "/tmp"]
    for kept in (peers, Path(__file__).resolve().parents[2]):
        seal += ["--bind", kept, kept]
    command = [*seal, "--setenv", _SEALED, "1", sys.executable, "-m", "bench", *sys.argv[1:]]
    return subprocess.run(command).returncode


def _setting(options):
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    setting = (
        f"{len(os.sched_getaffinity(0))} cores of {named[1] if named else platform.machine()}, "
        f"Python {platform.python_version()}, medians of {options.runs} runs. "
        f"The load average at the start was {os.getloadavg()[0]:.1f}."
    )
    if options.peers:
        setting += f" Peers: {versions_in(options.peers)}."
    return setting


sys.exit(main())
