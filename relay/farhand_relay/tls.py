"""Holds gRPC to TLS 1.3. It accepts 1.2 too, and has no setting for that in Python."""

from farhand_relay.stream import Stream

# From RFC 8446: sections 5.1 (records), 4.1.3 (ServerHello) and 4.2.1 (supported_versions).
_RECORD_HEADER = 5
_HANDSHAKE = 22
_SERVER_HELLO = b"\x02"
_SUPPORTED_VERSIONS = 43
_TLS_1_3 = b"\x03\x04"


class OnlyTls13:
    """A stream from a TLS server, which breaks unless its first record chooses TLS 1.3."""

    def __init__(self, server: Stream) -> None:
        self._server = server
        self._checked = False
        self._start = bytearray()

    async def read(self) -> bytes:
        if self._checked:
            return await self._server.read()
        start = self._start
        while len(start) < (end := _RECORD_HEADER + int.from_bytes(start[3:5])):
            if not (data := await self._server.read()):
                return b""
            start += data
            if start[0] != _HANDSHAKE:
                break
        if start[0] != _HANDSHAKE or _version(bytes(start[_RECORD_HEADER:end])) != _TLS_1_3:
            await self.close()
            raise ConnectionAbortedError("the engine's side did not choose TLS 1.3")
        self._checked = True
        self._start = bytearray()
        return bytes(start)

    async def write(self, data: bytes) -> None:
        await self._server.write(data)

    async def close(self) -> None:
        await self._server.close()


def _version(record: bytes) -> bytes | None:
    """What the supported_versions extension of the ServerHello in `record` holds."""
    if record[:1] != _SERVER_HELLO:
        return None
    hello = record[4 : 4 + int.from_bytes(record[1:4])]
    # The old version and the random; the session id; the cipher, compression and a length.
    at = 34
    at += 1 + int.from_bytes(hello[at : at + 1])
    at += 5
    while at < len(hello):
        kind, size = int.from_bytes(hello[at : at + 2]), int.from_bytes(hello[at + 2 : at + 4])
        if kind == _SUPPORTED_VERSIONS:
            return hello[at + 4 : at + 4 + size]
        at += 4 + size
    return None
