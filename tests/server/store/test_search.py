"""Search and recall take short cuts, which must not change what they find."""

import asyncio
import random
import subprocess

from sqlalchemy import delete, insert

from farhand_proto.events_pb2 import Note
from farhand_server.memory.notes import row_of
from farhand_server.memory.ranking import relevant
from farhand_server.store import passages, schema, scrubbing
from farhand_server.store.store import Change, Store
from harness.waiting import until


async def test_search_finds_the_newest_hit_of_the_newest_conversations(tmp_path, monkeypatch):
    chance, said, change = random.Random(3), [], Change()
    # So few that a conversation is often leapt over.
    monkeypatch.setattr(passages, "_WORTH_A_LEAP", 3)
    monkeypatch.setattr(passages, "now", lambda: len(said))
    for number in range(1, 1000):
        whose = chance.choice(["long", f"c{number // 3}", f"c{chance.randint(0, number // 3)}"])
        said.append((whose, number, word := chance.choice(["apple"] * 8 + ["apricot", "pear"])))
        passages.index(change, whose, number, word)
    for name in {whose for whose, *_ in said}:
        row = {column.name: column.type.python_type() for column in schema.conversations.c}
        change.add(insert(schema.conversations), row | {"id": name, "project": name[-2:]})
    store = Store(tmp_path / "store.db")
    await store.commit(change)
    for typed in ("ap", "apricot", "pear"):
        newest = {whose: number for whose, number, word in said if word.startswith(typed)}
        expected = sorted(newest.items(), key=lambda hit: -hit[1])
        for most, project in ((1, None), (60, None), (500, None), (2, "17"), (9, "ng")):
            found = await passages.search(store, typed, most, project=project)
            theirs = [hit for hit in expected if project in (None, hit[0][-2:])]
            assert [(hit.conversation, hit.number) for hit in found] == theirs[:most]

    passages.index(change := Change(), "paste", 1, "a line " * 5000 + "needle " + "hay " * 99)
    await store.commit(change)
    for typed in ("needle", "a lin"):
        [hit] = await passages.search(store, typed, 1)
        assert hit.pieces[1].startswith(typed[0]) and len("".join(hit.pieces)) < 210
        assert len(hit.pieces) % 2
    await store.close()


async def test_an_old_note_is_found_by_a_rare_word_or_by_two_common_ones(tmp_path):
    texts = ["The quokka sleeps", "Deploy the database first"]
    texts += [f"{word} number {n}" for n in range(300) for word in ("Deploy", "Database")]
    texts += [f"Deploy the quokka database {n}" for n in range(250)]
    store, change = Store(tmp_path / "store.db"), Change()
    for n, text in enumerate(texts, 1):
        note = Note(id=n, version=n, text=text, project="/other" * ("quokka d" in text))
        change.add(insert(schema.notes), row_of(note))
    await store.commit(change)
    for message, first in (("Deploy quokkas", 0), ('"Deploy" the database (NEAR* -', 1)):
        best, _ = await relevant(store, "/app", message, 10)
        assert best[0].text == texts[first]
    assert not (await relevant(store, "/app", "What is the", 10))[0]
    await store.close()


async def test_deleted_words_leave_the_disk_though_a_reader_is_in_the_way(tmp_path, monkeypatch):
    def on_disk():
        """By another process: closing a file here would drop SQLite's locks on it."""
        return subprocess.run(["grep", "-rq", "qxzwombat", tmp_path]).returncode == 0

    monkeypatch.setattr(scrubbing, "_PAGES_A_STEP", 2)
    monkeypatch.setattr(scrubbing, "_SECONDS_FOR_A_READER", 0.01)
    store = Store(tmp_path / "store.db")
    for number in range(1, 12):
        passages.index(change := Change(), "gone", number, f"{number}qxzwombat " * 2000)
        passages.index(change, "kept", number, " ".join(f"w{number}x{n}" for n in range(300)))
        await store.commit(change)
    assert on_disk()
    with store._database.connect() as connection:
        passages.driver(connection).execute("SELECT 1 FROM passages").fetchall()
        change = Change(scrubs="words")
        change.add(delete(schema.passages).where(schema.passages.c.conversation == "gone"))
        await store.commit(change)
        passages.index(change := Change(), "later", 1, "w1x7")
        await store.commit(change)
    await asyncio.to_thread(until, lambda: not on_disk(), "the scrubbing")
    assert [hit.conversation for hit in await passages.search(store, "w1x7", 9)] == [
        "later",
        "kept",
    ]
    await store.close()
