"""Finding, keeping and deleting conversations, and what helps with a draft."""

import json
import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farhand_client.errors import Refused
from farhand_proto import library_pb2 as api
from farhand_proto.conversations_pb2 import ListRequest, OpenRequest
from farhand_proto.drafting_pb2 import ImproveRequest, PathsRequest
from farhand_proto.wire import new_id
from farhand_server.errors import Invalid
from farhand_server.store.passages import _query
from harness.model import call


def found(chat, words):
    hits = chat.call("library.Search", api.SearchRequest(words=words)).hits
    return [hit for hit in hits if hit.conversation.id == chat.id]


def test_search_takes_words_as_people_type_them(chat, model):
    model.script("The Café's foo-bar flag is set in 设置文件里.")
    chat.turn("Where is the zebrafish option?")
    [hit] = found(chat, "CAFE foo-bar")
    assert hit.pieces[1::2] == ["Café", "foo-bar"]
    assert "".join(hit.pieces) == "The Café's foo-bar flag is set in 设置文件里."
    assert hit.number == next(e.number for e in chat.events() if e.HasField("reply"))
    for words in ("zebra", "“flag is set”", "文件", '"foo', "flag* (set)"):
        assert found(chat, words), words
    for words in ('"set is flag"', "件文", "zebrafish OR nothing"):
        assert not found(chat, words), words


@given(st.text(st.sampled_from('ab "*()-:^+{}\0\x01é文 ORNEAD'), max_size=12))
def test_nothing_typed_is_search_syntax(typed):
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE words USING fts5(text)")
    try:
        query = _query(typed)
    except Invalid:
        assert not any(letter.isalnum() for letter in typed)
    else:
        assert database.execute("SELECT * FROM words WHERE words MATCH ?", [query]).fetchall() == []
    database.close()


def test_rename_pin_archive_and_restore(chat, model):
    def listed(**fields):
        rows = chat.call("conversations.List", ListRequest(**fields)).conversations
        return chat.id in [row.id for row in rows]

    model.otherwise = "Done."
    chat.turn("Hello")
    chat.call("library.Change", api.ChangeConversationRequest(title=" Quokka\nplans", pinned=True))
    assert found(chat, "quokka")[0].conversation.title == "Quokka plans"
    chat.call("library.Change", api.ChangeConversationRequest(archived=True))
    assert (listed(), listed(archived=True, pinned=True)) == (False, True)
    opening = OpenRequest(new_id=new_id(12), place={"workspace": chat.workspace})
    assert chat.link.call(lambda api: api.conversations.Open(opening)).new
    chat.turn("Back")
    assert listed(pinned=True)


def test_deleting_leaves_none_of_its_words_and_a_retry_does_not_bring_it_back(chat, model, shared):
    secret = f"word{new_id(12)}"
    model.script(call("ask", question=secret), secret)
    chat.send(secret, command_id=(first := new_id()), debug=True)
    question = chat.next("question_asked")
    with pytest.raises(Refused, match="turn is under way"):
        chat.call("library.Delete", api.DeleteRequest())
    chat.answer(question, "yes")
    chat.next("turn_ended")
    number = next(e.number for e in chat.events() if e.HasField("reply"))
    kept = chat.call("library.Request", api.KeptRequest(number=number))
    assert json.loads(kept.data) == model.requests[0]

    chat.call("library.Delete", api.DeleteRequest())
    with pytest.raises(Refused, match="was deleted"):
        chat.next("turn_started")
    chat.send(secret, command_id=first)
    with pytest.raises(Refused, match="no conversation"):
        chat.describe()
    state = shared[0].home.state
    assert not (state / "requests" / chat.id).exists()
    database = sqlite3.connect(f"file:{state}/store.db?mode=ro", uri=True)
    for table in ("events", "receipts", "conversations", "questions", "passages"):
        rows = repr(database.execute(f"SELECT * FROM {table}").fetchall())
        # The device log keeps who answered what.
        assert rows.count(secret) == (table == "events"), table
    database.close()


def test_paths_are_found_by_some_of_their_letters(chat, folder):
    for name in ("src/app/main.py", "src/app/domain.py", "docs/My Notes.md", "build/main.o"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    (folder / ".gitignore").write_text("build/\n")

    def paths(typed):
        request = PathsRequest(workspace=str(folder), typed=typed)
        return list(chat.call("drafting.Paths", request).paths)

    assert paths("main") == ["src/app/main.py", "src/app/domain.py"]
    assert paths("MYno") == ["docs/My Notes.md"]
    assert paths("src/")[0] == "src/app/"
    assert paths("")[:5] == ["calc.py", "check.py", "docs/", "src/", ".gitignore"]
    assert paths("^]\\") == []


def test_improving_a_draft_sends_nothing_to_the_conversation(chat, model, folder):
    model.script("Fix add() so that check.py passes.")
    request = ImproveRequest(text="fix it", workspace=str(folder))
    assert chat.call("drafting.Improve", request).text == "Fix add() so that check.py passes."
    assert model.messages("user") == ["fix it"]
    with pytest.raises(Refused, match="no conversation"):
        chat.describe()
