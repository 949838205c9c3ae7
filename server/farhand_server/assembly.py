"""Builds the engine from its layers, runs it, and takes it apart in order."""

import asyncio
import logging
import signal
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import quote

from farhand_proto.home import Home
from farhand_proto.version import VERSION
from farhand_server.api import assembly as services
from farhand_server.api.notifications import NotificationsServicer
from farhand_server.api.server import Api
from farhand_server.automations.assembly import Automations
from farhand_server.conversations.assembly import build_conversations
from farhand_server.devices.activity import Activity
from farhand_server.devices.assembly import build_devices
from farhand_server.life.assembly import build_life
from farhand_server.life.log import LogFile
from farhand_server.links.waking import Waking
from farhand_server.notifications.assembly import build_notifications
from farhand_server.reviews.assembly import build_reviews
from farhand_server.store.receipts import Receipts
from farhand_server.store.store import Store
from farhand_server.tasks.assembly import build_tasks
from farhand_server.teams.assembly import build_teams

log = logging.getLogger(__name__)

# Time for the last replies and events to reach their clients.
_GRACE_SECONDS = 0.3


async def run_engine(
    home: Home, handed: Mapping[str, str], log_file: LogFile, ready: Callable[[], None]
) -> tuple[str, Mapping[str, str]]:
    """Returns the Python to start again in, if any, and the variables to pass on to it."""
    if (lender := handed.get("FARHAND_LENDER")) and Path(lender).is_dir():
        home.lender = Home(Path(lender))
    engine = _Engine(home, handed, log_file)
    await engine.recover()
    await engine.listen()
    log.info("Farhand %s is listening", VERSION)
    ready()
    await engine.life.lifetime.over.wait()
    await engine.close()
    log.info("Stopped")
    return engine.life.lifetime.successor, engine.conversations.environments.lent


class _Engine:
    """The layers, each from its own assembly.py. No part is handed this."""

    def __init__(self, home: Home, handed: Mapping[str, str], log_file: LogFile) -> None:
        self.home, self.store = home, Store(home.store)
        parts = build_conversations(home, self.store, handed, self._devices_start)
        self.conversations = parts
        records, supplies = parts.records, parts.supplies
        answers, shutout = parts.answers, parts.shutout

        self.life = life = build_life(parts, log_file)
        activity = Activity(self.store, records.journals.engine)
        self.api = api = Api(Receipts(self.store), activity, life.upgrades.met)
        self.devices = devices = build_devices(supplies, shutout, activity, api.server)
        kept, targets, self.courier = build_notifications(
            records, supplies.rows, parts.environments
        )
        shutout.also += [targets.shut_out, supplies.accounts.shut_out]

        self.tasks = tasks = build_tasks(parts.projects, answers, shutout)
        intake, identify = tasks.intake, devices.registry.caller
        self.automations = automations = Automations(intake, supplies, answers, shutout, identify)
        teams = build_teams(intake, supplies, answers, supplies.catalog)
        teams.cards.takers["automate"] = automations.making.from_card
        reviews = build_reviews(tasks, supplies, records.journals, supplies.catalog)
        self.links = Waking(
            intake, supplies, answers, shutout, devices.serving, activity, api.server
        )

        for checked in (targets, supplies.accounts, automations.showing, self.links):
            life.checks.also.append(checked.findings)
        for servicer in (
            *services.for_conversations(parts),
            *services.for_tasks(tasks, teams, reviews, automations, self.links),
            *services.for_the_machine(parts, life, devices, api.abilities),
            NotificationsServicer(kept, targets, self.courier),
        ):
            api.add(servicer)

    async def recover(self) -> None:
        """Take up what the last engine left."""
        await self.conversations.supplies.accounts.start()
        await self.links.start()
        await self._recover_work()
        self.store.when_mended = self._recover_work
        await self.tasks.queue.recover()
        await self.automations.start()
        # An upgrade may have moved the engine to another Python.
        if self.life.user_service.path.exists():
            self.life.user_service.write()

    async def listen(self) -> None:
        self.home.stopped.unlink(missing_ok=True)
        self._server = self.api.server()
        self._server.add_insecure_port(f"unix:{quote(str(self.home.socket))}")
        await self._server.start()
        self.home.socket.chmod(0o600)
        for ending in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(ending, self.life.lifetime.stop)
        environment = self.conversations.environments.for_the_engine
        self._resuming = asyncio.create_task(self.devices.serving.resume(environment))
        self.links.resume()
        self._watching = asyncio.create_task(self.life.upgrades.watch())

    async def close(self) -> None:
        supplies, listeners = self.conversations.supplies, self.devices.listeners
        self.store.when_mended = None
        self._watching.cancel()
        self._resuming.cancel()
        await self.automations.close()
        await self.tasks.runs.close()
        await self.conversations.roster.stop_running()
        await asyncio.gather(
            self._server.stop(_GRACE_SECONDS), listeners.stop(grace=_GRACE_SECONDS)
        )
        await self.links.close()
        await self.devices.serving.close()
        await supplies.servers.close()
        await supplies.snapshots.close()
        await self.courier.close()
        await supplies.http.close()
        await self.store.close()

    async def _recover_work(self) -> None:
        await self.conversations.roster.recover()
        await self.tasks.runs.recover()

    def _devices_start(self) -> str:
        """Conversations ask this, and are built before devices."""
        return self.devices.serving.devices_start()
