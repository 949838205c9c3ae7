"""What a start costs, and what it leaves in the system's temporary folder."""

import os
import subprocess
import sys

from farhand_proto import passing

# Each would add a twentieth of a second or more to every start. See farhand_server/late.py.
HEAVY = {"aiohttp", "alembic", "cryptography", "genai_prices", "jsonschema", "mcp", "PIL", "yaml"}


def test_the_engine_starts_without_the_libraries_that_can_wait():
    code = "import sys, farhand_server.assembly; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert "sqlalchemy" in imported
    assert not HEAVY & set(imported)
    assert "farhand_server.links.book" not in imported
    of_accounts = {name for name in imported if ".accounts." in name or "oauth" in name}
    assert {name.rpartition(".")[2] for name in of_accounts} == {"account", "book"}


def test_a_command_loads_what_grpc_brings_along_only_if_it_is_used():
    code = """
import sys
from farhand_proto.lean import import_for_calls
import_for_calls()
import grpc, farhand_client.cli.headless_turn
assert not {"asyncio", "grpc.aio", "google.protobuf.internal.python_message"} & set(sys.modules)
assert grpc.aio.Server is sys.modules["grpc.aio"].Server
"""
    subprocess.run([sys.executable, "-P", "-c", code], check=True)


def test_a_local_chat_loads_no_openssl_until_it_is_used():
    code = """
import sys
from farhand_proto import lean
lean.import_for_the_screen()
import asyncio, farhand_client.tui.chat
lean.import_for_calls()
import farhand_client.tui.parts
assert not {"_ssl", "_hashlib"} & set(sys.modules)
assert asyncio.base_events.sslproto.ssl.SSLError is sys.modules["ssl"].SSLError
"""
    subprocess.run([sys.executable, "-P", "-c", code], check=True)


def test_folders_that_killed_processes_left_are_swept_and_no_others(tmp_path, monkeypatch):
    monkeypatch.setattr(passing, "_PARENT", tmp_path)
    names = ("farhand-link-1-old", "farhand-link-2-in-use", "farhand-demo-old", "mine")
    for name in names:
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").touch()
    (tmp_path / "farhand-link-3-pointer").symlink_to("mine")
    for path in tmp_path.iterdir():
        if "in-use" not in path.name:
            os.utime(path, (0, 0), follow_symlinks=False)
    made = passing.passing_folder("link")
    assert made.stat().st_mode & 0o777 == 0o700
    assert [name for name in names if (tmp_path / name / "file").exists()] == list(names[1:])
