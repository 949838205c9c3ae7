"""Probes for the limits on time. Only `make chaos` runs them.

Nobody waits out an hour, so `scaled` runs the real engine with that one constant set to SECONDS.
"""

import contextlib
import json
import os
import re
import shlex
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil
from PIL import Image

from farhand_proto.wire import new_id
from harness.model import call
from harness.site import Page, redirect
from harness.waiting import until
from limits import probes as p
from limits.bulk import own_engine

SECONDS = 4
# The work's own cost comes on top of a wait, so the lower side needs more room.
_UNDER, _OVER = 0.75, 1.05


def scaled(s, where, trial, refusal, past):
    """`trial` makes work that lasts so many seconds, and returns what was said of it.

    That is to hold "Arrived", or else `refusal` with the limit in its braces.
    """
    with own_engine(s, {where: SECONDS}) as own:
        said = trial(own, SECONDS * (_OVER if past else _UNDER))
    if refusal.format(SECONDS) in said:
        return p.CUT
    return "Arrived" not in said and said


def _script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def command(s, seconds):
    return p.tool(s, call("bash", command=f"sleep {seconds}; echo Arrived", timeout=10**6))


def search(s, seconds):
    """The search program is slow to start."""
    name = "rg" if shutil.which("rg", path=s.machine.environment["PATH"]) else "git"
    real = shlex.quote(shutil.which(name, path=s.machine.environment["PATH"]))
    slow = f'case "$*" in *Arr*) sleep {seconds};; esac\nexec {real} "$@"'
    _script(s.machine.user_home / "bin" / name, slow)
    return p.tool(s, call("grep", pattern="Arr", path=s.file("a.txt", "Arrived\n")))


def commit(s, seconds):
    _script(s.machine.cwd / ".git/hooks/pre-commit", f"sleep {seconds}; echo Arrived")
    return p.tool(s, call("write", path="a.txt", content="a\n"), call("commit", message="Add a"))


def download(s, seconds):
    """Neither request takes that long by itself."""

    def slow(page):
        return lambda _: time.sleep(seconds / 2) or page

    s.machine.site.pages |= {"/1": slow(redirect("/0")), "/0": slow(Page("Arrived"))}
    return p.fetch(s, "/1")


def backlog(s, seconds):
    trigger = {"backlog": {"command": f"sleep {seconds}; echo Arrived"}}
    made = s.call("Automations/Add", **p.automation(s, trigger=trigger, yolo=True))
    try:
        s.call("Automations/Test", **s.as_reviewed(made.id))
    except grpc.RpcError as error:
        return error.details()
    return until(lambda: s.machine.model.bodies, "the run")[0].decode()


def _held(s, made, find, seconds):
    """The process that `find` picks, given the engine's, is suspended in the midst of the call."""
    engine, process = psutil.Process(s.machine.engine.pid), None
    with ThreadPoolExecutor(1) as pool:
        said = pool.submit(p.tool, s, made)
        while not process:
            assert not said.done(), f"it ended before it could be held: {said.result()}"
            time.sleep(0.002)
            with contextlib.suppress(psutil.NoSuchProcess):
                process = find(engine)
        process.suspend()
        time.sleep(seconds)
        with contextlib.suppress(psutil.NoSuchProcess):
            process.resume()
        return said.result()


def far_line(s, seconds):
    """The line before it is mostly a hole."""
    with (path := s.machine.user_home / "far.txt").open("wb") as file:
        file.write(b"x" * 100_000)
        file.seek(256 << 20, os.SEEK_CUR)
        file.write(b"\nArrived\n")

    def scanning(engine):
        return any(f.path == str(path) and f.position for f in engine.open_files()) and engine

    return _held(s, call("read", path=str(path), offset=2), scanning, seconds)


def parsing(s, seconds):
    Image.new("RGB", (8, 8)).save(path := s.machine.user_home / "Arrived.png")

    def reader(engine):
        children = engine.children(recursive=True)
        return next((c for c in children if "farhand_server.tools.readers" in c.cmdline()), None)

    said = _held(s, call("view_image", path=str(path)), reader, seconds)
    return said if "follows" in said else said.replace("Arrived", "")


def schema(s, figure, past):
    """Not scaled. It counts processor time, so the work is sized by timing a part of it here."""
    pattern, word = "^(a+)+$", "a" * 18 + "!"
    program = f"{p.PROGRAM}[input.properties.words.items.not]\npattern = '{pattern}'\n"
    program += '[input]\ntype = "object"\n'
    began = time.thread_time()
    for _ in range(50):
        re.search(pattern, word)
    each = (time.thread_time() - began) / 50
    words = [word] * int(figure * (1.4 if past else 0.6) / each)
    send = {"conversation": new_id(12), "place": {"workspace": s.project}}
    typed = json.dumps({"words": words})
    s.call("Programs/Run", program=s.file("slow.toml", program), input=typed, send=send)
