"""The tools with which the model reads settings and, with consent, changes the few that it may."""

import operator
import re
from pathlib import Path

from pydantic import Field

from farhand_proto.words import count
from farhand_server.errors import Invalid
from farhand_server.permissions.access import Access, Consent
from farhand_server.settings.files import spelled, value_of
from farhand_server.settings.schema import PROJECT_KEYS, fields
from farhand_server.tools.tool import BadCall, Context, Failure, HarmlessTool, Result, Tool

# None of these widens what the model may reach or spend, or decides where data goes. A new setting
# is closed to the model until it is named here.
CHANGEABLE = (
    "reasoning",
    "compaction.enabled",
    "compaction.threshold",
    "compaction.window",
    "providers.stall_seconds",
)
# What may have a password or a token written into it.
_UNSHOWN = re.compile(r"prelude|key\Z|token\Z|secret|password")
_LOGIN = re.compile(r"(?<=://)[^/\s@]+@")


class ShowSettings(HarmlessTool):
    """List Farhand's settings as they are in force here."""

    name = "settings"
    read_only = True

    key: str = Field("", max_length=200, description="Only those whose key has this")

    @property
    def subject(self) -> str:
        return self.key

    async def _perform(self, context: Context) -> Result:
        lines = []
        for key, field in fields().items():
            if self.key.strip().lower() in key:
                value = operator.attrgetter(key)(context.settings)
                shown = _LOGIN.sub("", spelled(value))
                shown = "(set, but not shown)" if value and _UNSHOWN.search(key) else shown
                who = "" if key in CHANGEABLE else " [only the user can change it]"
                lines.append(f"{key} = {shown}  # {field.description}{who}")
        if not lines:
            raise Failure(f"No setting matches. There are: {', '.join(fields())}.")
        return Result("\n".join(lines), summary=count(len(lines), "setting"))


class ChangeSetting(Tool):
    """Change a setting, if the user agrees."""

    name = "change_setting"
    read_only = False

    key: str = Field(max_length=200)
    value: str | bool | int | float = Field(
        json_schema_extra={"type": "string"}, description="Empty for the default"
    )
    project: bool = Field(False, description="For this project alone, not the whole machine")

    @property
    def subject(self) -> str:
        return f"{self._key} = {self._typed or '(default)'}"[:200]

    @property
    def changes_files(self) -> bool:
        return self.project

    @property
    def _key(self) -> str:
        return self.key.strip().lower()

    @property
    def _typed(self) -> str | None:
        return (self.value.strip() or None) if isinstance(self.value, str) else spelled(self.value)

    def access(self, workspace: Path) -> Access:
        key = self._key
        if key not in fields():
            raise BadCall(f"There is no setting {key!r}. You may change: {', '.join(CHANGEABLE)}.")
        if key not in CHANGEABLE:
            raise BadCall(
                f'Only the user can change {key}, with /settings or "farhand config set {key} '
                'VALUE". Do not look for another way to do it.'
            )
        if self.project and key not in PROJECT_KEYS:
            raise BadCall(f"{key} can be set only for the whole machine.")
        try:
            value = spelled(value_of(key, self._typed[:200])) if self._typed else "its default"
        except Invalid as error:
            raise BadCall(str(error)) from None
        where = "this project" if self.project else "the whole machine"
        return Consent(
            f"Change a setting for {where}?\n{key} = {value}\n{fields()[key].description}"
        )

    async def _perform(self, context: Context) -> Result:
        if context.configure is None:
            raise Failure("This conversation cannot change settings.")
        typed = self._typed and self._typed[:200]
        try:
            path = context.configure(self._key, typed, context.workspace if self.project else None)
        except Invalid as error:
            raise Failure(str(error)) from None
        text = f"Saved in {context.name(path)}. It counts from the next turn."
        if self._key == "reasoning":
            text = (
                f"Saved in {context.name(path)}. New conversations get it; /model changes this one."
            )
        return Result(text, summary="saved")
