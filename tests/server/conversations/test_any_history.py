"""Whatever has happened to a conversation, its next request is valid in every wire format."""

import asyncio
import itertools
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from farhand_proto import events_pb2 as pb
from farhand_proto.providers_pb2 import ConnectRequest
from farhand_server.agents.compaction import _choose
from farhand_server.agents.history import History
from farhand_server.providers.formats import FORMATS
from farhand_server.providers.model import Provider
from farhand_server.providers.transcript import Concessions
from farhand_server.tools.belt import schemas
from harness import validity
from harness.model import Call, Gate, Status, Think, call

MOVES = [
    "say",
    "reply",
    "calls",
    "result",
    "lose",
    "end",
    "crash",
    "compact",
    "shell",
    "rewind",
    "drop",
    "recall",
    "forget",
    "brief",
]


class Life:
    """Makes a journal as the engine would, with the holes that crashes and failed writes leave."""

    def __init__(self):
        self.history, self.journal, self.versions = History(), [], itertools.count(1)

    def add(self, **kind):
        self.journal.append(event := pb.Event(number=len(self.journal) + 1, **kind))
        self.history.apply(event)

    def note(self):
        return {"version": next(self.versions), "scope": "SCOPE_PERSON", "text": "a quokka"}

    def move(self, move, number):
        history, turn = self.history, self.history.turn
        can_ask = turn and not turn.errand and not turn.open_calls and not history.answered
        if move == "say" and not (turn and turn.errand):
            self.add(user_message={"text": f"message {number}"})
            if not turn:
                self.add(turn_started={})
        elif move in ("reply", "calls") and can_ask:
            history.show(saw := history.newest)
            if number % 2:
                self.add(user_message={"text": "too late for this reply"})
            arguments = ["{}", '{"cut": '][number % 2]
            calls = [{"id": f"c{n}", "name": "ls", "arguments": arguments} for n in range(number)]
            reply = {"text": "words " * number, "saw": saw, "cut": number == 3 and move == "reply"}
            self.add(reply=reply | {"calls": calls * (move == "calls")})
        elif move in ("result", "lose") and turn and turn.open_calls:
            call_id = turn.open_calls[-(move == "lose")].id
            result = {"call_id": call_id, "text": "output " * number}
            if number == 1:
                self.add(remembered=self.note())
                result["name"] = "remember"
            elif number == 2 and move == "result" and not turn.errand:
                self.add(recalled={"notes": [note := self.note()]})
                result |= {"name": "recall", "text": note["text"]}
            self.add(tool_result=result)
        elif move == "recall" and can_ask:
            self.add(recalled={"notes": [self.note() for _ in range(number)]})
        elif move == "forget" and can_ask:
            held = history.reminders.held(history.entries)
            self.add(recalled={"withdrawn": [note.version for note in held[number:]]})
        elif move == "brief" and can_ask:
            self.add(briefed={"text": "a rule"})
        elif move == "end" and turn:
            self.add(turn_ended={"stop": number + 1})
        elif move == "crash":
            self.history = self.replayed()
            if turn:
                self.add(turn_ended={"stop": pb.STOP_INTERRUPTED})
        elif move == "compact" and can_ask:
            history.show(saw := history.newest)
            _, kept = _choose(history.entries, history.request, number * 15)
            if number % 2:
                self.add(user_message={"text": "while it was summarised"})
            self.add(compacted={"summary": "all", "kept": [e.number for e in kept], "saw": saw})
        elif move == "shell" and not turn:
            self.add(user_message={"text": "ls", "shell": number > 0, "compact": number == 0})
            self.add(turn_started={})
        elif move == "rewind" and not turn and (points := history.points.by_number):
            to = [*points][-1 - number % len(points)]
            self.add(rewound={"to": to, "conversation": number != 1, "files": True})
        elif move == "drop" and history.unseen:
            self.add(message_dropped={"number": history.unseen[0].number})

    def replayed(self):
        history = History()
        for event in self.journal:
            history.apply(event)
        return history


@settings(max_examples=250)
@given(st.integers().map(random.Random))
def test_any_journal_gives_a_valid_request_and_the_same_one_after_a_restart(chance):
    life = Life()
    for _ in range(chance.randrange(80)):
        life.move(chance.choice(MOVES + MOVES[:4]), chance.randrange(5))
    life.move("end", 1)
    life.move("say", 0)
    life.move("forget", 0)
    entries = life.history.entries
    assert not any(b"quokka" in entry.SerializeToString() for entry in entries)
    assert life.replayed().entries == entries
    for api, (kind, _) in FORMATS.items():
        provider = Provider("any", "http://127.0.0.1:1", model="one", api=api)
        transcript = kind(provider, "system", tuple(schemas()), Concessions())
        transcript.extend(entries)
        validity.check(api, asyncio.run(transcript.body()))


def test_a_real_engine_goes_on_through_anything_and_across_providers(devbox, talk, model):
    """The scripted model checks every request as the real APIs would."""
    chance = random.Random(1)
    for api in FORMATS:
        talk.call("providers.Connect", ConnectRequest(name=api, base_url=model.url, api=api))

    def cut_in_a_reply(stop):
        model.script([Think("Hm."), "Half", gate := Gate()])
        talk.send("Speak", **options)
        gate.wait()
        stop()
        gate.open()

    def cut_in_a_call(stop):
        model.script([Think("Hm."), call("bash", command="echo begun; sleep 600"), call("ls")])
        talk.send("Run", **options)
        talk.hear("begun")
        talk.send("Steer")
        stop()

    def crash():
        devbox.kill_engine()
        devbox.start_engine()

    def plain():
        model.script([Think("Hm."), call("ls"), Call("read", '{"pa')], "Done.")
        talk.send("Look", **options)

    def overflow():
        model.script(Status(400, "prompt is too long"))
        talk.send("Overflow", **options)

    moves = [
        plain,
        overflow,
        lambda: cut_in_a_reply(talk.interrupt),
        lambda: cut_in_a_call(talk.interrupt),
        lambda: talk.send("", compact=True, **options),
        lambda: talk.send("echo mine", shell=True),
    ] * 6 + [lambda: cut_in_a_reply(crash), lambda: cut_in_a_call(crash)]
    chance.shuffle(moves)
    model.otherwise = "Fine."
    for move in [plain, *moves]:
        options = {"model": f"{chance.choice([*FORMATS])}/one", "yolo": True}
        move()
        talk.next("turn_ended")
        if chance.random() < 0.25:
            talk.rewind(chance.choice(talk.describe().points), messages=chance.random() < 0.7)
        assert talk.turn("And now?", **options).stop == pb.STOP_DONE
    assert set(model.apis) == set(FORMATS)
