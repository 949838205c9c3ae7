import asyncio
import dataclasses
import os
import tracemalloc

import pytest

from farhand_server.tools import jobs as limits
from farhand_server.tools import patterns
from farhand_server.tools.jobs import Jobs


@pytest.fixture
def woken():
    return asyncio.Queue()


@pytest.fixture
async def context(context, woken):
    os.mkfifo(context.workspace / "go")
    jobs = Jobs(woken.put_nowait)
    yield dataclasses.replace(context, jobs=jobs)
    await jobs.stop_all()


async def test_a_job_is_listed_read_in_pieces_and_stopped(call, context, woken):
    counts = []
    context.jobs.on_change = lambda: counts.append(context.jobs.running)
    command = "echo one; read <go; echo two; sleep 100"
    assert (await call("bash", command=command, background=True)).summary == "job 1"
    await call("watch", id=1, pattern="one")
    await woken.get()
    assert (await call("jobs")).text == f"Job 1 ({command}): running, 4 bytes unread"
    assert (await call("jobs", action="read", id=1)).text == "one\n[job 1: running]"
    await call("watch", id=1, pattern="one|two")
    await call("bash", command="echo >go")
    assert (await woken.get()).endswith("matches: two")
    await call("watch", id=1)
    assert context.jobs.watched == 1
    assert (await call("jobs", action="stop", id=1)).text == "two\n[job 1: stopped]"
    assert (counts[0], counts[-1], context.jobs.watched, woken.qsize()) == (1, 0, 0, 0)
    assert "no job with the id 7" in (await call("jobs", action="read", id=7)).text


@pytest.mark.parametrize("pattern", ["", "never"])
async def test_the_end_wakes_once_with_the_last_output(call, woken, pattern):
    await call("bash", command="read <go; echo bye; exit 3", background=True)
    await call("watch", id=1, pattern="replaced")
    await call("watch", id=1, pattern=pattern)
    await call("bash", command="echo >go")
    assert (await woken.get()).endswith("has ended: exit 3. The end of its output:\n> bye")
    assert (await call("watch", id=1)).text == "bye\n[job 1: exit 3]"
    assert woken.empty()


async def test_a_pattern_matches_across_writes_and_colours(call, woken):
    command = r"printf 'port \033[1m8\303'; read <go; printf '\251\033[0m up'; sleep 100"
    await call("bash", command=command, background=True)
    await call("watch", id=1, pattern="8")
    await woken.get()
    await call("watch", id=1, pattern=r"^port \dé up")
    await call("bash", command="echo >go")
    assert (await woken.get()).endswith("matches: port 8é up")


async def test_a_bad_or_slow_pattern_is_reported_and_holds_nothing_up(call, woken, monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 1)
    await call("bash", command=f"echo {'a' * 60}!; sleep 100", background=True)
    assert "unterminated subpattern" in (await call("watch", id=1, pattern="(")).text
    await call("watch", id=1, pattern="(a+)+$")
    assert (await call("bash", command="echo alive")).text == "alive\n"
    assert "took too long" in await woken.get()


async def test_a_flood_is_kept_in_bounded_memory_and_its_end_still_matches(call, woken):
    tracemalloc.start()
    await call("bash", command="yes output | head -c 70000000; echo end", background=True)
    await call("watch", id=1, pattern="^end")
    assert (await woken.get()).endswith("matches: end")
    text = (await call("jobs", action="read", id=1)).text
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert text.startswith("[69,980,004 bytes left out]\n") and len(text) < 21_000
    assert peak < 10_000_000


async def test_jobs_are_bounded_in_number(call, context):
    for _ in range(limits.MOST_KEPT + 2):
        await call("bash", command="true", background=True)
        await asyncio.wait([job.task for job in context.jobs.all.values()])
    for _ in range(limits.MOST_RUNNING):
        assert not (await call("bash", command="sleep 100", background=True)).failed
    assert "Stop one first" in (await call("bash", command="true", background=True)).text
    assert len(context.jobs.all) == limits.MOST_KEPT
    await context.jobs.stop_all()
    assert context.jobs.running == 0


async def test_a_job_can_be_given_a_timeout(call, context):
    await call("bash", command="sleep 100", background=True, timeout=0.1)
    await context.jobs.all[1].task
    assert "timed out after 0.1 s" in (await call("jobs")).text
