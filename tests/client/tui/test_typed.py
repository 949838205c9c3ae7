import itertools
import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farhand_client.errors import Failure
from farhand_client.tui import commands, entries
from farhand_client.tui.keyboard import Parser
from farhand_client.tui.keys import key_rows
from farhand_client.tui.pastes import Pastes
from farhand_client.tui.paths import dropped_files
from farhand_proto.events_pb2 import UserMessage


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


def test_every_command_has_its_action_and_is_in_the_manual():
    manual = (Path(__file__).parents[3] / "docs" / "chat.md").read_text()
    for command in commands.COMMANDS:
        module, _, function = command.action.partition(".")
        assert callable(getattr(import_module(f"farhand_client.tui.actions.{module}"), function))
        assert re.search(f"`/{command.name}[ `]", manual), command.name


@pytest.mark.parametrize("text", ["!rm -rf build", "/quit", "/nonsense now"])
def test_a_message_that_comes_back_to_the_box_is_still_a_message(text):
    draft = entries.draft_of(UserMessage(text=text))
    assert commands.parse(draft) is None
    assert not draft.startswith("!")
    assert draft.strip() == text


LOOKALIKE = "[paste 1: 12 lines]"


@given(st.lists(st.tuples(st.sampled_from(["a", "你", LOOKALIKE]), st.integers(0, 1100))))
def test_pastes_unfold_to_what_was_pasted_even_in_the_next_chat(pasted):
    texts = [f"{piece}\n" * 12 + "x" * length for piece, length in pasted]
    pastes, later = Pastes(), Pastes()
    draft = " and ".join(map(pastes.fold, texts))
    assert "\n" not in draft
    assert pastes.unfold(draft) == " and ".join(texts)
    later.fold("another\n" * 12)
    assert later.unfold(later.join(pastes.split(draft))) == " and ".join(texts)


KEYED = "a\x1b[200~one\r\x1b[20two\x1b[201~b\x1b[200~\x1b[201~c"


@given(st.lists(st.integers(0, len(KEYED)), max_size=30))
def test_a_paste_is_one_key_wherever_the_reads_cut_it(cuts):
    keys = []
    parser = Parser(lambda key: keys.append(key.data))
    for start, end in itertools.pairwise([0, *sorted(cuts), len(KEYED)]):
        parser.feed(KEYED[start:end])
    assert keys == ["a", "one\r\x1b[20two", "b", "", "c"]


def test_the_keys_fit_the_smallest_usual_window():
    rows = key_rows(80)
    assert len(rows) <= 20
    assert max(len("".join(text for _, text in row).rstrip()) for row in rows) <= 80
