"""Links that are cut, frozen and moved lose nothing and repeat nothing."""

import json
import queue
import random
import signal
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from farhand_client.link.follow import older, watch
from farhand_client.link.link import Link
from farhand_client.link.machines import Machines
from farhand_client.link.outbox import Outbox
from farhand_client.link.relay import RelayRoad
from farhand_client.link.road import HEARTBEAT_SECONDS
from farhand_client.link.ssh import SshRoad
from farhand_proto.conversations_pb2 import SendRequest
from farhand_proto.engine_pb2 import PingRequest
from farhand_proto.wire import new_id
from harness.machine import Machine
from harness.model import Gate, call
from harness.proxy import Proxy
from harness.relay import nginx_in_front, port_of, relay_process
from harness.roads import REMOTE, ROADS, open_road, pair
from harness.talk import Talk
from harness.waiting import until

remote_roads = pytest.mark.parametrize("road", REMOTE, indirect=True)


def speaking(client, text):
    """The deltas that a --stream-json client has printed, once they hold `text`."""
    heard = ""
    while text not in heard:
        line = json.loads(client.stdout.readline())
        heard += line["text"] if line.get("type") == "delta" else ""
    return heard


def way_to(road):
    """For a link from the test's own process. Over ssh, that needs the laptop's environment."""
    if road.name == "ssh":
        return SshRoad("devbox", "", confirm=None, say=print)
    return RelayRoad(Machines(road.laptop.home).paired(road.machine_name))


def ping(api):
    return api.engine.Ping(PingRequest())


@remote_roads
def test_a_reply_goes_on_after_a_cut_and_machines_tells_how_things_stand(road, model):
    cut, end = Gate(), Gate()
    model.script(["one ", cut, "two ", "three", end])
    client = road.start("exec", "Count", "--stream-json")
    heard = speaking(client, "one ")
    road.proxy.cut()
    assert "Reconnecting" in client.stderr.readline()
    assert road.laptop.json("machines")[1]["state"] == "offline"
    cut.open()
    end.wait()
    road.proxy.mend()
    assert heard + speaking(client, "three") == "one two three"
    end.open()
    assert json.loads(client.stdout.readlines()[-1])["answer"] == "one two three"
    assert client.wait() == 0

    model.script(call("bash", command="true"))
    road.run("exec", "Ask", code=4)
    here, there = road.laptop.json("machines")
    assert here["road"] == "local" and not road.laptop.engines()
    assert (there["road"], there["state"]) == (road.name, "online")
    assert (there["running"], there["questions"]) == (0, 1) and there["round_trip_ms"] > 0
    road.laptop.run("machines", "forget", there["name"].upper())
    assert len(road.laptop.json("machines")) == 1


@pytest.mark.lengthy
def test_a_frozen_engine_or_link_is_noticed_on_every_road_and_waited_out(tmp_path, model):
    # All at once, since each must sit out the heartbeat.
    gate = Gate()
    model.otherwise = ["before ", gate, "after"]
    with ExitStack() as stack:
        roads = [stack.enter_context(open_road(name, tmp_path / name, model)) for name in ROADS]
        clients = [road.start("exec", "Speak", "--stream-json") for road in roads]
        for client in clients:
            speaking(client, "before ")
        [engine] = roads[0].devbox.engines()
        engine.send_signal(signal.SIGSTOP)
        for road in roads[1:]:
            road.proxy.freeze()
        for client in clients:
            assert "is not answering" in client.stderr.readline()
        engine.send_signal(signal.SIGCONT)
        for road in roads[1:]:
            road.proxy.mend()
        gate.open()
        for client in clients:
            assert json.loads(client.stdout.readlines()[-1])["answer"] == "before after"


@remote_roads
@pytest.mark.lengthy
@pytest.mark.timeout(280)
def test_200_cuts_at_random_bytes_lose_and_repeat_nothing(road, model, monkeypatch):
    for name, value in road.laptop.environment.items():
        monkeypatch.setenv(name, value)
    # The pauses between redials only spare real servers.
    monkeypatch.setattr("farhand_client.link.link.pause", lambda outage: 0)
    monkeypatch.setattr("farhand_client.link.ssh.road._QUICK_DROPS", 1000)
    model.checks_requests = False
    model.otherwise = lambda request: (
        "Done." if request["messages"][-1]["role"] == "tool" else ["word " * 40, call("ls")]
    )
    link = Link(way_to(road), patience=60)
    talk = Talk(link, road.repository)
    start = talk.send("message 0").position
    # Some cuts fall in the handshakes, which take about as much as this first connection has.
    chance, handshakes = random.Random(200), road.proxy.bytes
    road.proxy.allowance = lambda: chance.randrange(1, handshakes + 6000)
    road.proxy.cut()
    road.proxy.mend()

    seen, last = [], threading.Event()

    def follow():
        for update in watch(link, talk.id, start):
            seen.extend(update.events)
            if any(event.user_message.text == "the last" for event in update.events):
                last.set()
            if last.is_set() and update.caught_up and seen[-1].HasField("turn_ended"):
                return

    following = threading.Thread(target=follow, daemon=True)
    following.start()
    outbox, sent = Outbox(road.laptop.home, link), ["message 0"]
    while sent[-1] != "the last":
        if road.proxy.cuts >= 200:
            road.proxy.allowance = None
        sent.append(f"message {len(sent)}" if road.proxy.allowance else "the last")
        outbox.put(SendRequest(command_id=new_id(), conversation=talk.id, text=sent[-1]))
        assert [request.text for request, _ in outbox.deliver()] == sent[-1:]
    following.join()
    assert seen == talk.events()
    assert [message.text for message in talk.events("user_message")] == sent
    link.close()


def test_a_reply_completes_when_its_relay_behind_nginx_is_killed(devbox, model, tmp_path):
    with (
        relay_process() as (one, one_url),
        relay_process() as (other, other_url),
        Proxy(port_of(one_url)) as to_one,
        Proxy(port_of(other_url)) as to_other,
        nginx_in_front([to_one.port, to_other.port], tmp_path / "nginx") as port,
        Machine(tmp_path / "laptop") as laptop,
    ):
        name = pair(devbox, laptop, f"ws://127.0.0.1:{port}")
        gate = Gate()
        model.script(["before ", gate, "after"])
        client = laptop.start("exec", "Speak", "--at", name, "--stream-json")
        speaking(client, "before ")
        assert bool(to_one.connections) != bool(to_other.connections)
        (one if to_one.connections else other).kill()
        assert any("Reconnecting" in line for line in client.stderr)
        gate.open()
        assert json.loads(client.stdout.readlines()[-1])["answer"] == "before after"
        assert to_one.connections and to_other.connections


def test_a_slow_link_is_not_taken_for_dead_and_one_that_slept_is_at_once(
    tmp_path, model, monkeypatch
):
    with open_road("relay", tmp_path, model) as road:
        model.script(reply := random.Random(1).randbytes(150_000).hex())
        talk = Talk(road.devbox.link(), road.repository)
        talk.turn("Say much")
        # The page takes twice the silence that is allowed, and a ping queues behind it.
        with monkeypatch.context() as patch:
            patch.setattr("farhand_client.link.api.SILENCE_SECONDS", HEARTBEAT_SECONDS + 1)
            slow = Link(way_to(road), patience=0)
            slow.call(ping)
            patch.setattr("farhand_client.link.silence.SILENCE_SECONDS", 1.5)
            road.proxy.rate = 100_000
            assert reply in [event.reply.text for event in older(slow, talk.id, 0).events]
            slow.close()
            road.proxy.rate = None

        slept, troubles = queue.SimpleQueue(), queue.SimpleQueue()
        sleep = SimpleNamespace(happened=lambda: not slept.empty() and slept.get())
        monkeypatch.setattr("farhand_client.link.link.Sleep", lambda: sleep)
        monkeypatch.setattr("farhand_client.link.link._LOOK_FOR_SLEEP_SECONDS", 0.01)
        monkeypatch.setattr("farhand_client.link.link.pause", lambda outage: 600)
        link = Link(way_to(road), patience=None, on_trouble=troubles.put)
        link.call(ping)
        slept.put(True)
        assert "asleep" in troubles.get()
        road.proxy.cut()
        calling = threading.Thread(target=link.call, args=[ping], daemon=True)
        calling.start()
        assert "relay" in troubles.get()
        road.proxy.mend()
        # Only a waking ends so long a pause. Each drops the link, so the call needs time between.
        until(lambda: slept.put(True) or calling.join(1) or not calling.is_alive())
        link.close()


def test_both_ends_get_through_an_https_proxy_that_drops_quiet_connections(devbox, model, tmp_path):
    with (
        relay_process() as (_, url),
        Proxy(port_of(url), tunnel=True) as proxy,
        Machine(tmp_path / "laptop") as laptop,
    ):
        for machine in (devbox, laptop):
            machine.environment["HTTPS_PROXY"] = f"http://127.0.0.1:{proxy.port}"
        # Only the proxy knows where this is.
        name = pair(devbox, laptop, "ws://relay.test")
        proxy.idle_limit = 0.7
        gate = Gate()
        model.script(["before ", gate, "after"])
        client = laptop.start("exec", "Speak", "--at", name, "--stream-json")
        assert any("Reconnecting" in line for line in client.stderr)
        until(lambda: "was lost" in devbox.home.log.read_text(), "the engine's drop")
        gate.open()
        assert json.loads(client.stdout.readlines()[-1])["answer"] == "before after"
