"""Binds servicers to their services' descriptors, and makes gRPC servers of them.

A servicer's method takes its request and the Caller, or the Command if the request has a
`command_id`. So no method can forget its role, its receipt or its errors' statuses.
"""

import contextlib
from collections.abc import Callable
from typing import Any, Protocol

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2

from farhand_proto import roles_pb2
from farhand_proto.wire import MIB
from farhand_server.api.gate import CALLER, Gate
from farhand_server.api.requests import decoded
from farhand_server.api.statuses import abort
from farhand_server.caller import Caller
from farhand_server.devices.activity import Activity
from farhand_server.store.receipts import Receipts

_LARGEST_REQUEST = 4 * MIB
_OPTIONS = [
    # A client that has vanished leaves the list of who is attached within 5 + 30 seconds. Less
    # would cut a slow link, on which a ping queues behind a page.
    ("grpc.keepalive_time_ms", 5000),
    ("grpc.keepalive_timeout_ms", 30000),
    # The answer to any other ping may queue behind a whole message.
    ("grpc.http2.ping_timeout_ms", 300_000),
    ("grpc.http2.max_pings_without_data", 0),
    # Clients send heartbeats far more often than gRPC tolerates by default.
    ("grpc.http2.max_ping_strikes", 0),
    ("grpc.max_receive_message_length", _LARGEST_REQUEST),
]
_STANDARD: list[Any] = [
    *health_pb2.DESCRIPTOR.services_by_name.values(),
    *reflection_pb2.DESCRIPTOR.services_by_name.values(),
]

Context = grpc.aio.ServicerContext[Any, Any]


class Servicer(Protocol):
    @property
    def service(self) -> ServiceDescriptor: ...


class Api:
    def __init__(
        self, receipts: Receipts, activity: Activity, on_version: Callable[[str], None]
    ) -> None:
        self._receipts = receipts
        self._activity = activity
        self._on_version = on_version
        self._handlers: dict[str, grpc.GenericRpcHandler] = {}
        self.roles = {_path(m): roles_pb2.ROLE_WATCH for s in _STANDARD for m in s.methods}

    def add(self, servicer: Servicer) -> None:
        service = servicer.service
        handlers = {m.name: self._bind(m, getattr(servicer, m.name)) for m in service.methods}
        name = service.full_name
        self._handlers[name] = grpc.method_handlers_generic_handler(name, handlers)
        for method in service.methods:
            self.roles[_path(method)] = method.GetOptions().Extensions[roles_pb2.role]

    def abilities(self) -> list[str]:
        return [path.removeprefix("/") for path in self.roles]

    def server(self, device: Callable[[], Caller] | None = None) -> grpc.aio.Server:
        gate = Gate(self.roles, self._activity, self._on_version, device)
        server = grpc.aio.server(
            handlers=[*self._handlers.values()], interceptors=[gate], options=_OPTIONS
        )
        health_pb2_grpc.add_HealthServicer_to_server(health.aio.HealthServicer(), server)
        names = [*self._handlers, *(service.full_name for service in _STANDARD)]
        reflection.enable_server_reflection(names, server)
        return server

    def _bind(self, method: MethodDescriptor, act: Callable[..., Any]) -> Any:
        request_type = GetMessageClass(method.input_type)
        reply_type = GetMessageClass(method.output_type)
        is_command = "command_id" in method.input_type.fields_by_name

        async def unary(data: bytes, context: Context) -> Any:
            try:
                request = decoded(request_type, data)
                if not is_command:
                    return await act(request, CALLER.get())
                return await self._receipts.once(
                    request.command_id, CALLER.get(), reply_type, lambda it: act(request, it)
                )
            except Exception as error:
                await abort(context, error)

        async def streaming(data: Any, context: Context) -> None:
            try:
                if method.client_streaming:
                    request = (decoded(request_type, each) async for each in data)
                else:
                    request = decoded(request_type, data)
                async with contextlib.aclosing(act(request, CALLER.get())) as replies:
                    async for reply in replies:
                        await context.write(reply)
            except grpc.aio.BaseError:
                return  # The caller has gone.
            except Exception as error:
                await abort(context, error)

        # Requests are decoded above: gRPC answers UNKNOWN for one that it cannot decode.
        codec = (None, reply_type.SerializeToString)
        if method.client_streaming:
            return grpc.stream_stream_rpc_method_handler(streaming, *codec)
        if method.server_streaming:
            return grpc.unary_stream_rpc_method_handler(streaming, *codec)
        return grpc.unary_unary_rpc_method_handler(unary, *codec)


def _path(method: MethodDescriptor) -> str:
    return f"/{method.containing_service.full_name}/{method.name}"
