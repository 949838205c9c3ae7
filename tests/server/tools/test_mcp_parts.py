"""MCP files, names and schemas, and a server's rest."""

import json
import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farhand_server.errors import Invalid
from farhand_server.tools.mcp import files, importing
from farhand_server.tools.mcp.launch import briefly, expand, launch_of
from farhand_server.tools.mcp.schemas import portable, valid_names
from farhand_server.tools.mcp.server import Server
from farhand_server.tools.mcp.wire import Fault
from harness.machine import is_alive
from harness.mcp_server import entry

WRITTEN = """{
  "mcpServers": {
    "good": {"command": "serve", "args": ["--port", 80], "timeout": 5000},
    "bad": {"command": "serve", "args": "--port"},
    "far": {"type": "Streamable-HTTP", "url": "https://me:word@example.org/secret"}
  }
}"""
KEYWORDS = """type properties items required anyOf oneOf allOf enum const $ref $defs default
description additionalProperties minimum exclusiveMinimum maxItems object array string # #/items"""
words = st.sampled_from(KEYWORDS.split())
leaves = words | st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
values = st.recursive(
    leaves, lambda it: st.lists(it, max_size=3) | st.dictionaries(words, it), max_leaves=12
)


def test_a_file_reads_the_same_however_it_is_saved_and_a_mistake_has_its_line(tmp_path):
    (path := tmp_path / "mcp.json").write_text(WRITTEN)
    plain = files.read(path)
    good, far = plain.entries
    assert (good.words, good.seconds, far.transport) == (("serve", "--port", "80"), 5, "http")
    assert briefly(far) == "https://example.org"
    assert plain.mistakes == (
        f'{path}, line 4: the MCP server "bad" should have a list as its "args".',
    )
    path.write_bytes(WRITTEN.replace("\n", "\r\n").encode("utf-8-sig"))
    assert files.read(path) == plain
    path.write_text(WRITTEN.replace('"args": "', '"args" "'))
    assert files.read(path).mistakes[0].startswith(f"{path}, line 4: this is not JSON")
    for text in ("[]", '{"mcpServers": 1}', "[" * 60_000, '{"servers": {"\\ud800": {}}}'):
        path.write_text(text)
        assert "line 1" in files.read(path).mistakes[0]


def test_a_file_reads_as_readmes_and_editors_write_it(tmp_path):
    pasted = """{ // "not": a server
      "line": {"command": "npx -y 'a b'", "env": {"A": "$TOKEN", "B": "$5 // /* ,}"},},
      /* two
         lines */
      "old": {"url": "https://example.org/sse?a=1", "timeout": 1800},
      "copilot": {"type": "local", "command": "/my tools/serve"},
      "cline": {"transportType": "sse", "url": "https://example.org/events"},
      "asks": {"command": "serve", "env": {"KEY": "${input:key}"}},
    }"""
    read = files.parse(pasted, tmp_path)
    line, old, copilot, cline = read.entries
    assert line.words == ("npx", "-y", "a b") and copilot.words == ("/my tools/serve",)
    assert line.pairs == (("A", "${TOKEN}"), ("B", "$5 // /* ,}"))
    assert (old.transport, old.seconds, cline.transport) == ("sse", 1800, "sse")
    assert 'line 8: the MCP server "asks" has an ${input:' in read.mistakes[0]
    (own := tmp_path / "mcp.json").write_text(pasted)
    with pytest.raises(Invalid, match="comments, which would be lost"):
        importing.copy(own, own)


def test_secrets_are_taken_out_of_results_and_ordinary_values_are_not(tmp_path):
    arguments = ["--api-key", "secret-1", "--token=secret-2", "-e", "GH_TOKEN=secret-3"]
    arguments += ["--header", "Authorization: Bearer secret-4", "--no-auth", "--verbose"]
    arguments += ["postgres://postgres:postgres@db", "mysql://me:secret-5@db"]
    plain = {"PROJECT_KEY": "BACKEND", "MAX_TOKENS": "100000", "KEY_FILE": "/etc/app.pem"}
    plain |= {"GIT_AUTHOR_NAME": "Some Person"}
    written = {"command": "serve", "args": arguments, "env": plain | {"PASSWORD": "secret-6"}}
    launch = launch_of(files.entry_of("it", written), tmp_path, {}, {}, "")
    assert "secret" not in launch.without_secrets(" ".join(f"secret-{n}" for n in range(1, 7)))
    ordinary = " ".join([*plain.values(), "postgres", "--verbose"])
    assert launch.without_secrets(ordinary) == ordinary


def test_variables():
    known = {"A": "${B}", "EMPTY": ""}
    assert expand("${A} ${env:A} ${EMPTY:-x} ${NO:-} ${EMPTY}$A", known) == "${B} ${B} x  $A"
    with pytest.raises(KeyError, match="NO"):
        expand("${NO}", known)


def test_servers_are_copied_from_other_programs(tmp_path):
    own, claude, codex = (tmp_path / name for name in ("mcp.json", "claude.json", "config.toml"))
    claude.write_text(WRITTEN)
    codex.write_text(
        '[mcp_servers.good]\ncommand = "other"\n'
        '[mcp_servers.docs]\nurl = "https://example.org"\nbearer_token_env_var = "DOCS"\n'
    )
    assert importing.copy(claude, own)[0] == ["good", "far"]
    assert importing.copy(codex, own) == (["docs"], ['"good" is there already.'])
    assert files.read(own).entries[-1].pairs == (("Authorization", "Bearer ${DOCS}"),)
    assert own.stat().st_mode & 0o777 == 0o600


@settings(max_examples=50)
@given(st.sets(st.text("aA_.é-", max_size=14)))
def test_names_are_valid_and_unique(names):
    valid = valid_names(names, 12)
    assert len({name.lower() for name in valid.values()}) == len(names)
    assert all(re.fullmatch("[A-Za-z0-9_-]{1,12}", n) and "__" not in n for n in valid.values())


@settings(max_examples=40)
@given(st.dictionaries(words, values, max_size=4))
def test_any_schema_becomes_a_valid_one(given_schema):
    from jsonschema import Draft202012Validator

    schema, _ = portable({"properties": {"a": given_schema}} | given_schema)
    Draft202012Validator.check_schema(json.loads(json.dumps(schema, allow_nan=False)))
    assert set(schema) == {"type", "properties", "required"}


def test_references_are_written_out_and_choices_leave_the_top():
    tree = {
        "type": "object",
        "properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/t"}}},
    }
    given_schema = {
        "$defs": {"t": tree},
        "allOf": [{"properties": {"tree": {"$ref": "#/$defs/t"}}, "required": ["tree"]}],
        "oneOf": [{"properties": {"ids[]": {"type": "array"}}, "required": ["ids[]"]}],
    }
    schema, renamed = portable(given_schema)
    assert schema["required"] == ["tree"] and renamed == {"ids": "ids[]"}
    assert schema["properties"] == {
        "ids": {"type": "array", "items": {}},
        "tree": {"type": "object", "properties": {"children": {"type": "array", "items": {}}}},
    }


async def test_an_idle_or_hung_server_is_let_go_and_comes_back(tmp_path):
    launch = launch_of(files.entry_of("it", entry()), tmp_path, {}, os.environ, "")
    server = Server(launch, idle_seconds=0.01)
    await server.learn(again=True)
    tools = {tool.name: tool for tool in server.tools}

    async def pid():
        returned = await server.call(tools["about"], {}, print)
        return json.loads(returned["content"][0]["text"])["pid"]

    first = await pid()
    await server.stopped()
    assert not is_alive(first) and server.is_at_rest
    second = await pid()
    server.launch = launch_of(files.entry_of("it", entry(timeout=0.1)), tmp_path, {}, {}, "")
    with pytest.raises(Fault, match="did not answer within"):
        await server.call(tools["hang"], {}, print)
    await server.stopped()
    assert second != first and not is_alive(second)
