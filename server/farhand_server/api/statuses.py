"""The one place where the engine's errors become gRPC statuses."""

import logging
import os
from typing import Any, NoReturn

import grpc
from grpc import StatusCode

from farhand_proto.wire import ANSWERED, as_text
from farhand_server.errors import Forbidden, Invalid, NotFound, Refusal, Stopping, disk_trouble

log = logging.getLogger(__name__)

_CODES = {
    Invalid: StatusCode.INVALID_ARGUMENT,
    NotFound: StatusCode.NOT_FOUND,
    Forbidden: StatusCode.PERMISSION_DENIED,
}
# The sentence travels percent-encoded in metadata, of which clients take 8 KB.
_LONGEST_SENTENCE = 2000


async def abort(context: grpc.aio.ServicerContext[Any, Any], error: Exception) -> NoReturn:
    if isinstance(error, Stopping):
        await context.abort(StatusCode.UNAVAILABLE, str(error))
    if trouble := disk_trouble(error):
        error = Refusal(trouble)
    if isinstance(error, Refusal):
        code, sentence = _CODES.get(type(error), StatusCode.FAILED_PRECONDITION), str(error)
    else:
        log.error("A call failed", exc_info=error)
        cause = error if isinstance(error, OSError) else type(error).__name__
        code = StatusCode.INTERNAL
        sentence = f"The engine on {os.uname().nodename} failed ({cause}). Its log has more."
    sentence = as_text(sentence).encode()[:_LONGEST_SENTENCE].decode(errors="ignore")
    await context.abort(code, sentence, ((ANSWERED, "1"),))
