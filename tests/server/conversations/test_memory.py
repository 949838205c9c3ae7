"""Notes: what is saved, what is recalled for whom, and what the model is sent."""

import json

import pytest

from farhand_client.errors import Refused
from farhand_proto import memory_pb2 as api
from farhand_proto.events_pb2 import Note
from farhand_proto.wire import new_id
from farhand_server.agents.history import History
from farhand_server.errors import Invalid
from farhand_server.memory.wording import checked
from farhand_server.tools.memory import Remember
from farhand_server.tools.track import Track
from harness.files import lay
from harness.model import call
from harness.talk import Talk
from harness.waiting import until


@pytest.fixture(autouse=True)
def nothing_is_left(request):
    """A note about the person would reach every later test of the shared engine."""
    chat = "chat" in request.fixturenames and request.getfixturevalue("chat")
    yield
    if chat and (left := notes(chat, all=True)):
        forget(chat, *left)


def add(chat, text, scope="unspecified"):
    request = api.AddNoteRequest(text=text, scope=f"SCOPE_{scope.upper()}")
    return chat.call("memory.Add", request)


def notes(chat, **fields):
    return chat.call("memory.List", api.NotesRequest(**fields)).notes


def forget(chat, *gone):
    chat.call("memory.Forget", api.ForgetRequest(ids=[note.id for note in gone]))


def sent(model):
    return model.bodies[-1].decode()


def tools(model):
    return json.dumps(model.requests[-1]["tools"])


def elsewhere(shared, chat):
    return Talk(chat.link, shared[0].repository(new_id(8)))


def test_notes_are_recalled_once_within_the_budget_and_again_after_a_summary(
    chat, model, settings, folder
):
    lay(folder, {".claude/commands/ship.md": "Make the next release."})
    settings("[memory]\nbudget = 200\n")
    add(chat, "Releases are tagged from the branch stable.")
    add(chat, "数据库的密码在保险箱里")
    for number in range(40):
        add(chat, f"The widget number {number} is painted in a shade of its own.")
    model.otherwise = "Noted. " * 200
    chat.turn("How do I tag a release?")
    message, recalled = model.messages("user")
    assert message == "How do I tag a release?"
    assert "written by the user: Releases are tagged" in recalled
    assert "number 39 " in recalled and "number 5 " not in recalled and "保险箱" not in recalled

    chat.turn("Tagging it now. 数据库在哪里")
    assert model.bodies[1].startswith(model.bodies[0].removesuffix(b"]}"))
    assert sent(model).count("branch stable") == sent(model).count("保险箱") == 1
    chat.turn("Which shade has each widget?")
    assert 3 < model.messages("user")[-1].count("painted") < 10

    history = History()
    for event in chat.events():
        history.apply(event)
    replayed = [e.user_message.text for e in history.entries if e.HasField("user_message")]
    assert replayed == model.messages("user")

    chat.turn("", compact=True)
    assert "tag a release" in sent(model) and "branch stable" not in sent(model)
    chat.turn("/ship")
    assert sent(model).count("branch stable") == 1


def test_a_forgotten_or_edited_note_is_not_sent_again_even_after_a_rewind(chat, model):
    port, host = add(chat, "The port is 8080").note, add(chat, "The host is maple").note
    model.script(call("recall", query="ports"), "Found.")
    model.otherwise = "Fine."
    chat.turn("Where does it listen?")
    assert sent(model).count("is 8080") == 2
    chat.turn("Thanks")
    forget(chat, port)
    chat.call("memory.Edit", api.EditNoteRequest(id=host.id, text="The host is birch"))
    for _ in range(2):
        chat.turn("Again")
        assert "is 8080" not in sent(model) and "maple" not in sent(model)
        assert sent(model).count("birch") == 1
        chat.rewind(chat.describe().points[1], files=False)
    assert add(chat, "Another").note.id not in (port.id, host.id)


def test_the_agent_saves_hints_that_stay_in_their_project(shared, chat, model):
    other = elsewhere(shared, chat)
    theirs, mine = add(other, "The other secret sauce").note, add(chat, "Mine").note
    model.script(
        [
            call("remember", text="Build the\nquokka with make"),
            call("remember", text="Likes short answers", scope="person"),
            call("remember", text="build the quokka with MAKE."),
            call("remember", text="The key is " + "sk-" + "a1" * 20),
            call("remember", text="Overwritten", replaces=mine.id),
            call("remember", text="Overwritten", replaces=theirs.id),
            call("recall", query="sauce"),
        ],
        "The quokka needs make, and nothing else.",
    )
    chat.turn("Learn about the quokka")
    results = model.messages("tool")
    for result, words in zip(
        results[2:], ["already", "a key", "only they", "no note"], strict=False
    ):
        assert words in result
    assert "sauce" not in results[-1] and len(model.messages("user")) == 2
    built, liked = chat.events("remembered")
    assert (built.text, built.project) == ("Build the quokka with make", chat.workspace)

    model.script(call("search_conversations", query="quokka"), "No.")
    other.turn("What of the quokka?")
    assert "saved by an agent: Likes short answers" in sent(model)
    assert "with make" not in sent(model) and "needs make" not in sent(model)

    replacing = call("remember", text="Build it with just", replaces=built.id)
    model.script([call("search_conversations", query="learn quok"), replacing], "Yes.")
    Talk(chat.link, chat.workspace).turn("Did we learn of the quokka?")
    assert "Next: The quokka needs make" in model.messages("tool")[0]
    assert "Did we" not in model.messages("tool")[0] and "quokka with make" not in sent(model)
    assert [note.id for note in notes(chat)] == [built.id, liked.id, mine.id]
    forget(chat, liked)
    model.script("Fine.")
    chat.turn("Go on")
    assert "short answers" not in sent(model)


def test_no_two_notes_say_the_same_and_a_persons_word_outranks_the_agents(shared, chat, model):
    wide = call("remember", text="Likes tea", scope="machine")
    model.script([call("remember", text="Use tabs"), wide], "Saved.")
    chat.turn("Go")
    adopted = add(chat, "use  tabs.")
    assert not adopted.known and not adopted.note.by_agent and add(chat, "USE TABS").known
    add(elsewhere(shared, chat), "Use tabs")
    add(chat, "Use tabs", "person")
    [only] = notes(chat, all=True, words="TAB us")
    assert only.scope == Note.SCOPE_PERSON and add(chat, "Use tabs", "project").known
    spaces = add(chat, "Use spaces").note
    with pytest.raises(Refused, match="says that already"):
        chat.call("memory.Edit", api.EditNoteRequest(id=spaces.id, text="Use tabs"))
    with pytest.raises(Refused, match="no note"):
        forget(chat, spaces, Note(id=2**64 - 1))
    assert [note.id for note in notes(chat, before=spaces.version + 1, limit=1)] == [spaces.id]

    add(elsewhere(shared, chat), "Use spaces")
    chat.call("memory.Edit", api.EditNoteRequest(id=spaces.id, scope=Note.SCOPE_PERSON))
    assert [note.id for note in notes(chat, all=True, words="spaces")] == [spaces.id]
    assert add(chat, "Likes tea").note.scope == Note.SCOPE_MACHINE


def test_a_forgotten_note_leaves_the_disk(shared, chat):
    def on_disk():
        return any(word.encode() in f.read_bytes() for f in shared[0].home.state.glob("store.db*"))

    note = add(chat, f"It is 9{(word := new_id(12))}").note
    chat.call("memory.Edit", api.EditNoteRequest(id=note.id, text=f"It was 9{word}"))
    assert on_disk()
    forget(chat, note)
    until(lambda: not on_disk(), "the scrubbing")


def test_switched_off_nothing_is_offered_saved_or_sent(chat, model, settings, folder):
    add(chat, "The port is 8080")
    model.otherwise = "Fine."
    chat.turn("Port?")
    assert "is 8080" in sent(model) and '"remember"' in tools(model) and "memory:" in tools(model)
    (folder / ".farhand").mkdir()
    for machine, project in (("true", "false"), ("false", "true"), ("False", "true")):
        settings(f"[memory]\nenabled = {machine}\n")
        (folder / ".farhand/config.toml").write_text(f"memory.enabled = {project}\n")
        model.script(call("recall", query="port"))
        chat.turn("Port?")
        assert "is 8080" not in sent(model) and "no tool 'recall'" in model.messages("tool")[-1]
        assert '"remember"' not in tools(model) and "memory:" not in tools(model)
        with pytest.raises(Refused, match="Memory is off"):
            add(chat, "More")


def test_secrets_are_refused_and_words_about_them_are_not():
    noise = "x7Qp" * 9
    for secret in (
        f"ghp_{noise}",
        f"use sk-ant-api03-{noise}",
        "AKIA" + "Q7" * 8,
        f'API_KEY="{noise}"',
        f"Authorization: Bearer {noise}",
        f"the token is \u200b{noise}",
        "postgres://app:hunter22@db/app",
        "postgres://app:app12345@db/app",
        "The password is hunter22",
        "-----BEGIN OPENSSH PRIVATE KEY-----",
    ):
        with pytest.raises(Invalid, match="a key or a password"):
            checked(secret, "A note")
    for text in (
        "The API key is in ~/.config/app/key2.txt, and the token is $GITHUB_TOKEN",
        "The password is kept in 1Password",
        "The fix was commit " + "3f2a" * 10,
        "postgres://postgres:postgres@localhost/test or mysql://root:password@db",
        "postgres://app:${PASSWORD}@localhost:5432/app",
        "Use sk-learn-compatible-estimators-only; the cache key is build-linux-py311-v2",
    ):
        assert checked(text, "A note") == text
    assert checked("\ufeffOne\r\n\ttwo\x1b\U000e0041\u202e ", "A note") == "One two"
    for wrong in ("", " … ", "a" * 1001, "a" * 10**6):
        with pytest.raises(Invalid):
            checked(wrong, "A note")


def test_the_tools_that_every_request_has_are_small():
    for tool in (Remember, Track):
        assert len(json.dumps(vars(tool.described()), separators=(",", ":"))) < 380
