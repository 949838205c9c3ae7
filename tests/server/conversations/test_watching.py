"""Watchers: pages, gaps, presence, slow readers and restored stores."""

import shutil

from farhand_client.link.follow import older, watch
from farhand_proto.conversations_pb2 import WatchRequest
from farhand_proto.events_pb2 import Delta, Position
from harness.model import Gate, call


def first(talk, position=None):
    request = WatchRequest(conversation=talk.id, position=position)
    return talk.link.call(lambda api: next(api.conversations.Watch(request)))


def test_a_first_attach_gets_the_last_page_and_a_second_only_the_gap(chat, model):
    model.script(*[call("ls")] * 60, "Done.")
    chat.turn("Look around")
    whole = chat.events()
    assert [event.number for event in whole] == list(range(1, len(whole) + 1))

    page = first(chat)
    assert page.fresh and page.has_older and page.caught_up
    assert list(page.events) == whole[-100:]
    before = older(chat.link, chat.id, page.events[0].number)
    assert (list(before.events), before.has_older) == (whole[:-100], False)
    assert list(older(chat.link, chat.id, 0, limit=2**32 - 1).events) == whole

    gap = first(chat, Position(epoch=page.epoch, number=whole[-4].number))
    assert (gap.fresh, list(gap.events)) == (False, whole[-3:])


def test_a_watcher_who_joins_in_mid_reply_gets_the_text_that_it_lacks(chat, model):
    model.script(["你好, 🌍 and ", "more", Gate()])
    chat.send("Greet")
    chat.hear("more")
    joined = first(chat)
    assert [delta.text for delta in joined.live.deltas] == ["你好, 🌍 and more"]
    position = Position(epoch=joined.epoch, number=joined.number, live_id=joined.live.id)
    position.live_ends.add(part=Delta.PART_TEXT, offset=5)
    assert [delta.text for delta in first(chat, position).live.deltas] == [" and more"]


def test_watchers_see_each_other_come_and_go(devbox, talk, model):
    model.script("Hello.")
    devbox.run("exec", "Hello")
    talk.id = devbox.json("conversations")[0]["id"]
    updates = watch(talk.link, talk.id)

    def wait_for(others):
        next(u for u in updates if u.HasField("presence") and len(u.presence.others) == others)

    wait_for(0)
    other = devbox.link()
    staying = watch(other, talk.id)
    assert len(next(staying).presence.others) == 1
    wait_for(1)
    other.close()
    staying.close()
    wait_for(0)


def test_a_watcher_that_never_reads_holds_nobody_up_and_catches_up_later(devbox, talk, model):
    model.script("Ready.")
    talk.turn("Begin")
    idle = watch(devbox.link(), talk.id)
    events = list(next(idle).events)
    # Far more than gRPC's window and the journal's memory of recent events hold.
    model.script(*[["x" * 400_000, call("read", path="none")] for _ in range(12)], "Done.")
    assert talk.turn("Flood").steps == 13
    whole = talk.events()
    while len(events) < len(whole):
        events += next(idle).events
    assert events == whole


def test_a_position_outlasts_a_restart_but_not_a_restored_backup(devbox, talk, model):
    model.otherwise = "Reply."
    store, backup = devbox.home.state / "store.db", devbox.user_home / "backup.db"
    talk.turn("One")
    early = first(talk)
    devbox.run("engine", "stop")
    shutil.copy(store, backup)
    devbox.start_engine()
    assert not first(talk, Position(epoch=early.epoch, number=early.number)).fresh
    talk.turn("Two")
    late = first(talk)

    devbox.run("engine", "stop")
    shutil.copy(backup, store)
    devbox.run("exec", "Another two", "--conversation", talk.id)
    again = first(talk, Position(epoch=late.epoch, number=late.number))
    assert again.fresh and again.number == late.number
    assert [e.user_message.text for e in again.events if e.HasField("user_message")] == [
        "One",
        "Another two",
    ]
