"""Clients that each follow one conversation, and hold every update to the script.

Run as a module, it is a process of such clients, which can be stopped whole.
"""

import hashlib
import json
import sys
import threading

from farhand_client.link.follow import watch
from farhand_client.link.link import Link
from farhand_client.link.road import Endpoint
from farhand_proto.events_pb2 import STOP_DONE, Position

PIECES = 30
LAST = "That is all."


def pieces(message):
    """The model's reply to a message. No two pieces are alike, and each has a wide letter."""
    if message == LAST:
        return ["Bye."]
    return [hashlib.md5(f"{message} {n}".encode()).hexdigest() + " 語\n" for n in range(PIECES)]


class Road:
    key, machine = "local", "the rig"

    def __init__(self, socket):
        self._socket = socket

    def dial(self, *, first):
        return Endpoint(self._socket, close=lambda: None)


class Client(threading.Thread):
    """`digest` is of all its events, and is there only if nothing that it was sent was wrong."""

    def __init__(self, socket, conversation, epoch, thawed=None, then=lambda: None):
        super().__init__(daemon=True)
        self._link = Link(Road(socket), patience=None)
        self.conversation, self._epoch, self._thawed = conversation, epoch, thawed
        self.attached, self.digest, self.updates = threading.Event(), "", 0
        # Called as each turn ends.
        self._then = then
        self.start()

    def run(self):
        digest, number, message, reply, live = hashlib.sha256(), 0, "", "", ""
        for update in watch(self._link, self.conversation, Position(epoch=self._epoch)):
            assert not update.fresh
            self.updates += 1
            self.attached.set()
            for event in update.events:
                assert event.number == (number := number + 1)
                digest.update(event.SerializeToString())
                if event.HasField("user_message"):
                    message = event.user_message.text
                    reply, live = "".join(pieces(message)), ""
                elif event.HasField("reply"):
                    assert event.reply.text == reply
                elif event.HasField("turn_ended"):
                    assert event.turn_ended.stop == STOP_DONE, event.turn_ended.error
                    if message == LAST:
                        self.digest = digest.hexdigest()
                        self._link.close()
                        return
                    self._then()
            for delta in update.live.deltas:
                assert delta.offset == len(live) and reply.startswith(live := live + delta.text)
            if self._thawed:
                self._thawed.wait()


if __name__ == "__main__":
    clients = [Client(sys.argv[1], each, sys.argv[2]) for each in sys.argv[3:]]
    for client in clients:
        client.attached.wait()
    print("attached", flush=True)
    for client in clients:
        client.join()
    print(json.dumps([client.digest for client in clients]))
