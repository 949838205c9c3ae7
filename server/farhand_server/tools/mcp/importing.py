"""Copies the servers of another program's file into the user's own."""

import json
import tomllib
from pathlib import Path
from typing import Any

from farhand_proto.wire import MIB
from farhand_server.errors import Invalid, NotFound
from farhand_server.settings.files import replace_file
from farhand_server.settings.reading import LARGEST_FILE, read_text
from farhand_server.tools.mcp.files import (
    document_of,
    entry_of,
    parse,
    servers_in,
    without_comments,
)

# Claude Code keeps its history in the same file.
_LARGEST = 32 * MIB
_USUAL = (
    ".claude.json",
    ".codex/config.toml",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    "Library/Application Support/Claude/claude_desktop_config.json",
)


def usual_files() -> list[Path]:
    """Those of other programs that exist. None is opened until the user names it."""
    return [path for name in _USUAL if (path := Path.home() / name).is_file()]


def copy(source: Path, own: Path) -> tuple[list[str], list[str]]:
    """The names that were added, and a sentence for each server that was not. Raises Refusal."""
    if without_comments(text := read_text(own)) != text:
        raise Invalid(f"{own} has comments, which would be lost. Copy the servers by hand.")
    document = document_of(text, own) or {"mcpServers": {}}
    servers = servers_in(document, own)
    added, left = [], []
    for name, written in _servers_of(source).items():
        try:
            if name in servers:
                raise ValueError("is there already")
            entry_of(name, written)
        except ValueError as mistake:
            left.append(f"{json.dumps(name[:100])} {mistake}.")
        else:
            servers[name] = written
            added.append(name)
    text = json.dumps(document, indent=2, default=str) + "\n"
    if len(text) > LARGEST_FILE:
        raise Invalid(f"{own} would be over {LARGEST_FILE // 1024} KB. Copy some servers by hand.")
    if added:
        parse(text, own)
        replace_file(own.resolve(), text, 0o600)
    return added, left


def _servers_of(source: Path) -> dict[str, Any]:
    try:
        if not source.is_file() or source.stat().st_size > _LARGEST:
            raise NotFound(f"{source} is not a file of at most {_LARGEST // MIB} MB.")
        text = source.read_text("utf-8-sig")
        is_toml = source.suffix.lower() == ".toml"
        document = tomllib.loads(text) if is_toml else document_of(text, source)
    except OSError as error:
        raise Invalid(f"Cannot read {source}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise Invalid(f"Cannot read {source}: {error}.") from None
    try:
        servers = servers_in(document, source)
    except Invalid:
        raise NotFound(f"{source} has no list of MCP servers that Farhand can take.") from None
    return {name: _from_codex(each) if is_toml else each for name, each in servers.items()}


def _from_codex(written: Any) -> Any:
    if not isinstance(written, dict):
        return written
    kept = {
        k: written[k] for k in ("command", "args", "env", "cwd", "url", "enabled") if k in written
    }
    plain, named = (written.get(key) for key in ("http_headers", "env_http_headers"))
    headers = plain if isinstance(plain, dict) else {}
    if isinstance(named, dict):
        headers |= {header: f"${{{variable}}}" for header, variable in named.items()}
    if variable := written.get("bearer_token_env_var"):
        headers["Authorization"] = f"Bearer ${{{variable}}}"
    more = {"headers": headers, "timeout": written.get("tool_timeout_sec")}
    return kept | {key: value for key, value in more.items() if value}
