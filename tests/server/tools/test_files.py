import asyncio
import json
import os
import subprocess
import sys
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farhand_server.tools import belt, splice

BOM = b"\xef\xbb\xbf"


@pytest.mark.parametrize("data", [b"a\nb\n", b"a\nb", BOM + b"a\r\nb\r\n"])
async def test_read_gives_the_same_lines_however_they_were_saved(call, workspace, data):
    (workspace / "f").write_bytes(data)
    result = await call("read", path="f")
    assert (result.text, result.summary) == ("1\ta\n2\tb", "2 lines")


async def test_read_pages_through_a_long_file(call, workspace):
    (workspace / "f").write_text("".join(f"line {n}\n" for n in range(1, 100_001)))
    assert (await call("read", path="f")).text.endswith("Go on with offset=2001.]")
    page = await call("read", path="f", offset=99_999, limit=5)
    assert page.text == "99999\tline 99999\n100000\tline 100000"
    assert "ends before line" in (await call("read", path="f", offset=100_001)).text


async def test_a_huge_line_is_never_held_whole(call, workspace):
    with (workspace / "f").open("wb") as file:
        file.write(b"x" * 20_000)
        file.seek(64 << 20)
        file.write(b"\nafter\n")
    tracemalloc.start()
    read = await call("read", path="f")
    edit = await call("edit", path="f", old_string="after", new_string="b")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "the line is cut" in read.text and read.text.endswith("\n2\tafter")
    assert edit.failed and "16 MB" in edit.text
    assert peak < 4 << 20


@pytest.mark.parametrize(
    ("path", "told"),
    [("fifo", "not a file"), (".", "directory"), ("binary", "binary"), ("binary/x", "directory")],
)
async def test_what_is_not_text_is_refused(call, workspace, path, told):
    os.mkfifo(workspace / "fifo")
    (workspace / "binary").write_bytes(b"a\0b")
    for result in (
        await call("read", path=path),
        await call("write", path=path, content="b"),
        await call("edit", path=path, old_string="a", new_string="b"),
    ):
        assert result.failed and told in result.text


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (BOM + b"a\r\nb\r\n", "a\nb", "a\nx\nb", BOM + b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\nc\r\n", "\nb", "", b"a\r\nc\r\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "b\nC\nd", b"b\nC\r\nd\n"),
        (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n"),
        (b"a\r\nb\r\n", "a", "x\r\ny", b"x\r\ny\r\nb\r\n"),
        (b"\xff\xfe\x80\nkey\n\rz", "key", "é", b"\xff\xfe\x80\n\xc3\xa9\n\rz"),
    ],
)
async def test_edit_changes_only_the_asked_bytes(call, workspace, before, old, new, after):
    (workspace / "f").write_bytes(before)
    result = await call("edit", path="f", old_string=old, new_string=new)
    assert (result.failed, result.changed) == (False, "f")
    assert (workspace / "f").read_bytes() == after


_TEXT = st.text("ab\n", max_size=12).map(str.encode)


@given(_TEXT, _TEXT.filter(bool), _TEXT, _TEXT)
def test_editing_a_crlf_file_is_editing_its_plain_twin(head, old, new, tail):
    plain = head + old + tail + b"\n"
    edited, places = splice.replace(plain.replace(b"\n", b"\r\n"), old, new, every=True)
    assert edited == plain.replace(old, new).replace(b"\n", b"\r\n")
    assert places == plain.count(old)


async def test_edit_needs_one_match_unless_told_otherwise(call, workspace):
    (workspace / "f").write_text("aaa b b")
    for old, told in (("aa", "2 times"), ("b", "2 times"), ("c", "not in the file")):
        result = await call("edit", path="f", old_string=old, new_string="x")
        assert result.failed and told in result.text
    await call("edit", path="f", old_string="b", new_string="x", replace_all=True)
    assert (workspace / "f").read_text() == "aaa x x"


@pytest.mark.parametrize("hard_linked", [False, True])
async def test_edit_keeps_links_mode_owner_and_attributes(call, workspace, hard_linked):
    script = workspace / "script"
    script.write_text("echo long-old\n")
    if os.geteuid() == 0:
        os.chown(script, 1234, 5678)
    script.chmod(0o755)
    (workspace / "link").symlink_to("script")
    if hard_linked:
        os.link(script, workspace / "twin")
    try:
        os.setxattr(script, "user.note", b"kept")
        attributed = True
    except (AttributeError, OSError):
        attributed = False
    before, names = script.stat(), set(os.listdir(workspace))

    result = await call("edit", path="link", old_string="long-old", new_string="new")

    after = script.stat()
    assert (script.read_text(), result.changed) == ("echo new\n", "script")
    assert (workspace / "link").is_symlink() and set(os.listdir(workspace)) == names
    for field in ("st_mode", "st_uid", "st_gid", "st_nlink"):
        assert getattr(after, field) == getattr(before, field)
    assert not attributed or os.getxattr(script, "user.note") == b"kept"


async def test_a_read_only_file_is_left_alone(call, workspace):
    (workspace / "f").write_text("a")
    (workspace / "f").chmod(0o444)
    result = await call("edit", path="f", old_string="a", new_string="b")
    assert result.failed and "read-only" in result.text
    assert (workspace / "f").read_text() == "a"


_EDIT_WITH_LITTLE_ROOM = """
import asyncio, pathlib, resource
from farhand_server.tools.files import EditFile
from farhand_server.tools.tool import Context
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
for name in ("plain", "linked"):
    edit = EditFile(path=name, old_string="a", new_string="b" * 500)
    print(asyncio.run(edit.run(Context(pathlib.Path.cwd(), {}, (), {}, print))).text)
"""


def test_a_write_that_runs_out_of_room_leaves_the_file_whole(workspace):
    (workspace / "plain").write_text("a-rest")
    (workspace / "linked").write_text("a-rest")
    os.link(workspace / "linked", workspace / "twin")
    command = [sys.executable, "-B", "-c", _EDIT_WITH_LITTLE_ROOM]
    assert subprocess.check_output(command, cwd=workspace).count(b"File too large") == 2
    found = {path.name: path.read_text() for path in workspace.iterdir()}
    assert found == dict.fromkeys(("plain", "linked", "twin"), "a-rest")


async def test_write_replaces_only_the_version_that_was_read(call, workspace):
    file = workspace / "f"
    file.write_text("one")
    assert "not read" in (await call("write", path="f", content="x")).text
    await call("read", path="f")
    status = file.stat()
    file.write_text("two")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "has changed" in (await call("write", path="f", content="x")).text
    await call("edit", path="f", old_string="t", new_string="T")
    assert "has changed" in (await call("write", path="f", content="x")).text
    assert file.read_text() == "Two"

    await call("read", path="f")
    await call("edit", path="f", old_string="T", new_string="t")
    await call("write", path="f", content="x")
    await call("write", path="f", content="y")
    assert file.read_text() == "y"


async def test_write_keeps_the_style_that_read_hid(call, workspace):
    (workspace / "f").write_bytes(BOM + b"a\r\nb\r\n")
    await call("read", path="f")
    result = await call("write", path="f", content="a\nc\n")
    assert (workspace / "f").read_bytes() == BOM + b"a\r\nc\r\n"
    assert (result.diff, result.summary) == ("@@ -1,2 +1,2 @@\n a\n-b\n+c\n", "+1 -1")


async def test_a_preview_is_the_diff_and_changes_nothing(context, workspace):
    tool = belt.parse("write", json.dumps({"path": "new/deep/f", "content": "a\n"}))
    preview = await tool.preview(context)
    assert os.listdir(workspace) == []
    assert preview == (await tool.run(context)).diff == "@@ -0,0 +1,1 @@\n+a\n"
    assert (workspace / "new/deep/f").read_text() == "a\n"


async def test_edits_at_the_same_moment_all_land(call, workspace):
    (workspace / "f").write_text("".join(f"<{n}>" for n in range(20)))
    await asyncio.gather(
        *(call("edit", path="f", old_string=f"<{n}>", new_string=".") for n in range(20))
    )
    assert (workspace / "f").read_text() == "." * 20
