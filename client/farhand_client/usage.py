"""The state of claude and codex, in words."""

from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_client.words import clock
from farhand_proto.agents_pb2 import (
    AgentState,
    ContinueReply,
    ContinueRequest,
    ShowAgentsReply,
    ShowAgentsRequest,
)
from farhand_proto.wire import new_id


def states(link: Link) -> list[AgentState]:
    def rpc(api: Api) -> ShowAgentsReply:
        return api.agents.Show(ShowAgentsRequest(environment=api.environment))

    return list(link.call(rpc).agents)


def go_on(link: Link) -> list[str]:
    """End the pauses. Returns the programs that were paused."""
    request = ContinueRequest(command_id=new_id())
    reply: ContinueReply = link.call(lambda api: api.agents.Continue(request))
    return list(reply.agents)


def gone_on(agents: list[str]) -> str:
    if not agents:
        return "Nothing is paused for its usage."
    return f"Going on with {' and '.join(agents)}, with no more pauses until the reset."


def rows(agents: list[AgentState]) -> list[tuple[str, str]]:
    """A name and words for each line."""
    found = []
    for agent in agents:
        lines = [
            f"{each.percent:.0f}% of {each.name} used, resets {clock(each.resets)}"
            for each in agent.windows
        ]
        silent = "has reported no usage yet" if agent.subscribed else "uses no subscription"
        lines += ["paused until the reset, or until you continue"] * agent.paused
        found += [(agent.name, line) for line in lines or [agent.problem or silent]]
    return found
