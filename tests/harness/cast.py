"""A scripted model that plays every seat of an approach. It knows a seat by its prompt."""

from collections import defaultdict, deque

from farhand_proto.approaches_pb2 import Seat, Stage
from harness.model import call, messages_of


def tools_of(request):
    return {tool["function"]["name"] for tool in request.get("tools", ())}


class Cast:
    """Where its script has run out, a writer writes a file of its own name, a supervisor assigns
    each member once, a reviewer approves, and all report. The seat "" is any other agent."""

    def __init__(self, model, approach, **scripts):
        self._approach = approach
        self._scripts = {name.replace("_", "-"): deque(each) for name, each in scripts.items()}
        self._begun = set()
        # Each seat's requests, and the seats in the order of their requests.
        self.requests = defaultdict(list)
        self.order = []
        model.otherwise = self._reply

    def heard(self, seat, request=-1):
        messages = messages_of(self.requests[seat][request])
        return "\n".join(str(text) for role, text in messages if role in ("user", "tool"))

    def _reply(self, request):
        system = messages_of(request)[0][1]
        seat = next((each for each in self._approach.seats if each.prompt in system), Seat())
        self.requests[seat.name].append(request)
        self.order.append(seat.name)
        if not seat.name:
            return "Noted."
        if script := self._scripts.get(seat.name):
            return script.popleft()
        if "verdict" in (tools := tools_of(request)):
            return call("verdict", decision="approve", findings=f"{seat.name} finds no fault")
        stages = (s for s in self._approach.stages if s.kind == Stage.KIND_SUPERVISE)
        members = [name for s in stages if s.seats[0] == seat.name for name in s.seats[1:]]
        if seat.name not in self._begun and (members or "write" in tools):
            self._begun.add(seat.name)
            assigning = [call("assign", seat=name, brief="Do your part.") for name in members]
            return assigning or call("write", path=f"{seat.name}.txt", content="done\n")
        if members and messages_of(request)[-1][0] == "tool":
            return "Waiting for them."
        report = f"{seat.name} is done"
        return call("report", summary=report) if "report" in tools else report
