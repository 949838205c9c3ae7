"""A version of a project's settings and instructions, in words, for the command and the chat."""

from collections.abc import Sequence

from farhand_client.words import clock, count
from farhand_proto.projects_pb2 import Document, SlashCommand, Version
from farhand_proto.words import clipped

Rows = list[tuple[str, str]]

_LONGEST = 100


def heading(version: Version) -> str:
    place = "/".join(filter(None, [version.project, version.folder])) or "Outside any project"
    if not version.number:
        return f"{place} · the next message stores this as a new version"
    return f"{place} · version {version.number}, from {clock(version.time)}"


def contents(version: Version, commands: Sequence[SlashCommand]) -> list[tuple[str, Rows]]:
    """Each part that has anything, under its title."""
    skills = {skill.path for skill in version.skills}
    parts = {
        "Instructions": [(each.path, _extent(each)) for each in version.documents]
        or [("none", "write them in AGENTS.md")],
        "Settings": sorted(version.settings.items()),
        "Skills": [(each.name, clipped(each.description, _LONGEST)) for each in version.skills],
        "Slash commands": [
            (f"/{each.name} {each.takes}".strip(), clipped(each.summary, _LONGEST))
            for each in commands
            if each.path not in skills
        ],
        "Mistakes": [("!", problem) for problem in version.problems],
    }
    return [(title, rows) for title, rows in parts.items() if rows]


def _extent(document: Document) -> str:
    lines = count(document.text.count("\n") + 1, "line")
    return f"{lines}, for {', '.join(document.patterns)}" if document.patterns else lines
