"""The one place where a call gets its identity and is held to its role."""

import contextvars
import os
import re
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import unquote

import grpc

from farhand_proto.events_pb2 import DeviceActivity
from farhand_proto.roles_pb2 import ROLE_OWNER, ROLE_PEER, ROLE_UNSPECIFIED, Role
from farhand_server.api.statuses import abort
from farhand_server.caller import Caller, role_word
from farhand_server.devices.activity import Activity
from farhand_server.errors import Forbidden

CALLER: contextvars.ContextVar[Caller] = contextvars.ContextVar("caller")

_USER_AGENT = re.compile(r"farhand/(\S+) \((\S*)\)")


class Gate(grpc.aio.ServerInterceptor):
    """`roles` has the least role for each method's path. A method that it lacks is refused.

    `device` is given on a device's listener; without it, every caller is an owner.
    """

    def __init__(
        self,
        roles: Mapping[str, Role.ValueType],
        activity: Activity,
        on_version: Callable[[str], None],
        device: Callable[[], Caller] | None,
    ) -> None:
        self._roles = roles
        self._activity = activity
        self._on_version = on_version
        self._device = device

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> Any:
        handler = await continuation(handler_call_details)
        if handler is None:
            return None
        agent = dict(handler_call_details.invocation_metadata).get("user-agent", "")
        claim = _USER_AGENT.match(str(agent))
        if claim:
            self._on_version(claim[1])
        try:
            name = unquote(claim[2])[:80] if claim else os.uname().nodename
            caller = self._device() if self._device else Caller(name, ROLE_OWNER)
            self._check(caller, handler_call_details.method)
        except Forbidden as refusal:
            return _refusing(refusal)
        CALLER.set(caller)
        return handler

    def _check(self, caller: Caller, path: str) -> None:
        needed = self._roles.get(path, ROLE_UNSPECIFIED)
        method = path.rpartition(".")[2]
        if needed == ROLE_UNSPECIFIED:
            raise Forbidden(f"{method} declares no role, so nobody may call it.")
        if ROLE_PEER in (caller.role, needed):
            if caller.role == needed:
                return
            # Without the method, so that one who tries them all gets one line a minute.
            text = f"{caller.name} was refused a call that its role does not have."
            self._activity.note(DeviceActivity.KIND_REFUSED, caller.name, text)
            raise Forbidden("A link's other end has two calls, which nobody else has, and no more.")
        if caller.role >= needed:
            return
        has = role_word(caller.role)
        text = f"{caller.name}, with the role {has}, was refused {method}."
        self._activity.note(DeviceActivity.KIND_REFUSED, caller.name, text)
        if needed == ROLE_OWNER:
            raise Forbidden("A paired device cannot do that. Do it on the machine, or with --host.")
        raise Forbidden(
            f"This device has the role {has}, and that needs {role_word(needed)}. To change it, "
            f'run "farhand devices role {shlex.quote(caller.name)} {role_word(needed)}" there.'
        )


def _refusing(refusal: Forbidden) -> Any:
    async def refuse(_: AsyncIterator[bytes], context: grpc.aio.ServicerContext[Any, Any]) -> None:
        await abort(context, refusal)

    return grpc.stream_stream_rpc_method_handler(refuse)
