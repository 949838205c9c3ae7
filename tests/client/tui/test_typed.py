import shlex

import pytest

from farhand_client.errors import Failure
from farhand_client.tui import commands
from farhand_client.tui.paths import dropped_files


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "Screen Shot (1) é.png"
    path.write_bytes(b"png")
    return path


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda path: f"{shlex.quote(str(path))} ",
        lambda path: f'"{path}"',
        lambda path: "".join(f"\\{c}" if c in " ()" else c for c in str(path)),
        lambda path: f"{path.as_uri()}\n",
    ],
)
def test_a_dropped_file_is_known_however_the_terminal_spells_it(file, spell):
    assert dropped_files(spell(file)) == [file]


def test_a_paste_that_is_more_or_less_than_paths_of_files_names_none(file, monkeypatch):
    monkeypatch.chdir(file.parent)
    quoted = shlex.quote(str(file))
    for text in (file.name, f"look at {quoted}", str(file.parent), "", "it's", "~\0", "/" * 9999):
        assert dropped_files(text) == []


@pytest.mark.parametrize("draft", ["/etc/hosts is wrong", "/tmp is full", " /new", "// why?", "a"])
def test_a_message_may_begin_with_a_path(draft):
    assert commands.parse(draft) is None


@pytest.mark.parametrize(
    ("draft", "sentence"),
    [("/qit", "Did you mean /quit"), ("/get", "/get PATH"), ("/new plan: do it", "as: /new")],
)
def test_a_mistyped_command_is_refused(draft, sentence):
    with pytest.raises(Failure, match=sentence):
        commands.parse(draft)
