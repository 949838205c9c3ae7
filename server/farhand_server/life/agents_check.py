"""What `doctor` says of claude and codex. Neither is needed, so neither is a fault."""

from collections.abc import Iterable

from farhand_proto.agents_pb2 import AgentState
from farhand_proto.upkeep_pb2 import Finding
from farhand_proto.wire import as_text


def findings(states: Iterable[AgentState]) -> list[Finding]:
    return list(map(_finding, states))


def _finding(state: AgentState) -> Finding:
    found = Finding(area=state.name, level=Finding.LEVEL_OK)
    if not state.path:
        found.text = "It is not installed. Farhand can use it as an agent, but does not need it."
    elif state.problem:
        cause, _, found.fix = state.problem.partition(". ")
        found.level, found.text = Finding.LEVEL_WARNING, f"{cause}."
    else:
        how = "a subscription" if state.subscribed else "a key or a provider of its own"
        used = "".join(f" {w.percent:.0f}% of its {w.name} window is used." for w in state.windows)
        found.text = as_text(f"Version {state.version} at {state.path} uses {how}.{used}")
        if state.paused:
            found.level = Finding.LEVEL_WARNING
            found.fix = 'It is paused until the reset. "farhand usage --continue" goes on now.'
    return found
