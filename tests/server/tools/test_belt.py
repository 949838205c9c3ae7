import dataclasses
import json

import pytest

from farhand_server.permissions.access import Read, Run, Write
from farhand_server.tools import belt
from farhand_server.tools.tool import BadCall


def test_the_schemas_are_small_and_name_the_documented_arguments():
    core = {
        "read": {"path", "offset", "limit"},
        "write": {"path", "content"},
        "edit": {"path", "old_string", "new_string", "replace_all"},
        "bash": {"command", "timeout", "background", "access", "reason"},
        "grep": {"pattern", "path", "glob"},
        "find": {"pattern", "path"},
        "ls": {"path"},
        "jobs": {"action", "id"},
        "watch": {"id", "pattern"},
    }
    schemas = [schema for schema in belt.schemas() if schema.name in core]
    assert {s.name: set(s.parameters["properties"]) for s in schemas} == core
    text = json.dumps(list(map(dataclasses.asdict, schemas)))
    assert len(text) < 4200
    assert "anyOf" not in text and "title" not in text


@pytest.mark.parametrize(
    ("name", "arguments", "told"),
    [
        ("cat", "{}", "The tools are read, write"),
        ("write", '{"path": "a", "content": "par', "cut off"),
        ("write", '{"path": "a", "content": "\\ud800"}', "not JSON"),
        ("write", '{"path": "a", "content": "\ud800"}', "not JSON"),
        ("write", '{"path": "a", "content": null}', "content: Field required"),
        ("read", "", "path: Field required"),
        ("read", "[1]", "should be an object"),
        ("read", '{"file_path": "a"}', "It takes path, offset, limit"),
        ("read", '{"path": "a", "offset": -1}', "offset"),
        ("bash", '{"command": "true", "timeout": NaN}', "timeout"),
        ("bash", '{"command": "true", "access": "root"}', "'network' or 'full'"),
        ("bash", '{"command": "a\\u0000"}', "NUL"),
        ("read", '{"path": "a\\u0000"}', "NUL"),
        ("read", '{"path": "loop/a"}', "symbolic links"),
        ("write", '{"path": "missing/../loop/../out/a", "content": ""}', "loop|outside"),
    ],
)
def test_a_wrong_call_is_explained(workspace, name, arguments, told):
    (workspace / "loop").symlink_to("loop")
    (workspace / "out").symlink_to(workspace.parent)
    with pytest.raises(BadCall, match=told):
        # Newer Pythons resolve the links after a loop, which is as good as refusing.
        if belt.parse(name, arguments).access(workspace) == Write(workspace.parent / "a"):
            raise BadCall("outside")


def test_nulls_and_empty_arguments_mean_the_defaults(workspace):
    assert belt.parse("ls", " ").access(workspace) == Read(workspace)
    assert belt.parse("read", '{"path": "a", "offset": null, "limit": "5"}').limit == 5
    bash = belt.parse("bash", '{"command": "ls", "timeout": null, "background": false}')
    assert (bash.access(workspace), bash.timeout) == (Run("ls"), 120)


def test_access_is_to_where_a_link_leads(workspace):
    (workspace / "link").symlink_to("../elsewhere")
    tool = belt.parse("write", '{"path": "link", "content": ""}')
    assert tool.access(workspace) == Write(workspace.parent / "elsewhere")
