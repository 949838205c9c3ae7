"""Farhand's tools under the names, and with the arguments, that each program's model is used to."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path

from farhand_proto.events_pb2 import ToolCall
from farhand_server.agents.native.channel import Json
from farhand_server.agents.native.driver import Setup
from farhand_server.agents.prompt import prompt

# For each tool that a program has a name for: that name, and its names for the arguments.
_FILE = {"path": "file_path"}
_KNOWN_AS: dict[str, dict[str, tuple[str, dict[str, str]]]] = {
    "claude": {
        "bash": ("Bash", {"background": "run_in_background"}),
        "read": ("Read", _FILE),
        "write": ("Write", _FILE),
        "edit": ("Edit", _FILE),
        "grep": ("Grep", {}),
        "find": ("Glob", {}),
    },
    # It drops a tool that is offered as its own "exec_command".
    "codex": {"bash": ("bash", {"command": "cmd", "reason": "justification"})},
}
# Arguments of the programs' own tools that ask for nothing which Farhand's would have to do.
_IDLE = {
    "Bash": ("description",),
    "Grep": ("-n", "output_mode", "head_limit"),
    "bash": ("yield_time_ms", "max_output_tokens", "login"),
}
_NO_EXEC = "There is no exec_command or shell: commands go through bash, if you are offered it"
_MILLISECONDS = {"type": "number", "description": "Milliseconds; default 120000, at most 3600000"}


class Dialect:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._known = setup, _KNOWN_AS[setup.provider.name]
        self.tools = {self._outer(tool.name): tool for tool in setup.tools}

    @property
    def note(self) -> str:
        """Farhand's own texts use its own names."""
        names = [
            f"{t.name} is {n}"
            for n, t in self.tools.items()
            if t.name != n and t.name in self._known
        ]
        told = f"Where Farhand names a tool, {', '.join(names)}" if names else _NO_EXEC
        return prompt("native_tools", names=told)

    @property
    def system(self) -> str:
        return f"{self._setup.system}\n\n{self.note}" if self.tools else self._setup.system

    def described(self) -> Iterator[Json]:
        for name, tool in self.tools.items():
            schema = {"type": "object", **tool.parameters}
            if theirs := self._arguments(tool.name):
                properties = {theirs.get(k, k): v for k, v in tool.parameters["properties"].items()}
                schema["properties"] = properties | (
                    {"timeout": _MILLISECONDS} if name == "Bash" else {}
                )
                schema["required"] = [theirs.get(key, key) for key in tool.parameters["required"]]
            yield {"name": name, "description": tool.description, "inputSchema": schema}

    def call(self, call_id: str, name: str, given: object) -> ToolCall:
        own = tool.name if (tool := self.tools.get(name)) else name
        if isinstance(given, dict):
            ours, idle = {v: k for k, v in self._arguments(own).items()}, _IDLE.get(name, ())
            given = {ours.get(k) or str(k): value for k, value in given.items() if k not in idle}
            _translate(name, given, self._setup.folder)
        return ToolCall(id=call_id, name=own, arguments=json.dumps(given))

    def _arguments(self, name: str) -> dict[str, str]:
        return self._known[name][1] if name in self._known else {}

    def _outer(self, name: str) -> str:
        if name.startswith("mcp__"):  # Both programs keep that prefix for servers of their own.
            return f"use__{name.removeprefix('mcp__')}"
        return self._known[name][0] if name in self._known else name


def _translate(name: str, arguments: Json, workspace: Path) -> None:
    """What is of another type is left for the tool to refuse."""
    match name, arguments:
        case "Bash", {"timeout": int() | float() as milliseconds}:
            arguments["timeout"] = milliseconds / 1000
        case "Grep", {"-i": bool(), "pattern": str(pattern)}:
            arguments["pattern"] = "(?i)" * arguments.pop("-i") + pattern
        case "bash", {"workdir": str(folder), "command": str(command)}:
            del arguments["workdir"]
            if (there := workspace / folder) != workspace:
                arguments["command"] = f"cd {shlex.quote(str(there))} || exit\n{command}"
