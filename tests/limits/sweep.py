"""Sends every rpc its bad requests, and says which were not properly answered."""

import contextlib
import random
import re
import sqlite3
import time
from functools import partial

import grpc
from grpc import StatusCode

from farhand_proto.wire import ANSWERED, new_id, pack_environment
from harness.linking import as_peer
from harness.waiting import until
from limits.fenced import fenced, methods
from limits.subjects import Subjects, play
from limits.valid import REFUSED_EVEN_SO, VALID
from limits.variants import HUGE, variants, varied

_PROPER = {
    StatusCode.INVALID_ARGUMENT,
    StatusCode.NOT_FOUND,
    StatusCode.FAILED_PRECONDITION,
    StatusCode.PERMISSION_DENIED,
}
# A tag cut short, one of no wire type, and a field cut short.
_NO_MESSAGES = (b"\xff", b"\x0f", b"\x0a\x05ab")
# The same code reads these for every rpc, so each rpc gets a few of their variants.
_COMMON, _OF_THE_COMMON = re.compile(r"[ .](command_id|environment|place)[.:]"), 16
# It stores a link so as to dial the relay for it, and takes it out again if that fails.
_UNDOING = {"Links/Invite"}
# Each stands for a kind of fault that only a few variants can show.
_ALWAYS = {
    "Automations/Send, valid but command_id: controls",
    "Drafting/Improve, valid but workspace: NUL",
    "Providers/Connect, valid but base_url: huge",
    "Settings/Set, valid but value: 5,000 digits",
    "Tasks/Add, valid but reasoning: huge",
    "Teams/Adjust, valid but adjustments.source: 99",
}


def run(folder, seed, most=None, only=""):
    """`most` is how many variants of each request are drawn. Returns how many were sent."""
    with fenced(folder) as machine, contextlib.closing(sqlite3.connect(machine.home.store)) as db:
        machine.expects_errors = True  # Each traceback is laid at the door of a request.
        machine.model.otherwise = play
        sweep = Sweep(machine, db)
        for title in sorted({*methods(), *VALID}):
            if title.startswith(tuple(only.split(","))):
                sweep.try_all(title, random.Random(f"{seed} {title}"), most)
        sweep.read_all_back()
    assert not sweep.faults, "\n".join(sweep.faults)
    return sweep.sent


class Sweep:
    def __init__(self, machine, store):
        self.machine, self.store, self.subjects = machine, store, Subjects(machine)
        self.faults, self.sent, self._logged = [], 0, 0

    def try_all(self, title, chance, most):
        name = title.split()[0]
        with self._setting(name) as link:
            refusal = self._try(name, f"{title}, valid", lambda: self._valid(title), link)
            if refusal and name not in REFUSED_EVEN_SO:
                self._fault(f"{title}, valid", f"refused: {refusal}")
            for data in (b"", *_NO_MESSAGES):
                refusal = self._try(name, f"{title}, {data}", lambda data=data: data, link)
                if data and not refusal:
                    self._fault(f"{title}, {data}", "accepted")
            for case, how in self._drawn(title, chance, most):
                self._try(name, case, partial(self._varied, title, *how), link)

    def _drawn(self, title, chance, most):
        name, cases = title.split()[0], {}
        for start in ("valid", "empty") if name == title else ("valid",):
            for path, wrong, change in variants(methods()[name].input_type, self.machine.site.url):
                field = ".".join(each.name for each in path)
                cases[f"{title}, {start} but {field}: {wrong}"] = start, path, change
        common = [case for case in cases if _COMMON.search(case)]
        drawn = [case for case in cases if not _COMMON.search(case)]
        drawn += chance.sample(common, min(len(common), _OF_THE_COMMON))
        drawn = chance.sample(drawn, min(len(drawn), most)) if most else drawn
        return [(case, cases[case]) for case in drawn + [c for c in cases if c in _ALWAYS]]

    def read_all_back(self):
        """Nothing that was accepted has spoilt a list, or the next start."""
        self.subjects.wait_until_idle()
        self.machine.engine.kill()
        self.machine.engine.wait()
        del self.machine.owner
        for name, rpc in methods().items():
            if name in VALID or "command_id" in rpc.input_type.fields_by_name:
                continue
            if refusal := self._try(name, f"{name}, at last", partial(self._valid, name)):
                self._fault(f"{name}, at last", f"refused: {refusal}")
        assert self.store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]

    @contextlib.contextmanager
    def _setting(self, name):
        """Yields the link to use, and then puts back what later requests depend on."""
        machine, config = self.machine, self.machine.home.root / "config.toml"
        settings = config.read_text()
        if name.startswith("Peer/"):
            with as_peer(machine, self.subjects.link) as peer:
                yield peer
        else:
            yield None
        config.write_text(settings)
        if name.startswith("Providers/"):
            machine.call("Providers/Connect", name="scripted", base_url=machine.model.url)
        if name == "Boards/SetQueue":
            machine.call(name, run=False)
        self.subjects.renew()
        machine.model.forget()

    def _valid(self, title):
        fields = VALID[title](self.subjects) if title in VALID else {}
        return self.machine.request(title.split()[0], **fields)

    def _varied(self, title, start, path, change):
        request = self._valid(title) if start == "valid" else self.machine.request(title)
        if start == "empty":
            request.Clear()
            if hasattr(request, "command_id"):
                request.command_id = new_id()
        varied(request, path, change)
        if "environment" in [field.name for field in path[:-1]]:
            # Without these, the engine would look for model servers at their usual ports.
            own = pack_environment(self.machine.environment)
            varied(
                request,
                (*path[:-1], path[-2].message_type.fields_by_name["variables"]),
                lambda old: [*old, *own],
            )
        return request

    def _try(self, name, case, make, link=None, tries=5):
        """Returns the refusal, if it got one."""
        request = make()
        data = request if isinstance(request, bytes) else request.SerializeToString()
        version, size, refusal = self._pragma("data_version"), self._size(), ""
        self.sent += 1
        try:
            self.machine.send(name, data, link)
        except grpc.RpcError as error:
            refusal = f"{error.code().name} {error.details()[:200]!a}"
            if error.code() not in _PROPER or ANSWERED not in dict(error.trailing_metadata()):
                self._fault(case, refusal)
            elif self._pragma("data_version") != version and name not in _UNDOING:
                self._suspect_a_change(name, case, make, link, tries)
        else:
            if len(data) > HUGE and self._size() - size > HUGE // 2:
                self._fault(case, "accepted and stored")
            self.subjects.renew()
        self._read_log(case)
        return refusal

    def _suspect_a_change(self, name, case, make, link, tries):
        """Earlier work may be what wrote. It is the refused request if that happens each time."""
        if tries == 1:
            self._fault(case, "refused, but it wrote to the store")
            return
        until(self._is_quiet, "the store to rest")
        self._try(name, case, make, link, tries - 1)

    def _is_quiet(self):
        version = self._pragma("data_version")
        self.subjects.wait_until_idle()
        time.sleep(0.05)
        return self._pragma("data_version") == version

    def _pragma(self, name):
        return self.store.execute(f"PRAGMA {name}").fetchone()[0]

    def _size(self):
        used = self._pragma("page_count") - self._pragma("freelist_count")
        return used * self._pragma("page_size")

    def _read_log(self, case):
        with self.machine.home.log.open("rb") as log:
            log.seek(self._logged if self._logged <= log.seek(0, 2) else 0)
            new, self._logged = log.read().decode(errors="replace"), log.tell()
        if "Traceback" in new:
            self._fault(case, f"then the log had:\n{new[-700:]}")

    def _fault(self, case, what):
        self.faults.append(f"{case} -> {what}")
