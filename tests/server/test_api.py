"""The API as a whole: roles, comments, health, reflection and errors."""

import re
from pathlib import Path

import grpc
import pytest
from google.protobuf import descriptor_pool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

import farhand_proto
from farhand_client.errors import Refused, Unreachable
from farhand_client.link.follow import watch_engine
from farhand_client.link.link import Link
from farhand_client.link.machines import Machines
from farhand_client.link.relay import RelayRoad
from farhand_proto import roles_pb2
from farhand_proto.engine_pb2 import StatusRequest
from farhand_proto.events_pb2 import DeviceActivity, Position
from farhand_server.api.gate import Gate
from harness.linking import as_peer, link_teams

PROTOS = sorted(Path(farhand_proto.__file__).parent.glob("*.proto"))

# What each role may call beyond the one below it. A new method must be put in its place here.
ALLOWED = {
    "watch": "Automations/List Automations/Show "
    "Tasks/List Tasks/Show Tasks/Watch Tasks/Feed Tasks/Diff Boards/Show "
    "Links/Letters "
    "Teams/Card Agents/Show Notifications/List "
    "Conversations/Open Conversations/List Conversations/Watch Conversations/History "
    "Inbox/List Engine/Status Engine/Ping Engine/Watch Conversations/Describe Spend/Report "
    "Providers/ListModels Library/Overview Library/Search Orders/List Drafting/Diff Upkeep/Manual",
    "approve": "Tasks/Comment Tasks/Approve Tasks/RequestChanges Notifications/Mark Inbox/Answer",
}
OWNER_ONLY = (
    "Devices/Serve Devices/StopServing Devices/Change Devices/Revoke "
    "Links/Invite Links/Join Links/Confirm Links/Move"
)
# The other end of a team link has these and no others, and nobody else has them.
PEER_ONLY = {"Peer/Propose", "Peer/Send"}


def methods(link):
    abilities = link.call(lambda api: api.engine.Status(StatusRequest())).abilities
    return {name.removeprefix("farhand.v1.") for name in abilities if name.startswith("farhand.")}


def refused_for_its_role(link, method):
    path = f"/{method}" if method.startswith("grpc.") else f"/farhand.v1.{method}"
    # Bytes that are no message: a call that passes the gate fails on them, and does nothing.
    replies = link.connected().channel.unary_stream(path)(b"\xff", timeout=30)
    with pytest.raises(grpc.RpcError) as failure:
        next(replies)
    return failure.value.code() == grpc.StatusCode.PERMISSION_DENIED


@pytest.mark.parametrize("road", ["relay"], indirect=True)
def test_every_method_is_held_to_its_role(road):
    road.devbox.expects_errors = True
    owner = road.devbox.link()
    every = methods(owner)
    declared = {
        f"{service}/{method}"
        for proto in PROTOS
        for service, body in re.findall(
            r"^service (\w+) \{(.*?)^\}", proto.read_text(), re.S | re.M
        )
        for method in re.findall(r"rpc (\w+)\(", body)
    }
    assert every == declared
    assert {m for m in every if refused_for_its_role(owner, m)} == PEER_ONLY

    watch = set(ALLOWED["watch"].split())
    for role, allowed in [
        ("control", every - set(OWNER_ONLY.split()) - PEER_ONLY),
        ("approve", watch | set(ALLOWED["approve"].split())),
        ("watch", watch),
    ]:
        road.devbox.run("devices", "role", "laptop", role)
        device = Link(RelayRoad(Machines(road.laptop.home).paired(road.machine_name)), patience=30)
        assert {m for m in every if not refused_for_its_role(device, m)} == allowed
        # The device log takes control, and the engine's journal is no way around that.
        start = Position(epoch=next(watch_engine(owner)).epoch)
        past = next(watch_engine(device, start)).events
        heard = {event.device_activity.kind for event in past} - {0}
        announced = {DeviceActivity.KIND_PAIRED, DeviceActivity.KIND_CHANGED}
        assert heard > announced if role == "control" else heard == announced
        device.close()

    link_teams(road.devbox, road.devbox)
    abilities = owner.call(lambda api: api.engine.Status(StatusRequest())).abilities
    standard = {name for name in abilities if name.startswith("grpc.")}
    assert any("Health" in name for name in standard) and any("Reflection" in n for n in standard)
    with as_peer(road.devbox, "bob") as peer:
        assert {m for m in every | standard if not refused_for_its_role(peer, m)} == PEER_ONLY


async def test_a_method_that_declares_no_role_is_refused_even_to_the_owner(tmp_path):
    async def echo(request, _):
        return request

    methods = dict.fromkeys(["Declared", "Undeclared"], grpc.unary_unary_rpc_method_handler(echo))
    gate = Gate({"/Test/Declared": roles_pb2.ROLE_WATCH}, None, lambda version: None, None)
    handler = grpc.method_handlers_generic_handler("Test", methods)
    server = grpc.aio.server(handlers=[handler], interceptors=[gate])
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    direct = [("grpc.enable_http_proxy", 0)]
    async with grpc.aio.insecure_channel(f"127.0.0.1:{port}", direct) as channel:
        assert await channel.unary_unary("/Test/Declared")(b"hello") == b"hello"
        with pytest.raises(grpc.RpcError, match="declares no role"):
            await channel.unary_unary("/Test/Undeclared")(b"hello")
    await server.stop(None)


def test_health_and_reflection_answer_and_a_missing_method_names_the_machine(machine):
    link = machine.link()
    channel = link.connected().channel
    health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert health.status == health_pb2.HealthCheckResponse.SERVING
    reflected = ProtoReflectionDescriptorDatabase(channel)
    assert "farhand.v1.Conversations" in reflected.get_services()
    service = descriptor_pool.DescriptorPool(reflected).FindServiceByName("farhand.v1.Inbox")
    assert "question" in service.methods_by_name["Answer"].input_type.fields_by_name
    with pytest.raises(Refused, match=f"Farhand on {link.machine} is too old"):
        link.call(lambda api: api.channel.unary_unary("/farhand.v1.Engine/FromTheFuture")(b""))


@pytest.mark.parametrize("proto", PROTOS, ids=lambda path: path.name)
def test_every_field_and_method_has_a_comment(proto):
    lines = [line.strip() for line in proto.read_text().splitlines()]
    declares = re.compile(r"(rpc|message|enum|service) |[\w. ]+ = \d+;")
    bare = [
        line for n, line in enumerate(lines) if declares.match(line) and lines[n - 1][:2] != "//"
    ]
    assert bare == []


def test_a_service_first_used_just_after_a_cut_is_asked_on_the_next_connection(machine):
    link, tries = machine.link(), []

    def status(api):
        tries.append(api)
        if len(tries) == 1:  # As when another thread meets the cut first.
            link._drop(api, Unreachable("cut"))
        return api.engine.Status(StatusRequest())

    assert link.call(status).pid
    assert len(tries) == 2
