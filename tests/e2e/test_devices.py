"""Serving, pairing and revoking, with a real relay."""

import json
import re
import socket
import sqlite3
import ssl
import sys

import pytest
from websockets.frames import Frame
from websockets.streams import StreamReader

from farhand_client.errors import Unreachable
from farhand_client.link.follow import watch_engine
from farhand_client.link.link import Link
from farhand_client.link.machines import Machines
from farhand_client.link.relay import RelayRoad
from farhand_proto.engine_pb2 import PingRequest
from farhand_relay.identity import Identity
from harness.machine import FARHAND, Machine
from harness.model import Gate, call
from harness.programs import fake_service_manager
from harness.proxy import Proxy
from harness.relay import port_of, relay_process
from harness.roads import pair
from harness.terminal import ENTER, Terminal
from harness.waiting import until

relay_road = pytest.mark.parametrize("road", ["relay"], indirect=True)


@pytest.fixture
def relay():
    with relay_process() as (_, url):
        yield url


@pytest.fixture
def laptop(tmp_path):
    with Machine(tmp_path / "laptop") as made:
        yield made


def unmasked(recorded):
    """One direction of a websocket: its HTTP head, and its payloads as the relay has them."""
    head, _, rest = bytes(recorded).partition(b"\r\n\r\n")
    reader, payloads = StreamReader(), []
    reader.feed_data(rest)
    while reader.buffer:
        try:
            next(Frame.parse(reader.read_exact, mask=head.startswith(b"GET")))
            break  # The recording ends in mid-frame.
        except StopIteration as parsed:
            payloads.append(bytes(parsed.value.data))
    return head + b"".join(payloads)


def wrong(code):
    return f"{(int(code[0]) + 1) % 10}{code[1:]}"


def test_the_relay_sees_no_prompt_reply_path_or_code(devbox, laptop, relay, model):
    with Proxy(port_of(relay), record=True) as tap:
        url = f"ws://127.0.0.1:{tap.port}"
        served = devbox.json("serve", "--relay", url)
        options = ["--code", served["code"], "--relay", url, "--device-name", "walnut-laptop"]
        laptop.run("pair", served["name"], *options)
        model.script(call("read", path="calc.py"), "The reply is quince.")
        done = laptop.run("exec", "The prompt is medlar", "--at", f"{served['name']}:app")
        assert done.stdout == "The reply is quince.\n"
    seen = b"".join(map(unmasked, tap.recorded))
    # It does see the name, the certificates and TLS records, so the search looks at the real thing.
    certificate = Machines(laptop.home).paired(served["name"]).certificate
    assert served["name"].encode() in seen and ssl.PEM_cert_to_DER_cert(certificate) in seen
    assert seen.count(b"\x17\x03\x03") > 10
    secrets = ["medlar", "quince", "calc.py", "return a - b", str(devbox.cwd), "walnut-laptop"]
    assert [secret for secret in [*secrets, "farhand.v1"] if secret.encode() in seen] == []
    # Six digits may turn up by chance inside a long hexadecimal fingerprint or token.
    assert served["code"].encode() not in re.sub(rb"[0-9a-f]{32,}", b"", seen)


def test_a_code_works_once_as_people_type_it(devbox, laptop, relay):
    served = devbox.json("serve", env={"FARHAND_RELAY": relay})
    name, code = served["name"].upper().split("-"), served["code"]
    typed = ["pair", *name, "--code", code[:3], code[3:], "--relay", relay]
    laptop.run(*typed, "--device-name", "My\x1b[2J Laptop")
    assert laptop.json("conversations", "--at", " ".join(name)) == []
    assert "farhand serve" in laptop.run(*typed, code=1).stderr
    [device] = devbox.json("devices")
    assert "\x1b" not in device["name"]
    assert (device["role"], len(device["fingerprint"])) == ("control", 64)
    assert device["paired"] <= device["last_seen"]


def test_a_code_dies_after_three_tries_and_no_crash_gives_one_back(devbox, laptop, relay):
    served = devbox.json("serve", "--relay", relay)

    def attempt(code):
        return laptop.run("pair", served["name"], "--code", code, "--relay", relay, code=1).stderr

    assert "2 tries left" in attempt(wrong(served["code"]))
    devbox.kill_engine()
    until(lambda: "reached" not in devbox.run("devices").stderr)
    assert "1 try left" in attempt(wrong(served["code"]))
    assert "farhand serve" in attempt(wrong(served["code"]))
    assert "farhand serve" in attempt(served["code"])
    assert devbox.json("devices") == []
    told = [row["text"] for row in devbox.json("devices", "log") if row["kind"] == "wrong-code"]
    assert ["still works" in text for text in told] == [True, True, False]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux, for a systemd unit")
def test_serve_on_a_terminal_tells_of_each_try_then_offers_to_outlast_a_reboot(
    tmp_path, laptop, relay
):
    with Machine(tmp_path / "devbox", PATH=fake_service_manager(tmp_path)) as devbox:
        devbox.repository()
        command = [FARHAND, "serve", "--relay", relay]
        with Terminal(command, env=devbox.environment, columns=200) as serve:
            name, code = serve.wait_for(re.compile(r"farhand pair (\S+) --code (\d{6})")).groups()
            tried = laptop.run("pair", name, "--code", wrong(code), "--relay", relay, code=1)
            assert "2 tries left" in tried.stderr
            serve.wait_for("wrong code. It still works, for 2 more tries.")

            command = [FARHAND, "--at", f"{name}:app", "--relay", relay]
            with Terminal(command, env=laptop.environment) as chat:
                chat.wait_for("Pairing code")
                chat.type(f"{code[:3]} {code[3:]}{ENTER}")
                serve.wait_for("paired, with the role control.")
                until(lambda: devbox.json("devices")[0]["connected"])
                news = watch_engine(devbox.link())
                next(news)
            assert any(event.changed == "devices" for update in news for event in update.events)
            until(lambda: not devbox.json("devices")[0]["connected"])

            serve.wait_for("at boot, so that devices can still reach it?")
            serve.type(ENTER)
            assert serve.wait_for_exit() == 0
        assert "enable --now farhand.service" in (tmp_path / "asked").read_text()


def test_a_code_lasts_ten_minutes(devbox, laptop, relay):
    served = devbox.json("serve", "--relay", relay)
    devbox.run("engine", "stop")
    until(lambda: not devbox.engines())
    with sqlite3.connect(devbox.home.state / "store.db") as store:
        store.execute("UPDATE pairing_code SET expires = expires - 10 * 60 * 1000")
    store.close()
    devbox.start_engine()
    until(lambda: devbox.home.log.read_text().count("The relay has the engine.") == 2)
    late = laptop.run("pair", served["name"], "--code", served["code"], "--relay", relay, code=1)
    assert "farhand serve" in late.stderr
    assert until(lambda: devbox.json("devices", "log"))[-1]["kind"] == "refused"


def test_each_refusal_names_its_cause_and_its_fix(devbox, laptop, relay):
    def refusal(machine, *words):
        return machine.run(*words, code=1).stderr

    assert "No relay is set" in refusal(devbox, "serve")
    name = pair(devbox, laptop, relay)
    other = name[:-1] + ("1" if name.endswith("0") else "0")
    assert "No relay is set" in refusal(laptop, "pair", other, "--code", "123456")
    assert f'"farhand pair {other}"' in refusal(laptop, "inbox", "--at", other)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere = f"ws://127.0.0.1:{closed.getsockname()[1]}"
        assert nowhere in refusal(devbox, "serve", "--relay", nowhere)
        assert nowhere in refusal(laptop, "inbox", "--at", name, "--relay", nowhere)
    until(lambda: laptop.run("inbox", "--at", name, code=None).returncode == 0, "the old relay")

    machines = Machines(laptop.home)
    paired = machines.paired(name)
    machines.remember(paired._replace(machine_certificate=Identity.generate().certificate.decode()))
    assert f"key of {name} has changed" in refusal(laptop, "inbox", "--at", name)
    machines.remember(paired)
    devbox.run("serve", "--stop")
    until(lambda: "not connected to the relay" in refusal(laptop, "inbox", "--at", name))


@relay_road
def test_a_known_fingerprint_without_its_key_gets_no_answer(road):
    relay = RelayRoad(Machines(road.laptop.home).paired(road.machine_name))
    dialled, stranger = relay.dial(first=True), Identity.generate()
    posing = dialled.tls._replace(certificate=stranger.certificate, key=stranger.key)
    link = Link(relay, patience=0, dialled=dialled._replace(tls=posing))
    with pytest.raises(Unreachable):
        link.call(lambda api: api.engine.Ping(PingRequest()))
    link.close()
    assert road.devbox.json("devices")[0]["last_seen"] is None


@relay_road
def test_revoking_ends_streams_rules_and_turns_for_good_until_it_pairs_again(road, model):
    devbox = road.devbox
    model.script(call("bash", command="touch one"), "Done.")
    road.run("answer", road.json("exec", "One", code=4)["question"], "always")
    until(lambda: len(model.bodies) == 2)

    model.script(["Thinking", Gate()])
    client = road.start("exec", "Two", "--stream-json")
    while "Thinking" not in client.stdout.readline():
        assert client.poll() is None
    assert devbox.json("devices")[0]["connected"]
    revoked = devbox.json("devices", "revoke", "LAPTOP")
    result = json.loads(client.stdout.readlines()[-1])
    assert client.wait() == 1 and "revoked" in result["error"]
    assert (revoked["revoked"], revoked["paused"]) == (["laptop"], [result["conversation"]])
    assert revoked["rules"] == [f"run touch in {road.repository}"]
    assert devbox.json("conversations")[0]["state"] == "interrupted"

    devbox.kill_engine()
    assert devbox.json("devices") == []
    until(lambda: "revoked" in road.run("inbox", code=1).stderr)
    pair(devbox, road.laptop, road.relay_url)
    model.script(call("bash", command="touch two"))
    road.run("exec", "Three", code=4)
    kinds = [row["kind"] for row in devbox.json("devices", "log")]
    assert kinds[:3] == ["paired", "connected", "answered"]
    assert {"revoked", "refused"} < set(kinds)


@relay_road
def test_revoking_drops_a_message_that_the_model_has_not_seen(road, model):
    model.script(call("bash", command="true"), "Done.")
    waiting = road.devbox.json("exec", "Mine", code=4)
    road.run("exec", "Theirs", "--conversation", waiting["conversation"], code=4)
    assert road.devbox.json("devices", "revoke", "--all")["paused"] == []
    road.devbox.run("answer", waiting["question"], "allow")
    until(lambda: len(model.bodies) == 2)
    assert model.messages("user") == ["Mine"]


def test_a_device_has_its_role_its_name_its_start_and_its_end(devbox, laptop, relay, model):
    name = pair(devbox, laptop, relay, "--role", "watch", "--workspace", ".")
    assert "devices role laptop control" in laptop.run("exec", "Hi", "--at", name, code=1).stderr
    devbox.run("devices", "rename", "laptop", "Work Laptop")
    devbox.run("devices", "role", "work-laptop", "Control")
    model.script("Hello.")
    conversation = laptop.json("exec", "Hi", "--at", name)["conversation"]
    shown = devbox.json("conversations", "show", conversation)
    assert shown["workspace"] == str(devbox.cwd)
    assert shown["events"][0]["user_message"]["device"] == "Work Laptop"
    assert "A paired device cannot" in laptop.run("serve", "--at", name, code=1).stderr

    # A role is checked as a call begins, so a port that is already forwarded must be cut.
    with socket.create_server(("127.0.0.1", 0)) as server:
        forward = laptop.start("forward", f"0:{server.getsockname()[1]}", "--at", name, "--json")
        with socket.create_connection(("127.0.0.1", json.loads(forward.stdout.readline())["port"])):
            far, _ = server.accept()
            devbox.run("devices", "role", "work", "laptop", "watch")
            with far:
                assert far.recv(1) == b""
    assert "devices role" in laptop.run("forward", "0:9", "--at", name, code=1).stderr
    told = [row["text"] for row in devbox.json("devices", "log") if row["kind"] == "changed"]
    assert told[0] == "laptop is now Work Laptop, with the role watch."
    assert told[-1] == "Work Laptop now has the role watch."

    pair(devbox, laptop, relay, "--expires", "2s")
    assert "expired" in laptop.run("forward", "0:9", "--at", name, code=1).stderr


def test_an_engine_can_be_its_own_relay_across_a_restart(devbox, laptop):
    token = {"FARHAND_RELAY_TOKEN": "open-sesame"}
    served = devbox.json("serve", "--listen", "127.0.0.1:0", env=token)
    line = served["command"].split()[1:]
    assert "FARHAND_RELAY_TOKEN" in laptop.run(*line, code=1).stderr
    laptop.run(*line, env=token)
    devbox.run("engine", "restart")
    until(lambda: laptop.run("inbox", "--at", served["name"], code=None).returncode == 0)
