"""A tool call as an editor draws it: its title, kind, places and diff."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from acp import schema

from farhand_client.cli.acp.editor import fenced
from farhand_client.plain import one_line, plain
from farhand_proto.events_pb2 import ToolResult
from farhand_proto.wire import as_text

Content = (
    schema.ContentToolCallContent
    | schema.FileEditToolCallContent
    | schema.TerminalToolCallContent
    | schema.ToolCallContentSession
)

_TOOLS: dict[schema.ToolKind, tuple[str, ...]] = {
    "read": ("read", "ls", "read_document", "view_image"),
    "edit": ("write", "edit"),
    "search": ("grep", "find", "recall", "search_conversations"),
    "execute": ("bash", "jobs"),
    "fetch": ("web_fetch", "web_search"),
    "think": ("track",),
}
_KINDS = {name: kind for kind, names in _TOOLS.items() for name in names}
_SUBJECTS = ("command", "pattern", "path", "url", "query", "question")
_HUNK = re.compile(r"^@@ -(\d+),\d+ \+(\d+),\d+ @@\n", re.MULTILINE)
_LONGEST_TITLE = 200


@dataclass
class Call:
    # Unique in the session, which the model's own id need not be.
    id: str
    name: str
    arguments: dict[str, Any]
    # From a path of the workspace to the editor's.
    spell: Callable[[str], str]

    def announced(self) -> schema.ToolCallStart:
        subject = next(filter(None, map(self._argument, _SUBJECTS)), "")
        line = self.arguments.get("offset") if self.name == "read" else None
        return schema.ToolCallStart(
            tool_call_id=self.id,
            name=self.name,
            title=self.title(subject),
            kind=_KINDS.get(self.name, "other"),
            status="pending",
            locations=self._places(line if isinstance(line, int) and 0 < line < 2**32 else None),
            raw_input=self.arguments,
        )

    def title(self, subject: str) -> str:
        named = subject if self.name == "bash" and subject else f"{self.name} {subject}"
        cut = "…" * (len(named) > _LONGEST_TITLE)
        return one_line(named[:_LONGEST_TITLE]) + cut

    def ended(self, result: ToolResult) -> schema.ToolCallProgress:
        change = schema.ToolCallProgress(
            tool_call_id=self.id,
            title=self.title(result.subject),
            status="failed" if result.failed else "completed",
            content=self.diff(result.diff) or [shown(result.text)],
        )
        if hunk := _HUNK.match(result.diff):
            context = re.match(r"(?: .*\n)*", result.diff[hunk.end() :])
            change.locations = self._places(
                max(1, int(hunk[2]) + (context[0].count("\n") if context else 0))
            )
        return change

    def diff(self, hunks: str) -> list[Content]:
        """Each hunk as its text before and after."""
        if not (path := self._argument("path")):
            return [shown(hunks)] if hunks else []
        pieces = _HUNK.split(hunks)
        found: list[Content] = []
        for start, body in zip(pieces[1::3], pieces[3::3], strict=True):
            old, new = _sides(body)
            before = None if start == "0" and not old else old
            found.append(
                schema.FileEditToolCallContent(path=self.spell(path), old_text=before, new_text=new)
            )
        if hunks.endswith("\n\\ The rest of the diff is left out\n"):
            found.append(shown("The rest of the diff is left out."))
        return found

    def _argument(self, name: str) -> str:
        return value if isinstance(value := self.arguments.get(name), str) else ""

    def _places(self, line: int | None) -> list[schema.ToolCallLocation]:
        path = "" if self.name.startswith("mcp__") else self._argument("path")
        return [schema.ToolCallLocation(path=self.spell(path), line=line)] if path else []


def arguments_of(written: str) -> dict[str, Any]:
    """Nothing, if the model erred."""
    try:
        read = json.loads(written)
        read = json.loads(as_text(json.dumps(read, ensure_ascii=False, allow_nan=False)))
    except (ValueError, RecursionError):
        return {}
    return read if isinstance(read, dict) else {}


def shown(text: str) -> Content:
    return schema.ContentToolCallContent(content=schema.TextContentBlock(text=fenced(plain(text))))


def _sides(body: str) -> tuple[str, str]:
    lines = re.findall(r"^([ +-])(.*)\n(\\ No newline)?", body, re.MULTILINE)
    old, new = (
        "".join(text + "\n" * (not unended) for mark, text, unended in lines if mark != other)
        for other in "+-"
    )
    return old, new
