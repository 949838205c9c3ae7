"""In whose name work runs."""

from dataclasses import dataclass, field

from farhand_proto.environment_pb2 import Environment
from farhand_proto.events_pb2 import TurnStarted
from farhand_proto.roles_pb2 import ROLE_CONTROL
from farhand_proto.wire import pack_environment
from farhand_server.caller import Caller
from farhand_server.conversations.environments import Means


@dataclass(frozen=True)
class Sponsor:
    """It is kept in memory alone, as the environment may hold keys."""

    caller: Caller
    environment: Environment = field(default_factory=Environment, repr=False)


def sponsor_of(started: TurnStarted, means: Means) -> Sponsor:
    """For what an agent asks for in a turn."""
    caller = Caller(started.device, ROLE_CONTROL, started.fingerprint)
    return Sponsor(caller, Environment(variables=pack_environment(means.with_keys)))
