"""Every setting, with its default and its meaning."""

import functools
from typing import Annotated, Literal, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.fields import FieldInfo

from farhand_server.settings.addresses import checked_entry

Effort = Literal["auto", "low", "medium", "high", "xhigh", "max"]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


class Limits(_Table):
    daily_usd: Amount = Field(default=500, description="US dollars a day; 0 for no limit")
    daily_tokens: int = Field(
        default=100_000_000,
        ge=0,
        lt=2**63,
        description="tokens a day at unknown prices; 0 for no limit",
    )
    turn_usd: Amount = Field(default=0, description="US dollars a turn; 0 for no cap")
    turn_minutes: Amount = Field(default=0, le=10**6, description="minutes a turn; 0 for no cap")
    turn_steps: int = Field(
        default=0, ge=0, lt=2**32, description="model calls a turn; 0 for no cap"
    )


class Compaction(_Table):
    enabled: bool = Field(
        default=True, description="summarise a history before it fills the window"
    )
    threshold: float = Field(
        default=0.8, ge=0.1, le=0.95, description="the share of the window to do it at"
    )
    window: int = Field(
        default=0, ge=0, lt=2**32, description="the window in tokens; 0 to go by the provider"
    )


class Providers(_Table):
    stall_seconds: float = Field(
        default=120,
        gt=0,
        le=86400,
        description="silence in mid-reply after which a call is tried again",
    )


def _checked_model(typed: str) -> str:
    name, _, model = (typed := typed.strip()).partition("/")
    if typed and not (name and model and typed.isprintable() and len(typed) <= 300):
        raise ValueError("a model is named as PROVIDER/MODEL")
    return typed


_Model = Annotated[str, AfterValidator(_checked_model)]


class Models(_Table):
    image: _Model = Field(default="", description="what makes images, as PROVIDER/MODEL")
    speech: _Model = Field(default="", description="what reads aloud, as PROVIDER/MODEL")
    music: _Model = Field(default="", description="what makes music, as PROVIDER/MODEL")
    video: _Model = Field(default="", description="what makes videos, as PROVIDER/MODEL")


class Agents(_Table):
    bill_keys: bool = Field(
        default=False, description="leave API keys in the environment of claude and codex"
    )
    warn_percent: Amount = Field(
        default=50, le=100, description="the use of a subscription's window to warn at; 0 for never"
    )
    pause_percent: Amount = Field(
        default=60, le=100, description="the use of such a window to pause at; 0 for never"
    )


class OpenRouter(_Table):
    routing: Literal["simple", "latency", "price"] = Field(
        default="simple", description="how OpenRouter picks a model's host"
    )


class Permissions(_Table):
    edits: Literal["allow", "ask"] = Field(
        default="allow", description="whether write and edit ask in the workspace too"
    )
    commands: Literal["sandboxed", "ask"] = Field(
        default="sandboxed", description="whether commands ask in the sandbox too"
    )
    deny: list[str] = Field(
        default=[], description='rules that are always refused, such as "run git push"'
    )


class Sandbox(_Table):
    enabled: bool = Field(
        default=True, description="if false, every command asks, and then runs outside"
    )
    writable: list[str] = Field(default=[], description="more folders that commands may write in")


class Shell(_Table):
    prelude: str = Field(
        default="", description='run before each command, such as ". .venv/bin/activate"'
    )


class Memory(_Table):
    enabled: bool = Field(default=True, description="save and recall notes, and search the past")
    budget: int = Field(
        default=1000, ge=0, le=20_000, description="tokens of notes recalled for one message"
    )


class Project(_Table):
    instructions: str = Field(default="", description="told to the agent, after AGENTS.md")
    background: list[str] = Field(
        default=[], max_length=100, description="files whose text the agent always has"
    )
    setup: list[str] = Field(default=[], description="the commands that set the project up")
    checks: list[str] = Field(default=[], description="the commands that check a change")
    include: list[str] = Field(
        default=[], max_length=100, description='files copied into each worktree, such as ".env"'
    )


class Tasks(_Table):
    at_once: int = Field(default=1, ge=1, le=1000, description="tasks that a project runs at once")
    assignments: int = Field(default=12, ge=1, le=10**6, description="a task's turns of work")
    minutes: Amount = Field(default=30, gt=0, le=10**6, description="a task's time at work")
    usd: Amount = Field(default=5, gt=0, description="a task's US dollars, where prices are known")
    grace_seconds: Amount = Field(
        default=5, le=86400, description="the time to object to a task that the agent proposes"
    )


class Teams(_Table):
    agents: bool = Field(
        default=True, description="fill seats with claude and codex, where templates prefer them"
    )
    second: str = Field(default="", description="the second agent's model, as PROVIDER/MODEL")
    fast_coder: str = Field(default="", description="a cheaper model, for a builder's rote work")
    lead_usd: Amount = Field(default=2, gt=0, description="US dollars for one turn of a lead")
    lead_minutes: Amount = Field(default=60, gt=0, le=10**6, description="minutes for that turn")
    lead_steps: int = Field(default=60, ge=1, lt=2**32, description="model calls for that turn")


class Review(_Table):
    gate: bool = Field(default=False, description="an agent's commit needs two reviewers' approval")
    models: list[str] = Field(
        default=[], max_length=2, description="the two reviewers' models, as PROVIDER/MODEL"
    )


class Web(_Table):
    private: list[Annotated[str, AfterValidator(checked_entry)]] = Field(
        default=[], description='non-public places that may be fetched, such as "localhost:3000"'
    )
    trust_proxy: bool = Field(
        default=False, description="leave it to the proxy to keep names from private addresses"
    )


class Settings(_Table):
    model: str = Field(default="", description="the saved choice, as PROVIDER/MODEL")
    reasoning: Effort = Field(default="auto", description="the reasoning effort")
    limits: Limits = Field(default_factory=Limits)
    compaction: Compaction = Field(default_factory=Compaction)
    providers: Providers = Field(default_factory=Providers)
    models: Models = Field(default_factory=Models)
    agents: Agents = Field(default_factory=Agents)
    openrouter: OpenRouter = Field(default_factory=OpenRouter)
    permissions: Permissions = Field(default_factory=Permissions)
    sandbox: Sandbox = Field(default_factory=Sandbox)
    shell: Shell = Field(default_factory=Shell)
    project: Project = Field(default_factory=Project)
    tasks: Tasks = Field(default_factory=Tasks)
    memory: Memory = Field(default_factory=Memory)
    teams: Teams = Field(default_factory=Teams)
    review: Review = Field(default_factory=Review)
    web: Web = Field(default_factory=Web)


# What a repository's own file may set. It comes from whoever wrote the repository, so none of these
# widens a permission or decides where a conversation goes. `deny` adds to the machine's list,
# `sandbox.enabled` counts only when false, and `shell.prelude` only once it is trusted.
# `edits` and `commands` count only as `ask`, and a turn's cap only below the machine's.
PROJECT_KEYS = (
    "reasoning",
    "compaction.enabled",
    "compaction.threshold",
    "limits.turn_usd",
    "limits.turn_minutes",
    "limits.turn_steps",
    "project.instructions",
    "project.background",
    "project.setup",
    "project.checks",
    "project.include",
    "tasks.at_once",
    "review.gate",
    "permissions.edits",
    "permissions.commands",
    "memory.enabled",
    "permissions.deny",
    "sandbox.enabled",
    "shell.prelude",
)


@functools.cache
def fields() -> dict[str, FieldInfo]:
    """By dotted key."""
    found: dict[str, FieldInfo] = {}
    for name, field in Settings.model_fields.items():
        table = field.annotation
        if isinstance(table, type) and issubclass(table, _Table):
            found |= {f"{name}.{key}": inner for key, inner in table.model_fields.items()}
        else:
            found[name] = field
    return found


def choices(key: str) -> list[str]:
    kind = fields()[key].annotation
    if kind is bool:
        return ["true", "false"]
    return list(get_args(kind)) if get_origin(kind) is Literal else []
