"""The log, as it is written and read back."""

import logging

from farhand_proto.home import Home
from farhand_proto.upkeep_pb2 import LogsRequest
from farhand_server.life.log import LogFile
from farhand_server.life.log_reading import read_log


async def test_records_come_back_whole_in_order_and_without_secrets(tmp_path):
    home = Home(tmp_path)
    home.make(home.state)
    file = LogFile(home)
    logger = logging.Logger("farhand_server.part")
    logger.addHandler(file)
    forged = "2020-01-01T00:00:00.000000+00:00 ERROR forged: line"
    logger.warning("old")
    file.doRollover()
    logger.warning("two\r\n%s", forged)
    logger.error("Bearer abcdefgh1234 at ws://me:pass@host/?token=0123456789 with own-long-key")
    assert not any(secret in home.log.read_text() for secret in ("abcdefgh", "pass", "0123456789"))

    def read(**fields):
        return read_log(file, LogsRequest(**fields), lambda: ["own-long-key"])

    old, two, secret = (await anext(read())).records
    assert (old.text, two.text, two.source) == ("old", f"two\n{forged}", "part")
    assert secret.text == "Bearer [removed] at ws://[removed]@host/?token=[removed] with [removed]"
    assert list((await anext(read(after=old.time))).records) == [two, secret]

    following = read(tail=1, follow=True)
    assert list((await anext(following)).records) == [secret]
    logger.warning("new")
    assert [record.text for record in (await anext(following)).records] == ["new"]
    await following.aclose()
    file.close()
