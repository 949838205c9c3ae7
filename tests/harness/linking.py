"""Team links between test machines."""

import contextlib
import json
import sqlite3

from farhand_client.link.link import Link
from farhand_client.link.machines import PairedMachine
from farhand_client.link.relay import RelayRoad
from farhand_proto.links_pb2 import LettersRequest, LinksRequest, TeamLink
from farhand_relay.names import name_of
from harness.waiting import PATIENCE, until


def link_teams(alice, bob, *invite_options, join_options=()):
    """Alice invites Bob, and both confirm. Each calls the link by the other's name."""
    invited = alice.json("link", "invite", "bob", *invite_options)
    digits = bob.json("link", "join", "alice", invited["invitation"], *join_options)["digits"]
    alice.run("link", "confirm", "bob", digits)
    bob.run("link", "confirm", "alice", digits)
    wait_for_link(alice, "bob", TeamLink.STATE_LINKED)
    wait_for_link(bob, "alice", TeamLink.STATE_LINKED)


def wait_for_link(machine, name, state=None, *, that=bool):
    link = machine.link()

    def look():
        listed = link.call(lambda api: api.links.List(LinksRequest())).links
        found = {each.name: each for each in listed}[name]
        return state in (None, found.state) and that(found) and found

    return until(look, f"the link {name}")


def wait_for_letters(machine, states):
    """Until its newest letters are in these states. It marks none as read."""
    link = machine.link()

    def look():
        letters = link.call(lambda api: api.links.Letters(LettersRequest())).letters
        return [letter.state for letter in letters] == states and letters

    return until(look, f"letters in the states {states}")


@contextlib.contextmanager
def as_peer(machine, name):
    """A client that holds the key of this machine's end of a link, as a changed engine would."""
    with contextlib.closing(sqlite3.connect(machine.home.store)) as store:
        rows = store.execute("SELECT relay, record FROM links").fetchall()
        ends = ({"relay": relay, **json.loads(record)} for relay, record in rows)
        [end] = [each for each in ends if each["name"] == name and each["key"]]
        query = "SELECT certificate FROM devices WHERE fingerprint = ?"
        [theirs] = store.execute(query, [end["peer"]]).fetchone()
    own = {field: end[field] for field in ("relay", "token", "certificate", "key")}
    paired = PairedMachine(
        name=name_of(end["peer"]), machine_certificate=theirs.decode(), device="peer", **own
    )
    with contextlib.closing(Link(RelayRoad(paired), patience=PATIENCE)) as link:
        yield link
