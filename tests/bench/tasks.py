"""Tasks: many at once beside a chat, a very long board, and a start beside `git worktree add`."""

import itertools
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from bench.contenders import FILES
from bench.figures import medians, single_table
from bench.snapshots import LARGE, repository
from farhand_client.tasks.reading import detail_of
from farhand_client.tasks.waiting import wait
from farhand_proto import tasks_pb2 as pb
from farhand_proto.conversations_pb2 import Place
from farhand_proto.events_pb2 import STOP_DONE
from farhand_proto.wire import new_id
from farhand_proto.work_pb2 import Brief, Task
from harness.machine import Machine
from harness.model import ScriptedModel, call
from harness.talk import Talk
from harness.waiting import until

AT_ONCE = 32
BOARD = 10_000
# How long the workers' model takes over a reply. Real ones take longer.
THINKING_SECONDS = 1.0
_PAGE = 50


def report(options, folder, model):
    with Machine(folder / "machine") as machine, ScriptedModel() as workers:
        workers.checks_requests = False
        machine.repository(**FILES)
        machine.connect(model)
        machine.run("connect", "workers", "--base-url", workers.url)
        bench = _Bench(machine, model, workers, options.runs)
        rows = [*bench.beside_a_chat(), *bench.starts(50), *bench.starts(LARGE), *bench.board()]
    return single_table(rows)


class _Bench:
    def __init__(self, machine, model, workers, runs):
        self._machine, self._model, self._workers, self._runs = machine, model, workers, runs
        self._link = machine.link()

    def beside_a_chat(self):
        files = itertools.cycle(FILES)

        def work(_):
            time.sleep(THINKING_SECONDS)
            return call("read", path=next(files))

        self._workers.otherwise = work
        self._machine.run("config", "set", "tasks.at_once", AT_ONCE)
        self._step()
        idle = medians(self._runs, {"": self._step})[""]
        keys = [self._add(self._machine.cwd, pb.AddTaskRequest.WHEN_NOW) for _ in range(AT_ONCE)]
        until(lambda: len(self._workers.times) > 3 * AT_ONCE, "the workers' first steps")
        # Longer than a worker's step, so that the samples meet each of them.
        busy = medians(10 * self._runs, {"": self._step})[""]
        assert all(detail_of(self._link, key).task.status == Task.STATUS_RUNNING for key in keys)
        for key in keys:
            self._stop(key)
        time.sleep(THINKING_SECONDS)
        return [
            ("A chat's step, with the engine idle", idle, "ms"),
            (f"The same beside {AT_ONCE} tasks that each take a step a second", busy, "ms"),
            (f"A chat's step beside {AT_ONCE} tasks, against idle", busy / idle, "×", "2×"),
        ]

    def starts(self, files):
        top = repository(self._machine.user_home / f"of-{files}", files)

        def by_git():
            command = ["git", "worktree", "add", "-q", "--detach", f"../tree-{new_id(8)}"]
            began = time.monotonic()
            subprocess.run(command, cwd=top, env=self._machine.environment, check=True)
            return 1000 * (time.monotonic() - began)

        def by_task():
            """From the request to start until the model is called."""
            asked = []
            self._workers.otherwise = lambda _: asked.append(time.monotonic()) or "Nothing to do."
            request = pb.StartTaskRequest(command_id=new_id(), key=self._add(top))
            began = time.monotonic()
            self._link.call(lambda api: api.tasks.Start(request))
            wait(self._link, request.key)
            assert asked, detail_of(self._link, request.key).task.activity
            return 1000 * (asked[0] - began)

        took = medians(1 if files == LARGE else self._runs, {"git": by_git, "task": by_task})
        return [
            (f"`git worktree add`, {files:,} files", took["git"], "ms"),
            (f"A task's start to its first model call, {files:,} files", took["task"], "ms"),
            (f"That start against git's, {files:,} files", took["task"] / took["git"], "×", "1.5×"),
        ]

    def board(self):
        top = self._machine.repository("board")
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(self._add, [top] * BOARD))
        request = pb.BoardRequest(place=Place(workspace=str(top)), limit=_PAGE)

        def opening():
            began = time.perf_counter()
            board = self._link.call(lambda api: api.boards.Show(request))
            assert (board.columns[0].count, len(board.columns[0].tasks)) == (BOARD, _PAGE)
            return 1000 * (time.perf_counter() - began)

        took = medians(self._runs, {"": opening})[""]
        return [
            (f"Reading a board of {BOARD:,} tasks, {_PAGE} rows a column", took, "ms", "100 ms")
        ]

    def _step(self):
        self._model.script("chat", *([call("read", path=file)] for file in FILES), ["the-end"])
        assert (
            Talk(self._link, self._machine.cwd).turn("Go", model="scripted/one").stop == STOP_DONE
        )
        requests = self._model.requests
        return 1000 * (requests[-1].at - requests[0].at) / len(FILES)

    def _add(self, top, when=pb.AddTaskRequest.WHEN_BACKLOG):
        request = pb.AddTaskRequest(
            command_id=new_id(),
            place=Place(workspace=str(top)),
            brief=Brief(outcome="Read the files."),
            model="workers/one",
            when=when,
        )
        return self._link.call(lambda api: api.tasks.Add(request)).key

    def _stop(self, key):
        self._link.call(lambda api: api.tasks.Stop(pb.TaskCommand(command_id=new_id(), key=key)))
