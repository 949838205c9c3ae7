"""What `doctor` learns from the engine. No check spends money."""

import asyncio
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from farhand_proto.conversations_pb2 import Place
from farhand_proto.upkeep_pb2 import CheckReply, CheckRequest, Finding
from farhand_proto.wire import MIB, as_text
from farhand_proto.words import count
from farhand_server.caller import Caller
from farhand_server.conversations.configuring import SWITCHED_OFF
from farhand_server.conversations.environments import Environments
from farhand_server.conversations.supplies import Supplies
from farhand_server.conversations.toolbox import Toolbox
from farhand_server.errors import Invalid, Refusal
from farhand_server.life import agents_check, mcp_check, web_check
from farhand_server.permissions.deny import check_rule
from farhand_server.permissions.sandbox import NoSandbox
from farhand_server.providers.catalog import Catalog
from farhand_server.providers.variables import Variables
from farhand_server.settings.files import Loaded
from farhand_server.store.faults import RESTORE, StoreFault
from farhand_server.store.store import Store
from farhand_server.workspaces.places import find_project

_LITTLE_ROOM = 200 * MIB
_WARNING, _FAULT = Finding.LEVEL_WARNING, Finding.LEVEL_FAULT
# Each program that the engine runs, how bad its absence is, and what is then amiss.
_PROGRAMS = (
    ("git", "git", _FAULT, "so changes cannot be recorded or rewound"),
    ("bash", "bash", _FAULT, "so no command can run"),
    ("rg", "ripgrep", _WARNING, "so searches use git, which is slower"),
)


@dataclass(frozen=True)
class Checks:
    store: Store
    supplies: Supplies
    catalog: Catalog
    environments: Environments
    toolbox: Toolbox
    # What the parts beside this one have to say.
    also: list[Callable[[], list[Finding]]] = field(default_factory=list)

    async def run(self, request: CheckRequest, caller: Caller) -> CheckReply:
        searched = await self.environments.searched(request.environment, caller)
        settings, loaded = self._settings(request.directory, searched[0])
        written = await self._instructions(request.directory, searched[0]) if loaded else []
        store, sandbox, providers, agents = await asyncio.gather(
            self._store(),
            self._sandbox(loaded),
            self._providers(searched, loaded),
            self.supplies.natives.states(searched),
        )
        providers += agents_check.findings(agents)
        providers += await mcp_check.findings(self.toolbox, request, caller)
        providers += await web_check.findings(self.catalog.searches, searched[0])
        providers += [finding for look in self.also for finding in look()]
        return CheckReply(
            findings=[store, settings, *written, *_programs(searched[0]), sandbox, *providers]
        )

    async def _store(self) -> Finding:
        path = self.store.path
        try:
            verdict = await self.store.read(
                lambda connection: connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
            )
        except StoreFault as fault:
            if fault.fix != RESTORE:
                return _found("store", f"{path} cannot be read: {fault.cause}.", _FAULT, fault.fix)
            verdict = fault.cause
        if verdict != "ok":
            fix = (
                'Stop the engine, and run "farhand backup --restore FILE". With no backup, copy '
                'that file and salvage it with the ".recover" of sqlite3.'
            )
            return _found("store", f"{path} is damaged: {verdict}", _FAULT, fix)
        if (free := shutil.disk_usage(path).free) < _LITTLE_ROOM:
            text = f"The disk of {path} has only {free // MIB} MB free."
            return _found("store", text, _WARNING if free > MIB else _FAULT, "Free some space.")
        if path.parent.stat().st_mode & 0o077:
            text = f"Other users can open {path.parent}, which holds keys and conversations."
            return _found("store", text, _FAULT, f'Run "chmod 700 {path.parent}".')
        return _found("store", f"{path} is sound ({path.stat().st_size / MIB:,.1f} MB).")

    def _settings(self, directory: str, variables: Variables) -> tuple[Finding, Loaded | None]:
        try:
            project = find_project(Place(directory=directory), variables) if directory else None
            loaded = self.supplies.settings.load(project.path if project else None).sound()
            for rule in loaded.settings.permissions.deny:
                if mistake := check_rule(rule):
                    raise Invalid(f'"{rule}" in permissions.deny is not a rule. {mistake}')
        except Refusal as error:
            fix = 'Mend it in the file, or with "farhand config set" or "farhand config unset".'
            return _found("settings", str(error), _FAULT, fix), None
        files = " and ".join(map(str, dict.fromkeys(loaded.sources.values())))
        return _found("settings", f"Read from {files}." if files else "All are defaults."), loaded

    async def _instructions(self, directory: str, variables: Variables) -> list[Finding]:
        project = find_project(Place(directory=directory, discussion=not directory), variables)
        survey = await self.supplies.surveyor.survey(project.root, project.folder, variables)
        version, fix = survey.version, "Mend the file. The next message reads it again."
        read = count(len(version.documents), "file"), count(len(version.skills), "skill")
        text = f"Found {', '.join(read)} and {count(len(survey.prompts), 'slash command')}."
        faults = [_found("instructions", each, _WARNING, fix) for each in version.problems]
        return faults or [_found("instructions", text)]

    async def _sandbox(self, loaded: Loaded | None) -> Finding:
        sandbox = await self.supplies.sandbox.found()
        if isinstance(sandbox, NoSandbox):
            return _found("sandbox", "There is none, so commands ask.", _WARNING, sandbox.fix)
        if loaded and not loaded.settings.sandbox.enabled:
            fix = SWITCHED_OFF.format(source=loaded.sources["sandbox.enabled"])
            return _found("sandbox", "It is switched off, so commands ask.", _WARNING, fix)
        return _found("sandbox", f"{sandbox.name} passed its self-test.")

    async def _providers(
        self, searched: Sequence[Variables], loaded: Loaded | None
    ) -> list[Finding]:
        try:
            listings = await self.catalog.listings(searched, refresh=True)
        except Refusal as error:
            return [_found("providers", *_cause_and_fix(str(error)))]
        found = []
        for name, listing in listings.items():
            if listing.problem:
                fix = f'Check that it is running and reachable, or run "farhand connect {name}".'
                found.append(_found("providers", listing.problem, _FAULT, fix))
            else:
                models = count(len(listing.offers), "model")
                found.append(_found("providers", f"{name} answers, and lists {models}."))
        if loaded:
            try:
                chosen = await self.catalog.choose("", loaded.settings.reasoning, searched)
                found.append(
                    _found("model", f"New conversations get {chosen.name}/{chosen.model}.")
                )
            except Refusal as error:
                fix = 'Choose one with "farhand config set model PROVIDER/MODEL".'
                found.append(_found("model", str(error), _FAULT, fix))
        return found


def _programs(variables: Variables) -> Iterator[Finding]:
    search_path = f"{variables.get('PATH', '')}:{os.defpath}"
    for name, package, level, consequence in _PROGRAMS:
        if found := shutil.which(name, path=search_path):
            yield _found(name, f"Found at {Path(found)}.")
        else:
            yield _found(name, f"It is not on PATH, {consequence}.", level, f"Install {package}.")


def _found(
    area: str, text: str, level: Finding.Level.ValueType = Finding.LEVEL_OK, fix: str = ""
) -> Finding:
    return Finding(area=area, level=level, text=as_text(text), fix=as_text(fix))


def _cause_and_fix(refusal: str) -> tuple[str, Finding.Level.ValueType, str]:
    cause, _, fix = refusal.partition(". ")
    return f"{cause}.", _FAULT, fix
