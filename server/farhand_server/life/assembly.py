"""Builds the parts that look after the engine itself."""

from dataclasses import dataclass

from farhand_server.conversations.assembly import Conversations
from farhand_server.life.checks import Checks
from farhand_server.life.lifetime import Lifetime
from farhand_server.life.log import LogFile
from farhand_server.life.upgrades import Upgrades
from farhand_server.life.user_service import UserService


@dataclass(frozen=True)
class Life:
    lifetime: Lifetime
    upgrades: Upgrades
    user_service: UserService
    checks: Checks
    log_file: LogFile


def build_life(conversations: Conversations, log_file: LogFile) -> Life:
    supplies, roster = conversations.supplies, conversations.roster
    lifetime = Lifetime(supplies.home, roster.close)
    upgrades = Upgrades(supplies.home, lifetime, roster)
    roster.when_idle = upgrades.look
    store, environments = conversations.records.store, conversations.environments
    checks = Checks(store, supplies, supplies.catalog, environments, conversations.toolbox)
    return Life(lifetime, upgrades, UserService(supplies.home), checks, log_file)
