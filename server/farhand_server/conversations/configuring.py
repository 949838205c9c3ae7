"""Shows and changes the settings and the rules that are in force at a place."""

import contextlib
import operator
from dataclasses import dataclass
from pathlib import Path

from farhand_proto import settings_pb2 as api
from farhand_proto.conversations_pb2 import Place
from farhand_proto.events_pb2 import Event
from farhand_server.caller import Caller
from farhand_server.conversations.journal import Journal
from farhand_server.conversations.opening import Opening
from farhand_server.conversations.rules import trust_rule
from farhand_server.conversations.supplies import Supplies
from farhand_server.errors import Invalid, NotFound
from farhand_server.permissions.deny import check_rule
from farhand_server.permissions.sandbox import NoSandbox
from farhand_server.settings import schema
from farhand_server.settings.files import Loaded, spelled, value_of
from farhand_server.settings.reading import LARGEST_FILE
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change

SWITCHED_OFF = "sandbox.enabled is false in {source}. Remove that line to use the sandbox."


@dataclass(frozen=True)
class Configuring:
    supplies: Supplies
    opening: Opening
    engine_journal: Journal

    def settings(self, place: Place, caller: Caller) -> api.SettingsReply:
        loaded = self.supplies.settings.load(self._workspace(place, caller)).sound()
        return api.SettingsReply(settings=[self._row(key, loaded) for key in schema.fields()])

    async def set(self, request: api.SetRequest, command: Command) -> api.Setting:
        files, key = self.supplies.settings, request.key.strip()
        key = key.lower() if key.lower() in schema.fields() else key
        typed = request.value if request.HasField("value") else None
        project = self.opening.locate(request.place, command.caller)
        if request.project and project.needs_scratch:
            raise Invalid(f"{project.path} is not a project. Go to one, or set it for the machine.")
        if typed is not None:
            _check(key, typed)
        path = files.set(key, typed, project.path if request.project else None)
        change = self._announced()
        if request.project and key in ("shell.prelude", "project.setup") and typed is not None:
            own = value_of(key, typed)  # The user's own commands need no question.
            rules = [trust_rule(each, key) for each in ([own] if isinstance(own, str) else own)]
            self.supplies.rules.add(change, project.path, rules, command.caller.fingerprint)
        # The file is written. Another mistake in it is for the next look to tell of.
        row = api.Setting(key=key, source=str(path))
        if typed is not None:
            row.value = spelled(value_of(key, typed))
        with contextlib.suppress(Invalid):
            loaded = files.load(project.path).sound()
            row = self._row(key, loaded) if key in schema.fields() else row
        return await command.commit(change, row)

    async def rules(self, place: Place, caller: Caller) -> api.RulesReply:
        workspace = self._workspace(place, caller)
        loaded = self.supplies.settings.load(workspace).sound()
        reply = api.RulesReply(
            workspace=str(workspace),
            allowed=sorted(self.supplies.rules.of(workspace)),
            denied=dict.fromkeys(loaded.settings.permissions.deny),
        )
        sandbox = await self.supplies.sandbox.found()
        if isinstance(sandbox, NoSandbox):
            reply.sandbox_fix = sandbox.fix
        elif loaded.settings.sandbox.enabled:
            reply.sandbox = sandbox.name
        else:
            reply.sandbox_fix = SWITCHED_OFF.format(source=loaded.sources["sandbox.enabled"])
        return reply

    async def drop(self, request: api.DropRuleRequest, command: Command) -> api.RulesReply:
        reply, rule = await self.rules(request.place, command.caller), request.rule
        workspace = Path(reply.workspace)
        if rule in reply.allowed:
            reply.allowed.remove(rule)
            change = self._announced()
            self.supplies.rules.remove(change, workspace, rule)
        elif rule in reply.denied and self.supplies.settings.drop_denial(rule, workspace):
            reply.denied.remove(rule)
            change = self._announced()
        else:
            raise NotFound(f'{workspace} has no rule "{rule[:200]}". See "farhand permissions".')
        await command.commit(change, reply)
        await self.supplies.servers.stop_untrusted(self.supplies.rules.of)
        return reply

    def _workspace(self, place: Place, caller: Caller) -> Path:
        return self.opening.locate(place, caller).path

    def _announced(self) -> Change:
        self.engine_journal.append(change := Change(), Event(changed="settings"))
        return change

    def _row(self, key: str, loaded: Loaded) -> api.Setting:
        source = loaded.sources.get(key)
        return api.Setting(
            key=key,
            value=spelled(operator.attrgetter(key)(loaded.settings)),
            source=str(source or ""),
            about=schema.fields()[key].description or "",
            per_project=key in schema.PROJECT_KEYS,
            in_project=source not in (None, self.supplies.settings.machine),
            choices=schema.choices(key),
        )


def _check(key: str, typed: str) -> None:
    """What the schema alone cannot tell."""
    if len(typed.encode()) > LARGEST_FILE // 4:
        raise Invalid(f"A setting may have {LARGEST_FILE // 4096} KB.")
    value = value_of(key, typed)
    if key == "model" and value and not all(value.partition("/")):
        raise Invalid(f'Name a model as PROVIDER/MODEL, not "{value[:80]}". See "farhand models".')
    for rule in value if key == "permissions.deny" else ():
        if mistake := check_rule(rule):
            raise Invalid(f'"{rule[:200]}" is not a deny rule. {mistake}')
