"""Probes for the limits on large files, trees and output. Only `make chaos` runs them.

Each is at its real size. Holes and hard links keep most of that off the disk.
"""

import asyncio
import base64
import contextlib
import io
import json
import os
import random
import shutil
import zipfile

from PIL import Image

from farhand_proto.wire import MIB, new_id
from farhand_server.tools.readers.child import read_apart
from farhand_server.tools.tool import Failure
from harness.model import call
from harness.site import Page
from harness.talk import Talk
from harness.waiting import until
from limits import probes as p
from limits.fenced import fenced
from limits.subjects import Subjects, play


@contextlib.contextmanager
def own_engine(s, constants=None):
    """Subjects on another fenced machine, whose engine has these values, by MODULE:NAME."""
    folder = s.machine.user_home.parent / new_id(8)
    (folder / "home").mkdir(parents=True)
    (folder / "home/constants").write_text(json.dumps(constants or {}))
    with fenced(folder) as machine:
        machine.model.otherwise = play
        yield Subjects(machine)
    shutil.rmtree(folder)


def _run_in(s, folder, command):
    s.wait_until_idle()
    s.machine.model.script(call("bash", command=command))
    (talk := Talk(s.machine.owner, folder)).turn("Go", yolo=True)
    return talk


def changed_files(s, n):
    folder = s.spare.elsewhere["workspace"]
    [changed] = _run_in(s, folder, f"touch $(seq {n})").events("files_changed")
    assert len(changed.paths) + changed.more == n
    return changed.more and p.CUT


def job_output(s, n):
    """A watch sees all that is kept, so it is asked for the first line once the last is there."""
    model, talk, home = s.machine.model, Talk(s.machine.owner, s.project), s.machine.user_home
    (printed := home / f"printed{n}").write_text(("@\n" + ("." * 99 + "\n") * (n // 100 + 1))[:n])

    def told(made):
        model.script(made)
        talk.turn("Go", yolo=True)
        return model.messages("tool")[-1]

    s.wait_until_idle()
    command = f"cat {printed}; while [ -e {printed} ]; do sleep 0.1; done"
    told(call("bash", command=command, background=True))
    until(lambda: f"{n:,} bytes unread" in told(call("jobs")), "all of the output")
    told(call("watch", id=1, pattern="^@"))
    printed.unlink()
    news = (b"printed a line that matches", b"has ended: exit 0")
    woken = until(lambda: [each for each in news if each in model.bodies[-1]], "the watch")
    return p.cut_unless(news[0] in woken)


def held_by_grep(s, n):
    """All of it is one line."""
    (path := s.machine.user_home / "line.txt").write_text("@".ljust(n, "x"))
    said = p.tool(s, call("grep", pattern="@", path=str(path)))
    path.unlink()
    if "(too large; use bash): " in said and "line.txt" in said:
        return p.CUT
    return ":1:@x" not in said and said


def _fill(s, entries, *, folders_count):
    """A tree of so many empty files, 1,000 to a folder. The next call adds to it."""
    root, made = s.elsewhere["workspace"], vars(s).get("filled", 0)
    for number in range(made, entries):
        folder, place = f"{root}/{number // 1000}", number % 1000
        if not place:
            os.mkdir(folder)
        if place == folders_count:
            os.close(os.open(f"{folder}/first", os.O_CREAT))
        elif place:
            os.link(f"{folder}/first", f"{folder}/{place}")
    s.filled = entries
    return root


def searched_tree(s, n):
    said = p.tool(s, call("find", pattern="*", path=_fill(s, n, folders_count=False)))
    return "There are more files. Narrow" not in said and said


def _is_recorded(s, folder):
    """Returns the notices, unless what a command changes there is recorded."""
    with own_engine(s) as own:
        talk = _run_in(own, folder, "mv 0/first 0/moved")
        changes, notices = talk.events("files_changed"), talk.events("notice")
    os.rename(f"{folder}/0/moved", f"{folder}/0/first")
    is_recorded = any("0/moved" in each.paths for each in changes)
    return not is_recorded and (" ".join(each.text for each in notices) or "not recorded")


def recorded_files(s, n):
    """The workspace's own folder is one of them."""
    return _is_recorded(s, _fill(s, n - 1, folders_count=True))


def recorded_bytes(s, n):
    os.mkdir(f"{(folder := s.spare.elsewhere['workspace'])}/0")
    sizes = {"first": 0} | {at: min(16 * MIB, n - at) for at in range(0, n, 16 * MIB)}
    for name, size in sizes.items():
        with open(f"{folder}/0/{name}", "wb") as file:
            file.truncate(size)
    return _is_recorded(s, folder)


def fetched_pdf(s, n):
    """An attachment makes up its size."""
    from pypdf import PdfWriter

    def pdf(attached):
        (writer := PdfWriter()).add_blank_page(600, 800)
        writer.add_attachment("zeros.bin", bytes(attached))
        writer.write(file := io.BytesIO())
        return file.getvalue()

    body = pdf(2 * n - len(pdf(n)))
    assert len(body) == n
    s.machine.site.pages["/a.pdf"] = Page(body, "application/pdf")
    return "[Page 1 of 1]" not in (said := p.fetch(s, "/a.pdf")) and said


def unpacked(s, n):
    """Ten pictures, which the reader loads as it does every part, make up its size."""
    import docx
    from docx.opc.constants import RELATIONSHIP_TYPE
    from docx.opc.packuri import PackURI
    from docx.opc.part import Part

    (document := docx.Document()).add_paragraph("Arrived")
    pictures = [f"word/media/{number}.bmp" for number in range(10)]
    for name in pictures:
        part = Part(PackURI(f"/{name}"), "image/bmp", b"")
        document.part.relate_to(part, RELATIONSHIP_TYPE.IMAGE)
    document.save(small := io.BytesIO())
    path = s.machine.user_home / "large.docx"
    with zipfile.ZipFile(small) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        left = n - sum(member.file_size for member in old.infolist())
        sizes = {name: (left + at) // len(pictures) for at, name in enumerate(pictures)}
        for name in old.namelist():
            new.writestr(name, old.read(name) + bytes(sizes.get(name, 0)), compresslevel=1)
    return "Arrived" not in (said := p.tool(s, call("read_document", path=str(path)))) and said


def parser_memory(s, figure, past):
    """Tried at 85% and 102%, as Python takes some. A clear picture takes 12 bytes a pixel.

    Without an engine: the cap on a fenced one is inherited, and would hide a reader that had none.
    """
    rows = int(figure * (1.02 if past else 0.85)) // (12 * 10_000)
    path = s.machine.user_home / "clear.png"
    Image.new("RGBA", (10_000, rows)).save(path, compress_level=1)
    with path.open("rb") as file:
        try:
            asyncio.run(read_apart("picture", file.fileno(), "It"))
        except Failure as failure:
            return str(failure)


def picture_bytes(s, n):
    """Noise, which a PNG cannot pack."""
    rows = n // 1500
    noise = Image.frombytes("RGB", (500, rows), random.Random(1).randbytes(1500 * rows))
    noise.save(path := s.machine.user_home / "noise.png")
    p.tool(s, call("view_image", path=str(path)))
    url = s.machine.model.messages("user")[-1][-1]["image_url"]["url"]
    sent = base64.b64decode(url.partition(",")[2])
    if Image.open(io.BytesIO(sent)).tobytes() == noise.tobytes():
        return None
    return p.CUT if len(sent) < n * 0.99 else "it was changed, but is no smaller"


def media_result(s, n):
    """Both as the provider's answer, and at a URL that the provider gives."""
    calls = {
        "a.mp3": call("speak", text="Hello", path="a.mp3"),
        "a.png": call("generate_image", prompt="A cat", path="a.png"),
    }
    with own_engine(s) as own:
        own.machine.site.pages |= {
            "/v1/models": Page({"data": [{"id": "paint"}]}),
            "/v1/audio/speech": lambda _: Page(b"ID3".ljust(n, b"\0"), "audio/mpeg"),
            "/v1/images/generations": Page({"data": [{"url": f"{own.site}/a.png"}]}),
            "/a.png": lambda _: Page(b"\x89PNG".ljust(n, b"\0"), "image/png"),
        }
        own.call("Providers/Connect", name="studio", base_url=f"{own.site}/v1")
        own.call("Settings/Set", key="model", value="scripted/one")
        for kind in ("speech", "image"):
            own.call("Settings/Set", key=f"models.{kind}", value="studio/paint")
        said = [p.tool(own, made) for made in calls.values()]
        paths = [own.machine.cwd / name for name in calls]
        if all(path.exists() and path.stat().st_size == n for path in paths):
            return None
        assert not any(path.exists() for path in paths), said
        assert all(f"over {n // MIB} MB" in each for each in said), said
        return said[0]
