"""Files and ports, between a laptop and a devbox."""

import base64
import hashlib
import json
import os
import random
import re
import socket
import threading
from pathlib import Path

import pytest

from farhand_client.errors import Refused
from farhand_client.link.transfers import download, upload
from farhand_proto.events_pb2 import Attachment
from farhand_proto.transfers_pb2 import PutRequest
from farhand_proto.wire import MIB
from harness.model import call
from harness.roads import REMOTE

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def quietly(name, done, size):
    pass


@pytest.mark.parametrize("road", REMOTE, indirect=True)
def test_attached_files_arrive_whole_through_cuts_and_the_model_may_read_them(road, model):
    files = {"notes.txt": b"from the laptop\n", "shot": PNG, "big.bin": random.randbytes(16 * MIB)}
    for name, data in files.items():
        (road.laptop.cwd / name).write_bytes(data)
    paths = []

    def read_the_first(request):
        text, image = request["messages"][-1]["content"]
        paths.extend(re.findall(r"Attached file: (.*) \(", text["text"]))
        paths.append(image["image_url"]["url"])
        return call("read", path=paths[0])

    model.script(read_the_first, "Seen.")
    road.proxy.allowance = lambda: 7 * MIB
    road.run("exec", "Look", *(f"--attach={name}" for name in files))
    assert road.proxy.cuts >= 2
    assert paths.pop() == "data:image/png;base64," + base64.b64encode(PNG).decode()
    assert {Path(path).name: Path(path).read_bytes() for path in paths} == files
    assert hashlib.sha256(PNG).hexdigest() in paths[1]
    assert "from the laptop" in model.messages("tool")[0]


def test_attachments_past_a_limit_or_with_a_false_hash_are_refused(devbox, talk, model):
    (devbox.cwd / "huge").write_bytes(bytes(16 * MIB + 1))
    assert "16 MB" in devbox.run("exec", "Look", "--attach", "huge", code=1).stderr
    with pytest.raises(Refused, match="16 MB"):
        talk.link.call(lambda api: api.files.Put(PutRequest(sha256="0" * 64, size=16 * MIB + 1)))
    with pytest.raises(Refused, match="do not have the hash"):
        upload(talk.link, Attachment(sha256="0" * 64), b"other", quietly)

    data = bytes(11 * MIB)
    attachment = Attachment(sha256=hashlib.sha256(data).hexdigest(), name="../../up")
    upload(talk.link, attachment, data, quietly)
    for count, cause in ((3, "32 MB"), (11, "at most 10")):
        with pytest.raises(Refused, match=cause):
            talk.send("Look", attachments=[attachment] * count)
    model.script("Seen.")
    talk.turn("", attachments=[attachment])
    [stored] = talk.events("user_message")[0].attachments
    assert Path(stored.path).parent == devbox.home.work / "attachments" / attachment.sha256


def test_get_brings_workspace_files_only_and_replaces_nothing(devbox, talk, model, tmp_path):
    model.script("Hello.")
    conversation = talk.send("Hello").conversation
    (here := tmp_path / "here").mkdir()
    (devbox.cwd / "out.bin").write_bytes(data := random.randbytes(5 * MIB))
    (here / "out.bin").write_text("mine")
    assert download(talk.link, conversation, "out.bin", here, quietly) == here / "out-2.bin"
    assert ((here / "out.bin").read_text(), (here / "out-2.bin").read_bytes()) == ("mine", data)

    (devbox.cwd / ".env").write_text("KEY=1")
    (devbox.cwd / "link").symlink_to(devbox.user_home / ".profile")
    os.mkfifo(devbox.cwd / "pipe")
    for path, cause in [
        ("../.profile", "outside the workspace"),
        ("link", "outside the workspace"),
        (".env", "credentials"),
        ("pipe", "not a file"),
        ("none", "No such file"),
    ]:
        with pytest.raises(Refused, match=cause):
            download(talk.link, conversation, path, here, quietly)
    assert len(list(here.iterdir())) == 2


def test_a_forwarded_port_carries_bytes_both_ways_with_a_half_close(road):
    def hash_all(server):
        connection, _ = server.accept()
        with connection, connection.makefile("rb") as stream:
            connection.sendall(hashlib.file_digest(stream, "sha256").digest() * 50_000)

    data = random.randbytes(2 * MIB)
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=hash_all, args=(server,), daemon=True).start()
        far_port = server.getsockname()[1]
        client = road.start("forward", far_port, "--json")
        port = json.loads(client.stdout.readline())["port"]
        with socket.create_connection(("127.0.0.1", port)) as near, near.makefile("rb") as stream:
            near.sendall(data)
            near.shutdown(socket.SHUT_WR)
            assert stream.read() == hashlib.sha256(data).digest() * 50_000
    with socket.create_connection(("127.0.0.1", port)):
        assert f"Nothing listens on port {far_port}" in client.stderr.readline()
    if road.name == "relay":
        road.devbox.run("devices", "revoke", "laptop")
        assert client.wait() == 1 and "revoked" in client.stderr.read()
