"""How an approach is written down, in a template's file or in a lead's proposal."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from farhand_server.settings.schema import Effort

_ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
Name = Annotated[str, _ANY_CASE]
Scope = Annotated[Literal["implement", "plan", "review"], _ANY_CASE]
Source = Annotated[Literal["tracked", "committed", "with-new"], _ANY_CASE]
Kind = Annotated[Literal["work", "plan", "review", "check", "checkpoint", "supervise"], _ANY_CASE]
Passes = Annotated[int, Field(ge=1, le=100)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Preferences(_Table):
    """What a seat leaves out, it takes from its team."""

    agent: Annotated[Literal["first", "second", "claude", "codex"], _ANY_CASE] | None = Field(
        None, description="a preference; second is another agent than the user's own"
    )
    model: str | None = Field(None, max_length=200, description="PROVIDER/MODEL")
    effort: Annotated[Effort, _ANY_CASE] | None = None
    mcp: SkipJsonSchema[list[str] | None] = None


class SeatPlan(Preferences):
    name: Name = Field(description="lower-case letters, digits and hyphens")
    role: str = Field("", description="a few words")
    prompt: str = ""
    writes: bool = False
    fast_coder: SkipJsonSchema[bool] = False


class StagePlan(_Table):
    name: Name
    kind: Kind = Field(
        "work", description="check and checkpoint have no seats; in supervise the first one leads"
    )
    seats: list[Name] = []
    instruction: str = ""
    back: Name = Field("", description="the earlier stage to which a rejection goes")
    ask_after: SkipJsonSchema[Passes | None] = None


class AllowancePlan(_Table):
    assignments: int | None = Field(None, ge=1, le=10**6, description="whole turns of seats")
    minutes: float | None = Field(None, gt=0, le=10**6)
    usd: float | None = Field(None, gt=0, allow_inf_nan=False)


class Blueprint(Preferences):
    summary: str = Field("", max_length=200)
    scope: Scope = "implement"
    seats: list[SeatPlan]
    stages: list[StagePlan]
    checks: list[str] = []
    finish: str = ""
    passes: Passes | None = None
    source: Source = "tracked"
    at_once: int | None = Field(None, ge=1, le=16)
    allowance: AllowancePlan | None = None


class Proposal(_Table):
    outcome: str = Field(min_length=1, description="the whole brief; its first line is the title")
    criteria: list[str] = []
    template: str = ""
    scope: Scope | None = None
    seats: list[SeatPlan] = Field([], description="a template's are changed by name")
    stages: list[StagePlan] = []
    checks: list[str] = Field([], description="commands that must pass; none for the project's")
    finish: str = Field("", description="when the work is finished")
    passes: Passes | None = Field(None, description="how often a review may reject")
    source: Source | None = Field(None, description="tracked includes uncommitted edits")
    allowance: AllowancePlan | None = None
    checkpoint: bool = Field(False, description="the user approves a plan before anybody writes")
    build_on: str = Field("", description="an earlier task's key")
    repo: str = Field("", description="only if the project has several")
