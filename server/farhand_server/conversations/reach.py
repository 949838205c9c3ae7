"""What a conversation's tools run with and may reach, as its settings and rules stand now."""

from dataclasses import replace
from pathlib import Path

from farhand_proto.events_pb2 import Conversation, Question
from farhand_server.agents import contract
from farhand_server.agents.agent import Recorder
from farhand_server.agents.briefing import Briefing
from farhand_server.agents.calls import Bounds
from farhand_server.agents.duties import dutiful
from farhand_server.agents.history import Turn
from farhand_server.conversations.environments import Means
from farhand_server.conversations.equipment import Equipment
from farhand_server.conversations.rows import governing
from farhand_server.conversations.rules import trust_rule
from farhand_server.conversations.studio import Studio
from farhand_server.conversations.supplies import Supplies
from farhand_server.memory.keeper import Keeper
from farhand_server.permissions.deny import in_a_worktree
from farhand_server.permissions.gate.hooks import GateFolder
from farhand_server.permissions.judge import Allow, Scope, judge
from farhand_server.permissions.places import is_within
from farhand_server.permissions.sandbox import Cell, Sandbox
from farhand_server.settings.files import Loaded
from farhand_server.settings.schema import Settings
from farhand_server.tools.belt import Belt, offered
from farhand_server.tools.families import FAMILIES
from farhand_server.tools.jobs import Jobs
from farhand_server.tools.mcp.pool import Situation
from farhand_server.tools.tool import Context, Seen
from farhand_server.workspaces.places import directory
from farhand_server.workspaces.repository import source_of
from farhand_server.workspaces.repository.git import configured
from farhand_server.workspaces.snapshots import Timeline


class Reach:
    """Use it only once the sandbox has been probed."""

    def __init__(
        self,
        supplies: Supplies,
        row: Conversation,
        recorder: Recorder,
        jobs: Jobs,
        briefing: Briefing,
        memory: Keeper,
        studio: Studio,
    ) -> None:
        self._supplies = supplies
        self._id, self._workspace, self._discussion = row.id, Path(row.workspace), row.discussion
        self._row, self._governing = row, governing(row)
        self._checkout = Path(row.checkout) if row.checkout else None
        self._gate = GateFolder(supplies.home)
        self._recorder = recorder
        self._jobs = jobs
        self._briefing = briefing
        self._memory = memory
        self._studio = studio
        self._cells: dict[tuple[str, ...], Cell] = {}
        self.seen: Seen = {}
        self.equipment = Equipment(supplies.servers, row, recorder, self.situation)

    def bounds(self, turn: Turn, means: Means) -> Bounds:
        supplies, workspace, history = self._supplies, self._workspace, self._recorder.history
        if not workspace.is_dir():
            directory(str(workspace))
        loaded, duty = supplies.settings.load(self._governing), turn.started.duty
        yolo, pinned = turn.started.yolo, self._briefing.pinned
        settings, rules = loaded.settings, supplies.rules.of(self._governing)
        denied = tuple(settings.permissions.deny)
        if denied and self._checkout:
            denied = in_a_worktree(denied, self._checkout, source_of(workspace).top)
        sandbox = self._sandbox(turn, settings)
        cell = self._cell(sandbox, tuple(settings.sandbox.writable)) if sandbox else None
        if cell and duty.read_only:
            cell = replace(cell, read_only=True)
        prelude, trust = self._prelude(loaded, rules, may_ask=not yolo)
        blind = means.provider and means.provider.offer.sees_images is False
        # What a person types after "!" is their own.
        is_gated = (settings.review.gate or pinned.settings.review.gate) and (
            duty.check or not turn.errand
        )
        variables = means.variables
        if is_gated:
            variables = configured(variables, self._gate.settings(self._governing))
        if self._row.task:
            variables = {**variables, "FARHAND_TASK": str(workspace)}
        context = Context(
            workspace,
            variables,
            supplies.closed,
            self.seen,
            emit=lambda _: None,
            cell=cell,
            jobs=self._jobs,
            prelude=prelude,
            denied=denied,
            timeline=Timeline(
                supplies.snapshots.of(workspace), self._id, lambda: history.points.changes
            ),
            settings=settings,
            skills=self._briefing.shelf(loaded),
            keeper=self._memory,
            configure=supplies.adjusting.set,
            search=supplies.catalog.searches.connected,
            pictures=None if blind else supplies.attachments,
            allows=lambda access: isinstance(judge(access, scope), Allow),
            duty=duty,
            studio=self._studio.with_(means, settings.models),
            review=supplies.desks.reviewer(self._row, history, means) if is_gated else None,
            desk=supplies.desks.board(self._row, history, means),
            propose=supplies.desks.proposer(self._row, history, means),
            crew=supplies.desks.crews.get(self._id),
            office=supplies.desks.office(self._row, history),
        )
        # A change that tightens counts at once, and one that loosens from the next message.
        asking = settings.permissions, pinned.settings.permissions
        scope = Scope(
            workspace,
            supplies.closed,
            tuple(history.attached),
            rules | pinned.rules,
            yolo,
            sandboxed=cell is not None,
            denied=denied,
            writable=cell.writable if cell else (),
            edits_ask=any(each.edits == "ask" for each in asking),
            commands_ask=any(each.commands == "ask" for each in asking),
            lost_denials=loaded.lost_denials,
            read_only=duty.read_only,
            checkout=self._checkout,
            gated=is_gated,
        )
        if duty.network and turn.errand:
            scope = self._setting_up(scope, turn.errand.user_message.text, loaded)
        accounts = supplies.accounts.families(self._row, turn.started)
        families = (*FAMILIES, *accounts, *self.equipment.families(turn, means))
        met = contract.narrowed(offered(families, context), turn)
        met = dutiful(met, duty, is_seat=bool(self._row.task), sandboxed=cell is not None)
        belt = Belt([] if self._discussion else met, history.used)
        return Bounds(replace(context, capabilities=belt.capabilities), scope, belt, trust)

    def situation(self, turn: Turn, means: Means) -> Situation:
        """What MCP servers are started with."""
        workspace, supplies = self._governing, self._supplies
        settings = supplies.settings.load(workspace).settings
        sandbox, rules = self._sandbox(turn, settings), lambda: supplies.rules.of(workspace)
        return Situation(
            workspace,
            means.variables,
            means.with_keys,
            settings,
            sandbox,
            rules,
            means.editors_servers,
        )

    def _setting_up(self, scope: Scope, command: str, loaded: Loaded) -> Scope:
        """A set-up command of the user's own needs no trust. A repository's does, once."""
        rule = trust_rule(command, "project.setup")
        is_own = loaded.sources.get("project.setup") == self._supplies.settings.machine
        return replace(
            scope, setup_rule=rule, rules=scope.rules | {rule} if is_own else scope.rules
        )

    def _sandbox(self, turn: Turn, settings: Settings) -> Sandbox | None:
        found = self._supplies.sandbox.result()
        is_used = settings.sandbox.enabled and not turn.started.yolo
        return found if is_used and isinstance(found, Sandbox) else None

    def _prelude(
        self, loaded: Loaded, rules: frozenset[str], *, may_ask: bool
    ) -> tuple[str, Question | None]:
        """What runs before each command, and what to ask if the repository's is not yet trusted."""
        prelude = loaded.settings.shell.prelude
        if not (prelude and loaded.prelude_is_foreign) or (rule := trust_rule(prelude)) in rules:
            return prelude, None
        trust = None
        if may_ask and rule not in self._recorder.history.distrusted:
            text = "Trust this repository's settings, which run this before each command?"
            trust = Question(kind="trust", text=f"{text}\n{prelude}", rules=[rule])
            trust.choices.extend(["allow", "deny"])
        return self._supplies.settings.load().settings.shell.prelude, trust

    def _cell(self, sandbox: Sandbox, writable: tuple[str, ...]) -> Cell:
        if writable not in self._cells:
            home = self._supplies.home
            cell = sandbox.cell(home, self._id, self._workspace, writable, self._uncovered)
            cell = replace(cell, checkout=self._checkout, fixed_history=bool(self._row.task))
            self._cells = {writable: cell}
        return self._cells[writable]

    def _uncovered(self) -> list[Path]:
        """What commands may read of Farhand's home."""
        skills, home = self._briefing.pinned.skill_folders, self._supplies.home
        return [
            self._gate.path,
            *self._recorder.history.attached,
            *(s for s in skills if is_within(s, home.root)),
        ]
