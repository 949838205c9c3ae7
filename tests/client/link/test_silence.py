"""A link on which a long message is still crawling out is not taken for dead for ever."""

import asyncio

from farhand_client.link import silence
from farhand_client.link.silence import Grace, Heard


class Crawling:
    """Answers once what it was sent has gone out, at 100 kB a second. Without any, never."""

    def __init__(self):
        self._answered = asyncio.Event()

    async def write(self, data):
        asyncio.get_running_loop().call_later(len(data) / 100_000, self._answered.set)

    async def read(self):
        await self._answered.wait()
        return b"answer"

    async def close(self):
        pass


async def test_each_try_at_a_long_message_gets_longer_and_silence_alone_gets_no_grace(monkeypatch):
    monkeypatch.setattr(silence, "SILENCE_SECONDS", 0.02)
    grace, graces = Grace(), []
    for _ in range(4):
        heard = Heard(Crawling(), grace)
        await heard.write(bytes(40_000))
        if await heard.read():
            break
        assert heard.fell_silent
        graces.append(grace.seconds)
    assert not heard.fell_silent
    assert graces and graces == sorted(set(graces))

    grace.seconds = 1000
    assert await Heard(Crawling(), grace).read() == b""
    assert grace.seconds == 0
