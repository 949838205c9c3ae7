"""Lists a backlog: with gh, or with a command that runs as a reading seat's would."""

import asyncio
import hashlib
import os
import shlex
import shutil
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO

from farhand_proto.automations_pb2 import AutomationRecord
from farhand_server.automations import github
from farhand_server.automations.quoting import Cause, Item, of_item
from farhand_server.conversations.rules import trust_rule
from farhand_server.conversations.supplies import Supplies
from farhand_server.errors import Refusal
from farhand_server.permissions.access import Run
from farhand_server.permissions.judge import Ask, Refuse, Scope, judge
from farhand_server.permissions.sandbox import Sandbox
from farhand_server.tools import command, process
from farhand_server.tools.tool import Context, Failure

_SECONDS = 120
_MOST_LINES_BYTES = 1 << 20
_MOST_JSON_BYTES = 64 << 20
_SAID_BYTES = 500

Program = Callable[[Callable[[bytes], None], IO[bytes]], Awaitable[int]]


class NeedsConsent(Exception):
    """A model would have had to ask before running this command."""

    def __init__(self, ask: Ask) -> None:
        self.ask = ask


@dataclass(frozen=True)
class Backlogs:
    supplies: Supplies
    # For each command's backlog that is being worked off: the edition, and what it listed at first.
    _rounds: dict[str, tuple[int, set[str]]] = field(default_factory=dict)

    async def next(
        self,
        record: AutomationRecord,
        variables: Mapping[str, str],
        taken: set[str],
        *,
        consent: bool,
    ) -> tuple[Cause | None, int]:
        """The first item that is not taken, and how many more there are."""
        backlog = record.automation.trigger.backlog
        if backlog.source:
            items = github.items(backlog.source, await self._gh(record, variables))
        else:
            items = _lines(await self._command(record, variables, consent))
            if record.automation.trigger.minutes and record.automation.due:
                return await asyncio.to_thread(self._first_of_round, record, items, taken)
        return await asyncio.to_thread(_first, items, taken)

    def _first_of_round(
        self, record: AutomationRecord, items: Iterator[Item], taken: set[str]
    ) -> tuple[Cause | None, int]:
        """New lines wait for the next look, or one that holds the time would start endless runs."""
        name, listed = record.automation.id, [*items]
        edition, ids = self._rounds.pop(name, (-1, set[str]()))
        if edition != record.edition:
            ids = {item.id for item in listed}
        cause, left = _first((item for item in listed if item.id in ids), taken)
        if cause:
            self._rounds[name] = record.edition, ids
        return cause, left

    async def _gh(self, record: AutomationRecord, variables: Mapping[str, str]) -> str:
        """Outside the sandbox, which hides its sign-in. Its arguments are the engine's own."""
        backlog, repo = record.automation.trigger.backlog, Path(record.recipe.repo)
        words = github.arguments(backlog.source, backlog.labels)
        self._judge(Run(shlex.join(words), "full"), self._scope(record))
        folders = filter(os.path.isabs, variables.get("PATH", os.defpath).split(":"))
        if not (gh := shutil.which("gh", path=":".join(folders))):
            raise Refusal(
                f"There is no gh on the PATH of {os.uname().nodename}. "
                'Install GitHub\'s command there, and run "gh auth login".'
            )
        # With either of the last two set, gh colours its JSON.
        plain = {**variables, "GH_PROMPT_DISABLED": "1", "GH_FORCE_TTY": "", "CLICOLOR_FORCE": ""}
        program = partial(process.run, [gh, *words[1:]], repo, plain)
        return await _printed("gh", program, _MOST_JSON_BYTES)

    async def _command(
        self, record: AutomationRecord, variables: Mapping[str, str], consent: bool
    ) -> str:
        supplies, row = self.supplies, record.automation
        backlog, project = row.trigger.backlog, Path(row.project)
        loaded, found = supplies.settings.load(project), await supplies.sandbox.found()
        settings, cell = loaded.settings, None
        if isinstance(found, Sandbox) and settings.sandbox.enabled and not record.recipe.yolo:
            cell = found.cell(supplies.home, f"automation-{row.id}", project)
            cell = replace(cell, read_only=True)
        run = Run(backlog.command, "network" if backlog.network else "")
        scope = self._scope(record, sandboxed=cell is not None)
        if (ask := self._judge(run, scope)) and not consent:
            raise NeedsConsent(ask)
        prelude = settings.shell.prelude
        if loaded.prelude_is_foreign and trust_rule(prelude) not in scope.rules:
            prelude = supplies.settings.load().settings.shell.prelude
        context = Context(
            project,
            variables,
            supplies.closed,
            {},
            emit=lambda _: None,
            cell=cell,
            prelude=prelude,
            denied=scope.denied,
        )
        return await _printed(
            "The backlog's command",
            lambda receive, errors: command.run(
                run.command, run.reach, context, receive, errors=errors
            ),
            _MOST_LINES_BYTES,
        )

    def _scope(self, record: AutomationRecord, *, sandboxed: bool = False) -> Scope:
        project = Path(record.automation.project)
        loaded = self.supplies.settings.load(project)
        return Scope(
            project,
            self.supplies.closed,
            rules=self.supplies.rules.of(project),
            yolo=record.recipe.yolo,
            sandboxed=sandboxed,
            denied=tuple(loaded.settings.permissions.deny),
            commands_ask=loaded.settings.permissions.commands == "ask",
            lost_denials=loaded.lost_denials,
        )

    def _judge(self, run: Run, scope: Scope) -> Ask | None:
        verdict = judge(run, scope)
        if isinstance(verdict, Refuse):
            raise Refusal(
                "The deny rules, or a broken settings file, forbid the backlog's command: "
                f'{run.command[:200]}. See "farhand permissions" and "farhand doctor".'
            )
        return verdict if isinstance(verdict, Ask) else None


async def _printed(who: str, program: Program, most: int) -> str:
    """All of its output or nothing: half a list is not the backlog."""
    printed = bytearray()

    def receive(chunk: bytes) -> None:
        printed.extend(chunk)
        if len(printed) > most:
            raise Refusal(f"{who} printed more than {most >> 20} MiB. Make its list shorter.")

    with tempfile.TemporaryFile() as errors:
        try:
            async with asyncio.timeout(_SECONDS):
                status = await program(receive, errors)
        except TimeoutError:
            raise Refusal(f"{who} did not end within {_SECONDS} seconds.") from None
        except (Failure, OSError) as error:
            raise Refusal(f"{who} could not start: {error}") from None
        if status:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - _SAID_BYTES))
            said = " ".join(errors.read().decode(errors="replace").split())
            raise Refusal(f"{who} ended with exit {status}" + (f": {said}" if said else "."))
    return await asyncio.to_thread(printed.decode, "utf-8-sig", "replace")


def _lines(printed: str) -> Iterator[Item]:
    for line in filter(None, map(str.strip, printed.split("\n"))):
        yield Item(hashlib.sha256(line.encode()).hexdigest(), line, line)


def _first(items: Iterator[Item], taken: set[str]) -> tuple[Cause | None, int]:
    fresh = (item for item in items if item.id not in taken)
    if not (first := next(fresh, None)):
        return None, 0
    return of_item(first), len({item.id for item in fresh} - {first.id})
