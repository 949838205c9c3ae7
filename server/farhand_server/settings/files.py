"""The machine's settings file and each project's: reading both as one, and changing either."""

import contextlib
import functools
import json
import os
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from farhand_proto.home import Home
from farhand_server.errors import Invalid
from farhand_server.settings.reading import Values, as_toml, build, mistake_in, parse, read_text
from farhand_server.settings.salvage import salvage
from farhand_server.settings.schema import Settings, fields

PROJECT_FOLDER = ".farhand"
_FILE = "config.toml"
# What `set` last wrote in each file.
_AS_SET: dict[Path, str] = {}


@dataclass(frozen=True)
class Loaded:
    settings: Settings
    # The keys that a file sets, each with the file whose word counts.
    sources: dict[str, Path]
    # `shell.prelude` comes with the repository, so it needs the user's trust.
    prelude_is_foreign: bool
    # For each file that has one, a sentence on its first mistake.
    mistakes: tuple[str, ...] = ()
    # What could not be read may have been rules that deny.
    lost_denials: bool = False
    # The mistake, if it may have cost a limit on spend, the switch for memory, or the saved model.
    lost_limits: str = ""
    lost_memory: str = ""
    lost_model: str = ""

    def sound(self) -> "Loaded":
        """For whoever reports on the files themselves. Raises Invalid."""
        if self.mistakes:
            raise Invalid(self.mistakes[0])
        return self


class SettingsFiles:
    def __init__(self, home: Home) -> None:
        self.machine = home.root / _FILE

    def of_project(self, workspace: Path) -> Path:
        return _file_of(workspace)

    def load(self, workspace: Path | None = None) -> Loaded:
        """Cheap enough for every step, so that an edit counts at once."""
        project = workspace and self.of_project(workspace)
        project = None if project == self.machine else project
        return _load(self.machine, stamp(self.machine), project, project and stamp(project))

    def set(self, key: str, typed: str | None, workspace: Path | None) -> Path:
        """Set a key to a value as typed on a command line, or remove it. Comments are kept."""
        import tomlkit

        path = self.of_project(workspace) if workspace else self.machine
        if workspace and not path.resolve().is_relative_to(workspace):
            raise Invalid(f"{path} is a link that leads out of the project.")
        as_toml(text := read_text(path), path)
        document: Any = tomlkit.parse(text)
        table, _, name = key.rpartition(".")
        holder = document.get(table, {}) if table else document
        if not isinstance(holder, dict):
            raise Invalid(f"{path}: {table} should be a table. Mend that line first.")
        if typed is not None:
            value = _value(key, typed, of_project=path != self.machine)
            (document.setdefault(table, {}) if table else document)[name] = value
        elif name in holder:
            del holder[name]
        elif key in fields():
            return path
        else:
            raise Invalid(mistake_in(key, None, of_project=False))
        path.parent.mkdir(exist_ok=True)
        replace_file(path.resolve(), text := tomlkit.dumps(document), 0o666 if workspace else 0o600)
        _AS_SET[path] = text
        return path

    def drop_denial(self, rule: str, workspace: Path) -> bool:
        """Take a deny rule out of each file that has it. False if neither does."""
        found = False
        for path, project in ((self.machine, None), (self.of_project(workspace), workspace)):
            values = parse(read_text(path), path, of_project=path != self.machine)
            if rule in (rules := values.get("permissions.deny", [])):
                rest = [each for each in rules if each != rule]
                self.set("permissions.deny", spelled(rest) if rest else None, project)
                found = True
        return found


@functools.lru_cache(256)
def _file_of(workspace: Path) -> Path:
    return workspace / PROJECT_FOLDER / _FILE


def holds_only_what_was_set(folder: Path) -> bool:
    """Whether a project's folder that has just appeared is the user's own doing."""
    path = folder / _FILE
    if path not in _AS_SET or os.path.realpath(path) != str(path):
        return False
    try:
        return os.listdir(folder) == [_FILE] and read_text(path) == _AS_SET[path]
    except (OSError, Invalid):
        return False


def spelled(value: object) -> str:
    """As TOML has it, which for every setting's type is as JSON has it."""
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return json.dumps(whole, ensure_ascii=False).replace("\x7f", "\\u007f")


def value_of(key: str, typed: str) -> Any:
    return _value(key, typed, of_project=False)


def _value(key: str, typed: str, *, of_project: bool) -> Any:
    """The first reading that the key takes: as a TOML value, as bare words, as a list of one."""
    readings: list[Any] = [typed, typed.lower(), [typed]]
    with contextlib.suppress(ValueError, RecursionError):
        literal = typed.lower() if typed.lower() in ("true", "false") else typed
        readings.insert(0, tomllib.loads(f"value = {literal}")["value"])
    mistakes = [mistake_in(key, reading, of_project=of_project) for reading in readings]
    if all(mistakes):
        raise Invalid(next((each for each in mistakes if "valid list" not in each), mistakes[0]))
    return readings[mistakes.index("")]


def replace_file(path: Path, text: str, new_mode: int) -> None:
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    draft.touch(new_mode, exist_ok=False)
    try:
        if path.exists():
            draft.chmod(path.stat().st_mode)
        with draft.open("w", encoding="utf-8", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_ctime_ns


@functools.lru_cache(64)
def _load(machine: Path, _stamp: object, project: Path | None, _project_stamp: object) -> Loaded:
    files = [salvage(machine, of_project=False)]
    values = files[0].values
    sources = dict.fromkeys(values, machine)
    theirs: Values = {}
    if project:
        files.append(salvage(project, of_project=True))
        theirs = {k: v for k, v in files[1].values.items() if not _loosens(k, v, values.get(k))}
        if "permissions.deny" in theirs:
            theirs["permissions.deny"] += values.get("permissions.deny", [])
        sources |= dict.fromkeys(theirs, project)
    lost = any("denials" in file.lost for file in files)
    meanwhile = "the agent has no use of files or commands" if lost else "edits and commands ask"
    mistakes = [f"{f.mistake} Until that is mended, {meanwhile}." for f in files if f.mistake]
    if mistakes:
        theirs |= {"permissions.edits": "ask", "permissions.commands": "ask"}
    if any("gate" in file.lost for file in files):
        theirs["review.gate"] = True
    if lost_memory := next((file.mistake for file in files if "memory" in file.lost), ""):
        theirs["memory.enabled"] = False
    return Loaded(
        build(values | theirs),
        sources,
        "shell.prelude" in theirs,
        tuple(mistakes),
        lost,
        lost_limits=next((file.mistake for file in files if "limits" in file.lost), ""),
        lost_memory=lost_memory,
        lost_model=files[0].mistake if "model" in files[0].lost else "",
    )


def _loosens(key: str, theirs: Any, machines: Any) -> bool:
    """Whether a project's value would allow more than the machine's."""
    if key.startswith("limits."):
        return not theirs or bool(machines and machines <= theirs)
    if key in ("sandbox.enabled", "memory.enabled"):
        return bool(theirs)
    if key == "review.gate":
        return not theirs
    return key in ("permissions.edits", "permissions.commands") and theirs != "ask"
