"""Why the engine says no. Each message is a sentence that names the cause and the fix."""


class Refusal(Exception):
    """The request is sound, but cannot be done as things stand."""


class Invalid(Refusal):
    """The request is wrong in itself."""


class NotFound(Refusal):
    """The request names something that is not there."""


class Forbidden(Refusal):
    """The caller may not have this."""


class Stopping(Refusal):
    """The engine is about to end. A client sends the same request to the next one."""
