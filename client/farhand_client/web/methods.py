"""The API's methods, read from its descriptors, and called with JSON."""

import importlib
import pkgutil
from dataclasses import dataclass
from typing import Any

from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

import farhand_proto
from farhand_client.errors import Failure
from farhand_client.link.api import Api
from farhand_proto import roles_pb2


@dataclass(frozen=True)
class Method:
    described: MethodDescriptor

    @property
    def ability(self) -> str:
        """Its name in StatusReply.abilities."""
        return f"{self.described.containing_service.full_name}/{self.described.name}"

    def facts(self) -> dict[str, object]:
        """What the page needs, to offer it or not and to give it a command id."""
        options: Any = self.described.GetOptions()
        return {
            "ability": self.ability,
            "role": roles_pb2.Role.Name(options.Extensions[roles_pb2.role]),
            "command": "command_id" in self.described.input_type.fields_by_name,
        }

    def read(self, fields: dict[str, Any]) -> Message:
        request = message_factory.GetMessageClass(self.described.input_type)()
        try:
            return json_format.ParseDict(fields, request)
        except json_format.ParseError as error:
            raise Failure(f"That is no request for {self.ability}. {error}") from None

    def start(self, api: Api, request: Any) -> Any:
        """The reply, or a stream of them. The environment is the connection's, never the page's."""
        if "environment" in self.described.input_type.fields_by_name:
            request.environment.CopyFrom(api.environment)
        reply = message_factory.GetMessageClass(self.described.output_type)
        shape = "unary_stream" if self.described.server_streaming else "unary_unary"
        parts = (f"/{self.ability}", type(request).SerializeToString, reply.FromString)
        return api.bind(lambda channel: getattr(channel, shape)(*parts))(request)


def all_methods() -> dict[str, Method]:
    """By names such as "Tasks.Add". A page cannot send a stream, so Ports.Forward is not here."""
    names = (each.name for each in pkgutil.iter_modules(farhand_proto.__path__))
    files = (importlib.import_module(f"farhand_proto.{n}") for n in names if n.endswith("_pb2"))
    return {
        f"{service.name}.{method.name}": Method(method)
        for file in files
        for service in file.DESCRIPTOR.services_by_name.values()
        for method in service.methods
        if not method.client_streaming
    }


def as_json(reply: Message) -> dict[str, Any]:
    return json_format.MessageToDict(
        reply,
        always_print_fields_with_no_presence=True,
        preserving_proto_field_name=True,
        unquote_int64_if_possible=True,
    )
