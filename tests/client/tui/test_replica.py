from hypothesis import given
from hypothesis import strategies as st

from farhand_client.tui.replica import Replica
from farhand_proto.conversations_pb2 import DescribeReply
from farhand_proto.events_pb2 import Event, Usage


@st.composite
def journals(draw):
    """Events, and after each what the engine would describe."""
    events, wholes, queued, tokens, cost = [], [], [], 0, 0
    for number in range(1, draw(st.integers(1, 20)) + 1):
        kind = draw(st.sampled_from(["queue", "reply", *["send", "cancel"] * bool(queued)]))
        if kind == "queue":
            event = Event(number=number, message_queued={"message": {"text": str(number)}})
            queued.append(event)
        elif kind == "reply":
            price = draw(st.sampled_from([0, 1, 2, None]))
            reply = {"usage": Usage(tokens_in=7, cost_usd=price), "cut": draw(st.booleans())}
            event = Event(number=number, reply=reply)
            tokens, cost = tokens + 7, None if None in (cost, price) else cost + price
        else:
            taken = queued.pop(draw(st.integers(0, len(queued) - 1))).number
            how = {"user_message": {"queued": taken}, "message_dropped": {"number": taken}}
            field = "user_message" if kind == "send" else "message_dropped"
            event = Event(number=number, **{field: how[field]})
        events.append(event)
        usage = Usage(tokens_in=tokens, cost_usd=cost)
        wholes.append(DescribeReply(number=number, queued=queued, usage=usage))
    return events, wholes


@given(journals(), st.data())
def test_the_queue_and_the_totals_are_right_wherever_the_page_and_the_description_fall(made, data):
    events, wholes = made
    marks = st.lists(st.integers(0, len(events) - 1), min_size=3, max_size=3)
    first, last, described = sorted(data.draw(marks))
    replica = Replica()
    for event in events[first : last + 1]:
        replica.apply(event)
    replica.describe(wholes[described])
    for event in events[last + 1 :]:
        replica.apply(event)
    assert list(replica.queue) == [event.number for event in wholes[-1].queued]
    assert replica.totals.usage.tokens_in == wholes[-1].usage.tokens_in
    for usage in (replica.totals.usage, wholes[-1].usage):
        usage.cost_usd = usage.cost_usd if usage.HasField("cost_usd") else -1
    assert replica.totals.usage.cost_usd == wholes[-1].usage.cost_usd
