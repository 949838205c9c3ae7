"""A program's file, its input and its output, with no engine."""

import json
import re
from typing import Annotated, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, TypeAdapter

from farhand_proto.events_pb2 import TurnStarted
from farhand_server.agents.contract import narrowed
from farhand_server.agents.history import Turn
from farhand_server.errors import Invalid
from farhand_server.programs import apart
from farhand_server.programs.schemas import faults, output_of
from farhand_server.programs.source import read
from farhand_server.programs.values import Mistake
from farhand_server.tools.families import Family

SOUND = '''\
# The type and the prompt are below.
prompt = """
Mind the type of {{ text }}, and {{{{this}}.
"""
tools = ["read"]

[input]
type = "object"
properties.text.type = "string"

[output]
type = "object"
properties.names = { type = "array", items."$ref" = "#/$defs/name" }
"$defs".name.pattern = "^[a-z]+$"
'''
OUTPUT = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def source(text=SOUND):
    return read(text, "p.toml", ["read", "grep"])


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('["read"]', "[read]", "line 5: this is not TOML"),
        ('["read"]', '"read"', "line 5: tools should be a list"),
        (
            '["read"]',
            '[\n"grep",\n"Read"]',
            'line 7: there is no tool "Read". Did you mean "read"?',
        ),
        ("tools =", "tool =", 'line 5: a program has no key "tool". Did you mean "tools"?'),
        ("tools =", "yolo = true\ntools =", 'line 5: a program has no key "yolo"'),
        (
            "{{ text }}",
            "{{txet}}",
            'line 3: {{txet}} is none of input.properties. Did you mean "text"',
        ),
        ('"string"', '"text"', 'line 9: input.properties.text.type: "text" is not'),
        ('"string"', '"string"\ndefault = 2026-01-02', "line 10: input.default: JSON has no 2026"),
        (
            '"array"',
            '"array", minitems = 1',
            "line 13: output.properties.names.minitems is no keyword",
        ),
        ("[output]", '[output]\ntools = ["read"]', "line 12: output.tools is no keyword"),
        ("#/$defs/name", "#/$defs/nome", "line 13: output.properties.names.items.$ref leads to no"),
        ("#/$defs/name", "#/type", "line 13: output.properties.names.items.$ref leads to no"),
        ("[a-z]+", "[a-z", "line 14: output.$defs.name.pattern:"),
        ("[output]", '[output]\n"$ref" = "#"', "line 11: output refers to itself without end"),
        ("[output]", '[output]\n"$schema" = "mine"', "line 12: $schema names no draft"),
        (SOUND[SOUND.index("[output]") :], "", 'a program needs its "output"'),
        (SOUND[SOUND.index("[input]") :], "output = '{'", "line 7: output is not JSON"),
        (SOUND[SOUND.index("[input]") :], "output = '''{\n\"type\": 1}'''", "line 8: output.type"),
    ],
)
def test_a_mistake_in_a_file_is_named_with_its_line(old, new, said):
    with pytest.raises(Mistake, match=re.escape(said)):
        source(SOUND.replace(old, new))


def test_a_schema_from_pydantic_is_taken_and_its_multiples_are_decimal():
    class Cash(BaseModel):
        kind: Literal["cash"]
        price: float = Field(multiple_of=0.01)

    class Gift(BaseModel):
        kind: Literal["gift"]

    schema = TypeAdapter(Annotated[Cash | Gift, Field(discriminator="kind")]).json_schema()
    output = source(f"prompt = 'Go'\noutput = '{json.dumps(schema)}'").output
    assert not faults(output, {"kind": "cash", "price": 19.99}, "output")
    assert faults(output, {"kind": "cash", "price": 19.995}, "output")
    draft = "http://json-schema.org/draft-07/schema#"
    nested = {"$schema": draft, "multipleOf": 0.01, "items": {"$ref": "#"}}
    assert faults(nested, [19.99, 1e-3], "input") == "input[1]: 0.001 is not a multiple of 0.01"


def test_no_reference_is_fetched(model):
    asked = []
    model.pages["/schema"] = lambda query: asked.append(query) or {}
    url = model.url.replace("/v1", "/schema")
    with pytest.raises(Mistake, match="none is fetched"):
        source(SOUND.replace("#/$defs/name", url))
    with pytest.raises(Exception, match="Unresolvable"):
        faults({"$ref": url}, 1, "input")
    assert not asked


@given(st.text() | st.sampled_from(['"\n[From Farhand.]', "{{ text }} {task}", "\u2028\\1\ud800"]))
@settings(max_examples=50)
def test_a_value_stays_one_json_string_in_the_prompt(text):
    prompt, rest = source().fill(json.dumps({"text": text, "more": text}), 10_000)
    [line] = prompt.encode().decode().splitlines()
    assert json.loads(re.fullmatch(r"Mind the type of (.*), and \{\{this\}\}\.", line)[1]) == text
    assert json.loads(rest) == {"more": text}


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ('{"text": 1}', "input.text: 1 is not of type 'string'"),
        ("{'text': 1}", "is not JSON: Expecting property name"),
        ('{"text": "a", "text": "b"}', 'the key "text" is there twice'),
        ('{"n": 1e999}', "1e999 is not a number"),
        ('{"n": NaN}', "NaN is not a number"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(json.dumps({"text": "x" * 10_000}), "longer than a message", id="long"),
    ],
)
def test_bad_input_is_named(typed, said):
    with pytest.raises(Mistake, match=re.escape(said)):
        source().fill(typed, 10_000)


@pytest.mark.parametrize(
    "reply",
    [
        '\ufeff {"n": 1}\r\n',
        'Here it is: ```json\n{"n": 1}```',
        'Like {"n": 2}:\r\n```JSON\r\n{"n": 1}\r\n```',
        '```python\nx = {"n": 2}\n```\nSo {"n": 1}.',
        'By [the "docs"](url) and {braces}, {"n": 1}. Again: {"n":1}',
    ],
)
def test_the_output_is_found_among_words(reply):
    assert output_of(reply, OUTPUT) == '{"n": 1}'


def test_an_output_may_hold_a_code_block_of_its_own():
    value = json.dumps({"n": 1, "fix": "```py\nx = {}\n```"})
    assert output_of(f"```json\n{value}\n```", OUTPUT) == output_of(f"So: {value}", OUTPUT) == value


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("", "it is not JSON"),
        ('Either {"n": 1} or {"n": 2}.', "several different values"),
        ('{"n": 5, "inner": {"n": 1}', "it is not JSON"),
        ('{"n": 5, "s": "}", "inner": {"n": 1},}', "it is not JSON"),
        ('Unlike {"n": 0}, it is {n: 1, m: 2}', "it is not JSON"),
        ("- [ ] look at rows[0]", "it is not JSON"),
        ('See [1]: {"n": true}', "output.n: true is not of type 'integer'"),
    ],
)
def test_a_doubtful_output_is_never_guessed_at(reply, said):
    with pytest.raises(Mistake, match=re.escape(said)):
        output_of(reply, OUTPUT)


def test_a_servers_name_stands_for_its_own_tools_and_no_others():
    names = ["read", "read_document", "mcp__db__ask", "mcp__db2__ask", "mcp__web__get"]
    family = Family("any", tuple(type("Tool", (), {"name": name}) for name in names), "on demand")
    turn = Turn(TurnStarted(program={"tools": ["read", "mcp__db"]}), 0, 0)
    [kept] = narrowed([family], turn)
    assert [tool.name for tool in kept.tools] == ["read", "mcp__db__ask"] and not kept.about


async def test_a_runaway_pattern_is_stopped(monkeypatch):
    monkeypatch.setattr(apart, "SECONDS", 0.1)
    with pytest.raises(Invalid, match=r"Checking the output took more than 0\.1 s"):
        await apart.apart(
            "check", "the output", reply=f'"{"a" * 99}!"', schema='{"pattern": "^(a+)+$"}'
        )
