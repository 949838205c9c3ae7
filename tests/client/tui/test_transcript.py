import itertools

from hypothesis import given
from hypothesis import strategies as st

from farhand_client.tui.transcript import Transcript
from farhand_proto.events_pb2 import Delta, Event, Live, Notice, Reply, ToolStarted, UserMessage


def draw(*steps, transcript=None):
    transcript = transcript or Transcript("laptop")
    drawn = []
    for step in steps:
        drawn += (transcript.live if isinstance(step, Live) else transcript.event)(step, 80)
    return words(drawn)


def words(lines):
    return [text for line in lines if (text := "".join(part for _, part in line))]


def live(text, offset=0, id=1, part=Delta.PART_TEXT):
    return Live(id=id, deltas=[Delta(part=part, offset=offset, text=text)])


def reply(text, **fields):
    return Event(reply=Reply(text=text, **fields))


TEXT = "# Title\n\nSome *words*.\n\n```py\nx = 1\n```\n| a | b |\n|-|-|\n| 1 | 2 |\nThe end"


@given(st.lists(st.integers(0, len(TEXT)), max_size=8))
def test_a_reply_appears_once_however_much_of_it_streamed(cuts):
    deltas = [live(TEXT[a:b], a) for a, b in itertools.pairwise([0, *sorted(cuts)])]
    assert draw(*deltas, reply(TEXT)) == draw(reply(TEXT))


def test_a_reply_that_goes_on_after_a_cut_keeps_its_code_and_is_copied_whole():
    transcript = Transcript("laptop")
    halves = "```py\nx = 1\n", "y = 2\n```\nIt is **done**."
    steps = reply(halves[0], cut=True), Event(notice=Notice(text="Cut.")), reply(halves[1])
    assert draw(*steps, transcript=transcript) == ["  x = 1", "Cut.", "  y = 2", "It is done."]
    assert transcript.last_reply == "".join(halves)
    # An interrupted one is never gone on with.
    assert draw(steps[0], Event(turn_ended={}), reply("**New**"))[-1] == "New"


def test_news_of_a_job_shows_the_output_that_it_announces():
    text = "[From Farhand, not from the user.] Job 1 has ended. The end of its output:\nfine\n"
    told = Event(user_message=UserMessage(text=text, from_engine=True))
    assert draw(told) == ["• Job 1 has ended. The end of its output:", "  fine"]


def test_live_text_that_is_sent_again_is_not_repeated():
    assert draw(live("one\ntw"), live("one\ntwo\n"), reply("one\ntwo\n")) == ["one", "two"]


def test_a_voided_reply_is_marked_only_if_part_of_it_was_printed():
    retry = Event(notice=Notice(text="Trying again."))
    assert draw(live("half a line"), retry, reply("new")) == ["Trying again.", "new"]
    assert draw(live("a line\nhalf"), retry, live("new", id=2), reply("new")) == [
        "a line",
        "[The unfinished reply above was discarded.]",
        "Trying again.",
        "new",
    ]


def test_a_reply_that_a_crash_cut_shorter_than_it_streamed_appears_once():
    assert draw(live("one\ntwo\nthree"), reply("one\ntw", cut=True)) == ["one", "two", "three"]


def test_a_message_in_mid_reply_waits_for_the_reply_and_names_another_device():
    message = Event(user_message=UserMessage(text="stop", device="phone"))
    assert draw(live("one\ntw"), message, reply("one\ntwo")) == ["one", "two", "› phone: stop"]


def test_reasoning_folds_to_one_line():
    thinking = live("I wonder.\n" * 50, part=Delta.PART_REASONING)
    drawn = draw(thinking, live("Yes.\n"), reply("Yes.\n", reasoning="I wonder.\n" * 50))
    assert [line[:18] for line in drawn] == ["Thought: I wonder.", "Yes."]


def test_a_running_command_shows_the_last_state_of_its_last_lines():
    transcript = Transcript("laptop")
    output = "".join(f"line {n}\r\n" for n in range(9)) + "10%\r\x1b[32m90%"
    draw(live(output, part=Delta.PART_OUTPUT), transcript=transcript)
    tail = words(transcript.tail(ToolStarted(name="bash", subject="make\nall"), 80))
    assert tail == ["● bash make all", "  line 5", "  line 6", "  line 7", "  line 8", "  90%"]


def test_what_the_engine_and_other_devices_do_to_a_conversation_is_told():
    told = "[From Farhand, not from the user.] Job 1 ended.\nIts last output"
    assert draw(
        Event(user_message=UserMessage(text=told, from_engine=True)),
        Event(message_dropped={"device": "laptop", "by": "laptop"}),
        Event(message_dropped={"device": "laptop", "by": "phone"}),
        Event(rewound={"device": "phone", "text": "Took it \x1b[2Jback."}),
    ) == [
        "• Job 1 ended.",
        "phone cancelled a queued message.",
        "↶ phone: Took it back. /rewind can undo it.",
    ]
