"""`make bench`: runs groups of measurements, and prints a Markdown table for each."""

import argparse
import contextlib
import functools
import importlib
import inspect
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

from bench import pages
from bench.contenders import install_peers, versions_in
from bench.figures import FAILED
from bench.model import InstantModel
from harness.roads import ROADS

# Each is a module with `report(options, folder, model) -> Markdown`. One that keeps something in
# the cache also has `prepare(cache)`. One that idles yields once as it begins to, and then its
# tables.
GROUPS = {
    "agent": "The agent",
    "links": "At 100 ms round trip",
    "screen": "The screen",
    "long": "Long conversations",
    "wide": "Everything, on a heavy home",
    "page": "The page in a browser",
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
    groups = {name: importlib.import_module(f"bench.{name}") for name in options.groups or GROUPS}
    if not os.environ.get(_SEALED):
        options.cache.mkdir(parents=True, exist_ok=True)
        if options.peers:
            install_peers(options.peers)
        for group in groups.values():
            getattr(group, "prepare", lambda _: None)(options.cache)
        if options.prepare:
            return 0
        if options.peers:
            return _run_sealed(options)
    print(setting := _setting(options))
    if options.write and not options.groups:
        pages.write("setting", "The machine", setting)
    # So that it ends its engines, as at Ctrl+C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    whole = True
    with contextlib.ExitStack() as stack:
        for name, report in _reports(groups, options, stack):
            tables = _attempt(name, report)
            print(f"\n### {GROUPS[name]}\n\n{tables or FAILED}", flush=True)
            whole = whole and tables and f"| {FAILED} |" not in tables
            if options.write and tables:
                own = f"\n\nFrom a run of its own: {setting}" if options.groups else ""
                pages.write(name, GROUPS[name], tables + own)
    return 0 if whole else 1


def _reports(groups, options, stack):
    """Each group's name, and a call for its tables. One that idles is begun first and ends last."""
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-"))).resolve()
    busy, idle = {}, {}
    for name, group in groups.items():
        (folder := scratch / name).mkdir()
        model = stack.enter_context(InstantModel())
        report = functools.partial(group.report, options, folder, model)
        if inspect.isgeneratorfunction(group.report):
            idle[name] = stack.enter_context(contextlib.closing(report())).__next__
            _attempt(name, idle[name])
        else:
            busy[name] = report
    return (busy | idle).items()


def _attempt(name, step):
    """A group that breaks gives no tables, and the others go on."""
    began = time.monotonic()
    print(f"{name}…", file=sys.stderr)
    try:
        return step()
    except Exception:
        traceback.print_exc()
        return ""
    finally:
        print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)


def _parse():
    def folder(typed):
        return Path(typed).expanduser().resolve()

    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "farhand-bench")
    parser = argparse.ArgumentParser(prog="make bench ARGS=")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    parser.add_argument("--write", action="store_true", help="also put the tables into docs/")
    parser.add_argument("--runs", type=int, default=5, help="samples for each median")
    parser.add_argument("--roads", nargs="+", choices=ROADS, default=ROADS, help="for agent, wide")
    parser.add_argument("--wss", action="store_true", help="for relay: also one that ends TLS")
    parser.add_argument("--no-peers", action="store_true", help="for agent: Farhand alone")
    parser.add_argument("--peers", metavar="FOLDER", type=folder, help="default: in the cache")
    parser.add_argument("--cache", metavar="FOLDER", type=folder, default=str(cache))
    parser.add_argument("--prepare", action="store_true", help="only fill the cache")
    options = parser.parse_args()
    if sys.platform != "linux":
        parser.error("the benchmark needs Linux, for the processor time of other processes")
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()}")
    if options.runs < 1:
        parser.error("--runs is at least 1")
    with_peers = "agent" in (options.groups or GROUPS) and not options.no_peers
    options.peers = (options.peers or options.cache / "peers") if with_peers else None
    if with_peers and not (shutil.which("npm") and shutil.which("bwrap")):
        parser.error("the peers need npm and bubblewrap. Install those, or give --no-peers")
    return options


def _run_sealed(options):
    """Again, with no network but loopback, and a /tmp of its own."""
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        seal = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"]
        seal += ["--bind", scratch, "/tmp", "--setenv", "TMPDIR", "/tmp"]
        for kept in (options.cache, options.peers, pages.DOCS.parent):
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
