"""What the far end of the ssh road says before the engine's bytes begin.

A greeting is one line: `farhand:NONCE `, then fields encoded as a URL's query. A reader ignores
the fields that it does not know. The far command holds the nonce but never this prefix, so a shell
that echoes the command does not greet.

    version     the bridge's
    ready       the engine's bytes follow
    agent       the session's SSH_AUTH_SOCK
    error       why the engine cannot be had; with `wait`, trying again may help
    waiting     no farhand would serve, and the far shell waits for one line to run

An install adds its own: `send`, `progress`, and one of `lacks`, `failed` and `installed`.
"""

from urllib.parse import urlencode

# A start-up file that waits for a line of input gets this. The far end skips those left over.
NUDGE = b"\n"


def prefix(nonce: str) -> bytes:
    return f"farhand:{nonce} ".encode()


def greeting(nonce: str, fields: dict[str, str]) -> bytes:
    return prefix(nonce) + urlencode(fields, errors="surrogateescape").encode() + b"\n"
