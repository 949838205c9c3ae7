"""Reads the usual `mcpServers` JSON: each server as written, and each mistake with its line."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from farhand_server.errors import Invalid
from farhand_server.permissions.places import spell
from farhand_server.settings.files import stamp
from farhand_server.settings.reading import read_text

OWN_FILE = "mcp.json"
PROJECT_FILE = ".mcp.json"
USUAL_SECONDS = 120
MOST_SECONDS = 3600
MOST_SERVERS = 50

Pairs = tuple[tuple[str, str], ...]
Transport = Literal["stdio", "http", "sse"]

_TRANSPORTS: dict[str, Transport] = {
    "stdio": "stdio",
    "local": "stdio",
    "remote": "http",
    "http": "http",
    "streamablehttp": "http",
    "sse": "sse",
}
_EXAMPLE = '{"mcpServers": {"NAME": {"command": "PROGRAM", "args": []}}}'
_UNUSABLE = re.compile("[\0\ud800-\udfff]")
_STRING = r'("(?:[^"\\\n]++|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[}}\]])")
# How Gemini CLI names a variable.
_BARE_VARIABLE = re.compile(r"\A(Bearer )?\$([A-Z_][A-Z0-9_]*)\Z")


@dataclass(frozen=True)
class Entry:
    """One server. Its variables are not yet expanded."""

    name: str
    transport: Transport
    # The program and its arguments, or else the URL alone.
    words: tuple[str, ...]
    # A program's environment, or a URL's headers.
    pairs: Pairs = ()
    folder: str = ""
    seconds: float = USUAL_SECONDS
    disabled: bool = False
    # Counts only in the user's own file. None leaves it to Farhand.
    sandbox: bool | None = None


@dataclass(frozen=True)
class ServerFile:
    path: Path
    entries: tuple[Entry, ...] = ()
    # Whole sentences. A mistake in one server leaves the others usable.
    mistakes: tuple[str, ...] = ()


def read(path: Path) -> ServerFile:
    """A missing file has no servers. Cheap enough for every step."""
    return _read(path, stamp(path))


@lru_cache(64)
def _read(path: Path, _stamp: object) -> ServerFile:
    try:
        return parse(read_text(path), path)
    except Invalid as error:
        return ServerFile(path, mistakes=(str(error),))


def of_editor(text: str) -> ServerFile:
    """Those that an editor hands over with a message. Raises Invalid."""
    return parse(text, Path("the editor's settings"))


def parse(text: str, path: Path) -> ServerFile:
    """Raises Invalid if nothing of the file can be used."""
    entries, mistakes = [], []
    for name, written in servers_in(document_of(text, path), path).items():
        try:
            entries.append(entry_of(name, written))
        except ValueError as mistake:
            where = f"{path}, line {_line_of(name, text)}"
            mistakes.append(f"{where}: the MCP server {_quoted(name)} {mistake}.")
    return ServerFile(path, tuple(entries), tuple(mistakes))


def without_comments(text: str) -> str:
    """Each line keeps its number."""
    return _COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)


def document_of(text: str, path: Path) -> Any:
    """Editors allow comments and last commas in these files, and READMEs have them."""
    text = _LAST_COMMA.sub(r"\1", without_comments(text))
    try:
        return json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise Invalid(f"{path}, line {error.lineno}: this is not JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise Invalid(f"{path}, line 1: this is nested too deeply, or a number is huge.") from None


def servers_in(document: Any, path: Path) -> dict[str, Any]:
    """VS Code and Codex have their own words for `mcpServers`, and many READMEs leave it out."""
    servers = None
    if isinstance(document, dict):
        if named := [key for key in ("mcpServers", "servers", "mcp_servers") if key in document]:
            servers = document[named[0]]
        elif all(
            isinstance(it, dict) and it.keys() & {"command", "url"} for it in document.values()
        ):
            servers = document
        elif isinstance(inner := document.get("mcp"), dict):
            servers = inner.get("servers")
    if not isinstance(servers, dict):
        raise Invalid(f"{path}, line 1: it should have the form {_EXAMPLE}.")
    if len(servers) > MOST_SERVERS:
        raise Invalid(f"{path}, line 1: a file may have {MOST_SERVERS} MCP servers.")
    return servers


def entry_of(name: str, written: Any) -> Entry:
    """Raises ValueError, with words that can follow the server's name."""
    if not name.strip() or len(name) > 100 or not name.isprintable():
        raise ValueError("needs a name of 1 to 100 printable characters")
    if not isinstance(written, dict):
        raise ValueError('should be an object with a "command" or a "url"')
    url = next(filter(None, (_text(written, key) for key in ("url", "serverUrl", "httpUrl"))), "")
    command = _text(written, "command")
    usual = "stdio" if command else "sse" if re.match(r"[^?]*/sse/?(\?|\Z)", url) else "http"
    stated = (written.get(key) for key in ("type", "transport", "transportType"))
    kind = re.sub("[-_ ]", "", str(next(filter(None, stated), usual)).lower())
    if not (transport := _TRANSPORTS.get(kind)):
        raise ValueError('has a "type" that is not stdio, http or sse')
    if not (command if transport == "stdio" else url):
        raise ValueError('needs a "command" to run over stdio, or a "url" to reach over http')
    arguments = written.get("args") or []
    if not isinstance(arguments, list):
        raise ValueError('should have a list as its "args"')
    if not isinstance(sandbox := written.get("sandbox"), bool | None):
        raise ValueError('should have true or false as its "sandbox"')
    if "envFile" in written:
        raise ValueError('has an "envFile", which is not read. Name its variables in "env"')
    words = (command, *(_scalar(each, "args") for each in arguments))
    if not arguments and re.match(r"[\w.-]+ ", command):  # A whole command line, as Cursor takes.
        try:
            words = tuple(shlex.split(command))
        except ValueError:
            raise ValueError('has a quote that is not closed in its "command"') from None
    return Entry(
        name,
        transport,
        words if transport == "stdio" else (url,),
        _pairs(written, "env" if transport == "stdio" else "headers"),
        _text(written, "cwd"),
        _seconds(written.get("timeout")),
        disabled=written.get("disabled") is True or written.get("enabled") is False,
        sandbox=sandbox,
    )


def _text(written: Mapping[str, Any], key: str) -> str:
    if not isinstance(value := written.get(key) or "", str):
        raise ValueError(f'should have a string as its "{key}"')
    return _scalar(value, key).strip()


def _scalar(value: Any, key: str) -> str:
    if not isinstance(value, str | int | float):
        raise ValueError(f'should have only strings in its "{key}"')
    text = value if isinstance(value, str) else json.dumps(value)
    if _UNUSABLE.search(text):
        raise ValueError(f'has a NUL or half a character in its "{key}"')
    if "${input:" in text:
        raise ValueError(f'has an ${{input:…}} in its "{key}". Name a variable, as ${{TOKEN}}')
    return text


def _pairs(written: Mapping[str, Any], key: str) -> Pairs:
    if not isinstance(pairs := written.get(key) or {}, dict):
        raise ValueError(f'should have an object as its "{key}"')
    if not all(re.fullmatch(r"[\w.-]+", name, re.ASCII) for name in pairs):
        raise ValueError(f'has a name in its "{key}" with more than letters, digits and _.-')
    return tuple(
        (name, _BARE_VARIABLE.sub(r"\1${\2}", _scalar(value, key))) for name, value in pairs.items()
    )


def _seconds(timeout: Any) -> float:
    """Some programs write it in seconds, and some in milliseconds."""
    if timeout is None:
        return USUAL_SECONDS
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not timeout > 0:
        raise ValueError('should have a number of seconds as its "timeout"')
    return float(min(timeout, MOST_SECONDS * 1000) / 1000 if timeout > MOST_SECONDS else timeout)


def _line_of(name: str, text: str) -> int:
    spellings = (re.escape(json.dumps(name, ensure_ascii=each)) for each in (False, True))
    found = re.search(rf"(?:{'|'.join(spellings)})\s*:", text)
    return text.count("\n", 0, found.start() if found else 0) + 1


def _quoted(name: str) -> str:
    return f'"{spell(name[:100].encode(errors="replace").decode())}"'
