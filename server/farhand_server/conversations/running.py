"""Runs a turn until it ends or waits for a person, and says why it stopped."""

import asyncio
import contextlib
import logging
from dataclasses import dataclass

from farhand_proto import events_pb2 as pb
from farhand_proto.wire import as_text, now
from farhand_server.agents import contract
from farhand_server.agents.agent import Recorder
from farhand_server.agents.history import Turn
from farhand_server.agents.meter import OverBudget, setting_of
from farhand_server.conversations.environments import Means
from farhand_server.conversations.outfit import Outfit
from farhand_server.errors import Refusal, disk_trouble
from farhand_server.providers.model import ModelError
from farhand_server.tools.jobs import Jobs

log = logging.getLogger(__name__)

_HEADLESS_PATIENCE = 3600


@dataclass(frozen=True)
class Runner:
    conversation: str
    recorder: Recorder
    outfit: Outfit
    jobs: Jobs
    # Set when a message comes, or a job changes.
    stirred: asyncio.Event

    async def run(self, turn: Turn, means: Means) -> tuple[pb.Stop.ValueType | None, str]:
        """The stop and its cause. There is no stop if the turn waits for an answer."""
        limit = asyncio.timeout(seconds_left(turn))
        try:
            async with limit:
                stop = await self._work(turn, means)
        except OverBudget as error:
            return pb.STOP_BUDGET, str(error)
        except (ModelError, Refusal) as error:
            return pb.STOP_FAILED, str(error)
        except Exception as error:
            if limit.expired():
                return pb.STOP_DEADLINE, lateness(turn)
            if trouble := disk_trouble(error):
                return pb.STOP_FAILED, trouble
            log.exception("A turn of %s failed", self.conversation)
            return pb.STOP_FAILED, f"The engine failed with {error!r}. Its log has more."
        if stop == pb.STOP_TURN_CAP:
            cause = f"The turn took all {turn.started.max_steps} of its steps."
            setting = setting_of(turn.started.allowance, "steps")
            is_allowance = turn.started.max_steps == turn.started.allowance.steps
            return stop, cause + f" The setting is {setting}." * is_allowance
        return stop, lateness(turn) if stop == pb.STOP_DEADLINE else ""

    async def _work(self, turn: Turn, means: Means) -> pb.Stop.ValueType | None:
        while True:
            await self.recorder.durable()
            stop = await self.outfit.take_turn(turn, means)
            if stop != pb.STOP_DONE:
                return stop
            if not await self._wait_for_news(turn) and await contract.is_kept(turn, self.recorder):
                return stop

    async def _wait_for_news(self, turn: Turn) -> bool:
        """A script takes the turn's end for the work's, so a headless turn outlasts its watches."""
        watched = [str(job) for job in self.jobs.all.values() if job.watch]
        if not (watched and turn.started.headless and not turn.errand):
            return False
        text = f"Waiting for {' and '.join(watched)}, for at most an hour."
        self.recorder.record(pb.Event(notice=pb.Notice(text=as_text(text))))
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_HEADLESS_PATIENCE):
                while self.jobs.watched and not self.recorder.history.unseen:
                    self.stirred.clear()
                    await self.stirred.wait()
        return bool(self.recorder.history.unseen)


def seconds_left(turn: Turn) -> float | None:
    return (end - now()) / 1000 if (end := _deadline(turn)) else None


def _deadline(turn: Turn) -> float:
    minutes = turn.started.allowance.minutes
    ends = turn.started.deadline, minutes and turn.time + minutes * 60_000
    return min(filter(None, ends), default=0)


def lateness(turn: Turn) -> str:
    is_allowance = _deadline(turn) != turn.started.deadline
    setting = setting_of(turn.started.allowance, "minutes")
    return "The turn reached its time limit." + f" The setting is {setting}." * is_allowance
