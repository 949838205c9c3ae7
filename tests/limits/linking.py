"""Probes of what comes through a relay: a link's letters, ended links, a device's connections."""

import asyncio
import contextlib
import sqlite3
import time

from farhand_proto.links_pb2 import PeerReceipt, TeamLink
from farhand_proto.wire import new_id
from farhand_relay.address import Relay
from farhand_relay.device import dial
from farhand_relay.errors import RelayError
from farhand_relay.identity import Identity
from farhand_relay.pairing import pair
from harness.linking import as_peer
from harness.machine import Machine
from harness.waiting import until
from limits.alone import alone
from limits.probes import CUT, cut_unless

_REGAINED_A_SECOND = 2


def _wait_for_outboxes(s):
    until(lambda: not any(link.unsent for link in s.call("Links/List").links), "the outboxes")


@alone
def _bursts(s, n):
    """What the allowance may have been: the letters taken, less those regained meanwhile."""
    with as_peer(s.machine, s.link) as peer:
        peer.connected()
        time.sleep(2 / _REGAINED_A_SECOND)  # The link's confirmation has used some.
        times = []
        for taken in range(10 * n):  # noqa: B007
            letter = s.machine.request("Peer/Send", id=new_id(), text="Hello").SerializeToString()
            before, receipt = time.monotonic(), s.machine.send("Peer/Send", letter, peer)
            times.append((before, time.monotonic()))
            if receipt.outcome == PeerReceipt.OUTCOME_LATER:
                break
    (began, first), (last, ended) = times[0], times[-1]
    return {taken - int(_REGAINED_A_SECOND * span) for span in (last - first, ended - began)}


def letter_rate(s, n):
    for _ in range(10):
        if len(allowances := _bursts(s, n)) == 1:
            return cut_unless(allowances.pop() >= n)
    raise AssertionError(f"The allowance is one of {allowances}")


def _letters(s, name):
    """Oldest first. They count as read."""
    pages = [s.call("Links/Letters", name=name, mark_read=True)]
    while pages[-1].has_older:
        before = pages[-1].letters[0].number
        pages.append(s.call("Links/Letters", name=name, before=before, mark_read=True))
    return [letter.text for page in reversed(pages) for letter in page.letters]


@alone
def kept_letters(s, n):
    texts = [f"Letter {number}" for number in range(n)]
    for number, text in enumerate(texts, 1):
        s.call("Links/Post", name=s.link, text=text)
        if number % 50 == 0 or number == n:
            _wait_for_outboxes(s)
            received = _letters(s, "alice")
        if number == 100:  # A new engine has a new minute's allowance.
            s.machine.engine.kill()
            s.machine.engine.wait()
            s.machine.start_engine()
            del s.machine.owner
    assert received == _letters(s, s.link) and received in (texts, texts[1:])
    return cut_unless(received == texts)


@alone
def ended_links(s, n):
    names = [f"team{number}" for number in range(n)]
    with Machine(s.machine.user_home.parent / "other") as other:
        other.repository()
        for name in names:
            other.run("link", "join", name, s.call("Links/Invite", name=name, relay=s.relay).text)
            s.call("Links/Revoke", name=name)
            until(lambda: all(each["state"] == "ended" for each in other.json("link")), "the end")

    def settled():
        with contextlib.closing(sqlite3.connect(s.machine.home.store)) as store:
            return not store.execute(
                "SELECT 1 FROM links WHERE json_extract(record, '$.key') != ''"
            ).fetchall()

    until(settled, "the last receipt")
    kept = [each.name for each in s.call("Links/List").links if each.state == TeamLink.STATE_ENDED]
    assert sorted(kept) in (sorted(names), sorted(names[1:]))
    return cut_unless(len(kept) == n)


@alone
def connections(s, n):
    served, relay, own = (
        s.machine.json("serve", "--relay", s.relay),
        Relay(s.relay),
        Identity.generate(),
    )

    async def connect():
        paired = await pair(relay, served["name"], served["code"], own, "laptop")
        async with contextlib.AsyncExitStack() as held:
            for number in range(1, n + 1):
                try:
                    stream = await dial(
                        relay, served["name"], paired.machine_certificate, own.fingerprint
                    )
                except RelayError as error:
                    return (
                        CUT if number == n and "cannot take another" in str(error) else str(error)
                    )
                held.push_async_callback(stream.close)
        return None

    return asyncio.run(connect())
