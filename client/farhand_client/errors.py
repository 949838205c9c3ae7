"""What goes wrong, as sentences that name the cause and the fix."""


class Failure(Exception):
    """The command cannot be done. It ends with this sentence and exit code 1."""


class Refused(Failure):
    """The engine heard the request and said no. The link itself is fine."""


class Unreachable(Failure):
    """The engine cannot be reached now. A link that once worked keeps trying.

    `wait` is the least number of seconds before the next try, where quick ones would do harm.
    """

    def __init__(self, sentence: str, *, wait: float = 0) -> None:
        super().__init__(sentence)
        self.wait = wait


class Stopped(Unreachable):
    """The engine is not running, and this dial was not one to start it."""


class ShutOut(Failure):
    """The engine has told this device, over its signature, that it may not come in."""


def explain(error: Exception) -> str:
    """The sentence for any exception. One that nobody expected has its details saved."""
    match error:
        case Failure():
            return str(error)
        case OSError(strerror=str(cause), filename=path):
            return f"{path}: {cause}." if path else f"{cause}."
        case OSError():
            return str(error)
        case UnicodeEncodeError(reason="surrogates not allowed"):
            typed = error.object[:200].encode(errors="surrogateescape")
            return f'"{typed.decode(errors="backslashreplace")}" is not UTF-8 text, as it must be.'
        case UnicodeDecodeError():
            return f"The input is not {error.encoding.upper()} text (at byte {error.start})."
    from farhand_client import crash

    return crash.report(error)
