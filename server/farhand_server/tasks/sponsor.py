"""In whose name work runs."""

from dataclasses import dataclass, field

from farhand_proto.environment_pb2 import Environment
from farhand_server.caller import Caller


@dataclass(frozen=True)
class Sponsor:
    """It is kept in memory alone, as the environment may hold keys."""

    caller: Caller
    environment: Environment = field(default_factory=Environment, repr=False)
