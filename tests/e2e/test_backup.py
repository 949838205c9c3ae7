"""Backing up a running engine, and restoring what was saved."""

import gzip
import io
import os
import stat
import tarfile
from pathlib import Path

from harness.machine import Machine
from harness.model import Gate
from harness.talk import Talk


def test_a_backup_taken_in_mid_turn_brings_a_new_machine_to_that_moment(road, model, tmp_path):
    devbox, laptop = road.devbox, road.laptop
    (notes := laptop.user_home / "notes.txt").write_text("quince")
    (devbox.home.root / "AGENTS.md").write_text("Be brief.")
    model.script("Read.", [gate := Gate(), "Too late."], "Going on.")
    road.run("exec", "Read this", "--attach", notes)
    (talk := Talk(devbox.link(), devbox.cwd)).send("Under way")
    gate.wait()
    saved = Path(road.json("backup")["path"])
    gate.open()
    talk.next("turn_ended")
    assert saved.parent == laptop.home.backups and stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert "is there already" in road.run("backup", saved, code=1).stderr
    assert "engine stop" in devbox.run("backup", "--restore", saved, code=1).stderr
    assert ("took a backup" in devbox.run("devices", "log").stdout) == (road.name == "relay")

    with Machine(tmp_path / "new") as new:
        assert new.json("backup", "--restore", saved)["replaced"] is None
        assert (new.home.root / "AGENTS.md").read_text() == "Be brief."
        [attached] = (new.home.work / "attachments").glob("*/notes.txt")
        assert attached.read_text() == "quince" and attached.stat().st_nlink == 2
        again = Talk(new.link(), devbox.cwd)
        assert {row["state"] for row in new.json("conversations")} == {"idle", "interrupted"}
        assert "is not serving" in new.run("doctor", code=None).stdout
        again.id = talk.id
        again.turn("Go on")
        assert [reply.text for reply in again.events("reply")] == ["Going on."]


def test_a_broken_backup_changes_nothing_and_a_whole_one_keeps_what_it_replaces(devbox):
    devbox.run("memory", "add", "Before the backup.")
    whole = Path(devbox.json("backup", devbox.user_home)["path"]).read_bytes()
    devbox.run("memory", "add", "After the backup.")
    devbox.kill_engine()
    assert (devbox.home.state / "store.db-wal").stat().st_size
    before, file = devbox.home.store.read_bytes(), devbox.user_home / "try"

    def holding(name):
        with tarfile.open(fileobj=(made := io.BytesIO()), mode="w") as archive:
            archive.addfile(tarfile.TarInfo(name))
        return gzip.compress(made.getvalue())

    strays = ("../stray", f"{devbox.user_home}/stray", "client/stray", "config.toml")
    for broken in (b"", whole[:-4], b"SQLite format 3\0" * 99, *map(holding, strays)):
        file.write_bytes(broken)
        assert "no whole backup" in devbox.run("backup", "--restore", file, code=1).stderr
    assert devbox.home.store.read_bytes() == before and not [*devbox.user_home.rglob("stray")]

    file.write_bytes(whole)
    replaced = devbox.json("backup", "--restore", file)["replaced"]
    assert {"store.db", "store.db-wal"} <= set(os.listdir(f"{replaced}/state"))
    devbox.start_engine()
    assert [note["text"] for note in devbox.json("memory")] == ["Before the backup."]
    devbox.kill_engine()
    devbox.run("backup", "--restore", f"{replaced}/state/store.db")
    devbox.start_engine()
    assert len(devbox.json("memory")) == 2
