"""The tools with which the seats of a team hand over, judge, assign and write to each other."""

from abc import abstractmethod
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from farhand_proto.wire import as_text
from farhand_proto.work_pb2 import Verdict
from farhand_server.tools.desk import Crew
from farhand_server.tools.tool import Context, Failure, HarmlessTool, Result, refusal_as

LONGEST = 32_000

Words = Annotated[str, Field(max_length=LONGEST, pattern=r"\S")]
_lowered = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
_lines = BeforeValidator(lambda said: "\n".join(map(str, said)) if isinstance(said, list) else said)


class _CrewTool(HarmlessTool):
    read_only = False

    @classmethod
    def is_offered(cls, context: Context) -> bool:
        return context.crew is not None and cls.name in context.duty.tools

    @property
    def subject(self) -> str:
        return ""

    async def _perform(self, context: Context) -> Result:
        assert context.crew
        with refusal_as(Failure):
            return self._tell(context.crew)

    @abstractmethod
    def _tell(self, crew: Crew) -> Result: ...


class Report(_CrewTool):
    """Hand your finished work over. This ends your turn."""

    name = "report"

    summary: Words = Field(description="All that the next seat or the user needs")
    found: bool = Field(False, description="You found a problem that a person should look at")

    def _tell(self, crew: Crew) -> Result:
        crew.report(as_text(self.summary), found=self.found)
        return Result("Reported. Do nothing more.", summary="reported")


class GiveVerdict(_CrewTool):
    """Give your verdict on exactly what you were shown. This ends your turn."""

    name = "verdict"

    decision: Annotated[Literal["approve", "revise", "block"], _lowered] = Field(
        description="revise: the author can mend it. block: only a person can decide"
    )
    findings: Annotated[str, _lines] = Field(
        "", max_length=LONGEST, description="Each with its place, the harm and the fix"
    )

    @property
    def subject(self) -> str:
        return self.decision

    def _tell(self, crew: Crew) -> Result:
        if self.decision != "approve" and not self.findings.strip():
            raise Failure("Say in findings what is wrong.")
        decision = Verdict.Decision.Value(f"DECISION_{self.decision.upper()}")
        crew.verdict(decision, as_text(self.findings))
        return Result("Recorded. Do nothing more.", summary="recorded")


class _ToSeat(_CrewTool):
    seat: Annotated[str, _lowered] = Field(max_length=100)

    @property
    def subject(self) -> str:
        return self.seat


class Assign(_ToSeat):
    """Give a seat a piece of work. It starts when you end your turn, beside any others that you
    have assigned, and you are woken with their reports."""

    name = "assign"

    brief: Words

    def _tell(self, crew: Crew) -> Result:
        crew.assign(self.seat, as_text(self.brief))
        text = f"{self.seat} starts when you end your turn. Assign more, or end it now."
        return Result(text, summary="assigned")


class Message(_ToSeat):
    """Write to another seat. It reads this while it works, or with its next assignment."""

    name = "message"

    text: str = Field(max_length=4000, pattern=r"\S")

    def _tell(self, crew: Crew) -> Result:
        crew.message(self.seat, as_text(self.text))
        return Result("Sent. Do not wait for an answer.", summary="sent")


HANDOVERS = (Report.name, GiveVerdict.name)
