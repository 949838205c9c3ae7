"""Splits a server-sent event stream, as the HTML standard defines it, into its events' data."""

from farhand_proto.wire import MIB

_LONGEST_EVENT = 16 * MIB
_BOM = b"\xef\xbb\xbf"


class EventSplitter:
    def __init__(self) -> None:
        self._line = bytearray()
        self._data: list[bytes] = []
        self._size = 0
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[bytes]:
        """The data of each event that this chunk completes. Raises ValueError on an endless one."""
        if not chunk:
            return []
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        # Between its first and last blank line, a burst is most often one line of data an event.
        first, last = chunk.find(b"\n\ndata: "), chunk.rfind(b"\n\n")
        if 0 <= first < last and b"\r" not in chunk:
            plain = chunk[first + 8 : last].split(b"\n\ndata: ")
            if b"\n" not in b"".join(plain):
                return [
                    *self._by_line(chunk[: first + 2]),
                    *plain,
                    *self._by_line(chunk[last + 2 :]),
                ]
        return self._by_line(chunk)

    def _by_line(self, chunk: bytes) -> list[bytes]:
        self._size += len(chunk)
        lines = chunk.splitlines()
        unfinished = b"" if not chunk or chunk.endswith((b"\n", b"\r")) else lines.pop()
        if lines:
            lines[0] = (bytes(self._line) + lines[0]).removeprefix(_BOM)
            self._line.clear()
        self._line += unfinished
        events = []
        data = self._data
        for line in lines:
            if line.startswith(b"data:"):
                data.append(line[6:] if line[5:6] == b" " else line[5:])
            elif line.startswith(b"error:"):  # No standard's field, but older llama.cpp's.
                data.append(b'{"error":%s}' % line[6:])
            elif not line:
                self._size = 0
                if data:
                    events.append(b"\n".join(data))
                    data.clear()
        if self._size > _LONGEST_EVENT:
            raise ValueError(f"an event is over {_LONGEST_EVENT // MIB} MB long")
        return events
