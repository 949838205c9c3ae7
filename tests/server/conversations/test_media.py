"""The media tools, from a model's call to the file and the ledger. The services are on loopback."""

import base64
import email
import io
import json
import subprocess
import threading

import pytest
from PIL import Image

from farhand_client.link.transfers import download
from farhand_proto.conversations_pb2 import OpenRequest
from farhand_proto.events_pb2 import STOP_BUDGET, STOP_DONE
from farhand_proto.providers_pb2 import ConnectRequest, DisconnectRequest
from farhand_proto.settings_pb2 import SpendRequest
from farhand_proto.work_pb2 import Effort, Task
from harness.model import call
from harness.programs import need
from harness.site import Page, Site, redirect
from harness.waiting import PATIENCE
from harness.work import Work

MP3, MP4 = b"ID3\x04 some sound", b"\0\0\0\x18ftypisom some film"
KINDS = ("image", "speech", "music", "video")
NOW = {"Retry-After": "0", "openai-poll-after-ms": "1"}
KEY = "a-dummy-key-for-media"


def png(colour):
    Image.new("RGB", (4, 4), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def encoded(data):
    return base64.b64encode(data).decode()


def picture(colour="red", **usage):
    return Page({"created": 1, "data": [{"b64_json": encoded(png(colour))}], "usage": usage})


def error(code, message, name=None):
    return Page({"error": {"message": message, "code": name}}, code=code, headers=NOW)


def stream(*chunks):
    events = [f"data: {json.dumps(chunk)}\n\n" for chunk in chunks]
    return Page("".join([": PROCESSING\n\n", *events]), "text/event-stream")


@pytest.fixture
def serve(chat, settings, model):
    """Connects a media service under a name, which decides its dialect, and sets its models."""
    names = []

    def connect(name, more=""):
        site.pages["/v1/models"] = Page({"data": [{"id": "paint", "pricing": prices}]})
        chat.call(
            "providers.Connect", ConnectRequest(name=name, base_url=f"{site.url}/v1", key=KEY)
        )
        table = "".join(f'{kind} = "{name}/paint"\n' for kind in KINDS)
        settings(f'model = "scripted/one"\n{more}\n[models]\n{table}')
        names.append(name)
        site.requests.clear()
        return site

    prices = {"prompt": "0.000005", "completion": "0.00003"}
    with Site() as site:
        yield connect
        for name in set(names):
            chat.call("providers.Disconnect", DisconnectRequest(name=name))


def run(chat, model, *calls, **fields):
    """The results of one step's calls."""
    model.script(list(calls), "Done.")
    assert chat.turn("Make it.", **fields).stop == STOP_DONE
    return chat.events("tool_result")[-len(calls) :]


def posts(site):
    return [each for each in site.requests if each.method == "POST"]


def spend(chat, folder, name):
    rows = chat.call("spend.Report", SpendRequest(days=1)).rows
    [row] = [each for each in rows if (each.model, each.project) == (f"{name}/paint", str(folder))]
    return row.calls, round(row.cost_usd, 6), row.unpriced_calls


def test_only_the_machines_settings_offer_a_tool(chat, model, folder, settings, serve):
    (folder / ".farhand").mkdir()
    (folder / ".farhand/config.toml").write_text('[models]\nimage = "scripted/one"\n')
    [refused] = run(chat, model, call("generate_image", prompt="A cat", path="cat.png"))
    assert refused.text.startswith("There is no tool") and b"media: see images;" in model.bodies[0]
    settings('[models]\nimage = "absent/one"')
    run(chat, model, call("ls"))
    assert "no such provider" in chat.events("notice")[-1].text
    serve("studio")
    run(chat, model, call("load_capability", name="media"))
    assert b"media: see images, make images, speak, make music, make video" in model.bodies[-2]
    offered = {each["function"]["name"] for each in model.requests[-1]["tools"]}
    assert {"generate_image", "speak", "generate_music", "generate_video"} <= offered


def test_ffmpeg_adds_nothing_to_the_first_request_of_a_model_that_cannot_see(chat, model, folder):
    need("ffmpeg")
    model.offer(architecture={"input_modalities": ["text"]})
    (folder / "a.mp4").write_bytes(MP4)
    read, _ = run(chat, model, call("read", path="a.mp4"), call("load_capability", name="media"))
    assert b"media" not in model.bodies[0] and "Use edit_video" in read.text
    offered = {each["function"]["name"] for each in model.requests[-1]["tools"]}
    assert "edit_video" in offered and "view_image" not in offered


def test_an_image_is_made_priced_fetched_and_rewound(chat, model, folder, serve, tmp_path):
    site = serve("studio")
    (folder / "mine.png").write_bytes(png("blue"))
    tokens = {"input_tokens": 10, "output_tokens": 1000}
    site.pages["/v1/images/generations"] = [
        error(429, "Slow down", "rate_limit_exceeded"),
        picture(**tokens),
        picture("green", **tokens),
    ]
    made, unread, wrong, closed, _, replaced = run(
        chat,
        model,
        call("generate_image", prompt="A cat", path="art/cat.png", size="1024x1024"),
        call("generate_image", prompt="A dog", path="mine.png"),
        call("generate_image", prompt="A dog", path="dog.txt"),
        call("generate_image", prompt="A dog", path="~/.farhand/state/dog.png"),
        call("view_image", path="mine.png"),
        call("generate_image", prompt="A dog", path="mine.png"),
    )
    assert (made.changed, replaced.changed) == ("art/cat.png", "mine.png")
    assert "have not seen it" in unread.text and ".png" in wrong.text
    assert closed.summary == "refused"
    first, again, _ = posts(site)
    assert json.loads(again.body) == {"model": "paint", "prompt": "A cat", "size": "1024x1024"}
    assert first.headers["Authorization"] == f"Bearer {KEY}"
    assert spend(chat, folder, "studio") == (2, 0.0601, 0)
    row = chat.call("conversations.Open", OpenRequest()).conversation
    got = download(chat.link, row, "art/cat.png", tmp_path, lambda *_: None)
    assert got.read_bytes() == png("red")
    chat.rewind(chat.describe().points[0])
    assert not (folder / "art/cat.png").exists()
    assert (folder / "mine.png").read_bytes() == png("blue")


def test_urls_are_guarded_and_what_may_have_been_paid_for_is_sent_once(chat, model, folder, serve):
    site = serve("studio")
    with Site() as other:
        other.pages["/cat"] = site.pages["/cat"] = Page(png("red"), "image/png")
        site.pages["/away"] = redirect(f"{other.url}/cat")
        site.pages["/page"] = Page("<html>Sign in</html>")
        urls = [f"{site.url}/cat", f"{other.url}/cat", f"{site.url}/away", f"{site.url}/page"]
        site.pages["/v1/images/generations"] = [
            *(Page({"data": [{"url": url}]}) for url in urls),
            error(400, f"Rejected by the safety system, {KEY}", "moderation_blocked"),
            error(500, "Oops"),
            Page("{", headers={"Content-Length": 99}),
        ]
        words = ["own", "other", "away", "page", "rude", "oops", "oops", "cut"]
        calls = (call("generate_image", prompt=each, path=f"{each}.png") for each in words)
        own, private, away, page, rude, oops, again, cut = run(chat, model, *calls)
        assert not other.requests
    [fetched] = [each for each in site.requests if each.path == "/cat"]
    assert not own.failed and "Authorization" not in fetched.headers
    assert "web.private" in private.text and "web.private" in away.text
    assert "no picture" in page.text
    assert "safety system, [key]" in rude.text and "charged" not in rude.text
    assert all("charged" in each.text for each in (oops, again, cut))
    assert len(posts(site)) == 7 and spend(chat, folder, "studio") == (6, 0, 6)
    assert [each.name for each in folder.glob("*.png")] == ["own.png"]


def test_a_video_is_a_job_with_progress_that_overwrites_nothing(chat, model, folder, serve):
    site, asked, may_end = serve("studio"), threading.Event(), threading.Event()

    def job(status, **more):
        return Page({"id": "video_1", "object": "video", "status": status, **more}, headers=NOW)

    def poll(request):
        if not polls:
            asked.set()
            may_end.wait(PATIENCE)
        return polls.pop(0) if polls else job("completed", progress=100)

    polls = [job("in_progress", progress=40), error(503, "Busy")]
    site.pages["/v1/videos"] = [job("queued"), job("failed", error={"message": "No faces"})]
    site.pages["/v1/videos/video_1"] = poll
    site.pages["/v1/videos/video_1/content"] = Page(MP4, "video/mp4")
    [started] = run(chat, model, call("generate_video", prompt="Rain", path="a.mp4", seconds=8))
    assert started.summary == "job 1" and asked.wait(PATIENCE)
    [read] = run(chat, model, call("jobs", action="read", id=1))
    assert "in progress, 40%" in read.text
    [post] = posts(site)
    spent = sum(row.cost_usd for row in chat.call("spend.Report", SpendRequest(days=1)).rows)
    serve("studio", f"[limits]\ndaily_usd = {spent + 3}")
    [second] = run(chat, model, call("generate_video", prompt="Snow", path="snow.mp4"))
    assert "may use up today's limit" in second.text and not posts(site)
    (folder / "a.mp4").write_text("the user's")
    model.script("It is there.")
    may_end.set()
    chat.next("turn_ended")
    [beside] = folder.glob("a-*.mp4")
    assert f"Wrote {beside.name}" in model.messages("user")[-1]
    assert (beside.read_bytes(), (folder / "a.mp4").read_text()) == (MP4, "the user's")
    head = f"Content-Type: {post.headers['Content-Type']}\r\n\r\n".encode()
    parts = email.message_from_bytes(head + post.body).get_payload()
    form = {p.get_param("name", header="content-disposition"): p.get_payload() for p in parts}
    assert form == {"model": "paint", "prompt": "Rain", "seconds": "8"}
    chat.rewind(chat.describe().points[0])
    assert not beside.exists()

    serve("studio", "[limits]\nturn_usd = 9")
    [failed] = run(chat, model, call("generate_video", prompt="A face", path="b.mp4"))
    assert failed.text.endswith("No faces.") and spend(chat, folder, "studio") == (1, 0, 1)


def test_openrouter_makes_all_four_until_the_turns_cap(chat, model, folder, serve):
    site = serve("openrouter", "[limits]\nturn_usd = 2")

    def sound(data):
        return {"choices": [{"delta": {"audio": {"data": encoded(data)}}}]}

    ended = {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": {"cost": 0.04}}
    declined = {"choices": [{"delta": {"content": "Not that song"}, "finish_reason": "stop"}]}
    pending = Page({"id": "gen-vid-1", "status": "pending"}, code=202, headers=NOW)
    site.pages |= {
        "/v1/images": picture(prompt_tokens=1, completion_tokens=2, cost=0.1),
        "/v1/audio/speech": Page(MP3, "audio/mpeg", headers={"X-Generation-Id": "gen-1"}),
        "/v1/generation": [error(429, "Wait"), Page({"data": {"total_cost": 0.01}})],
        "/v1/chat/completions": [
            stream(sound(MP3[:4]), sound(MP3[4:]), ended),
            stream(declined),
            stream(sound(MP3)),
        ],
        "/v1/videos": pending,
        "/v1/videos/gen-vid-1": Page({"status": "completed", "usage": {"cost": 2}}),
        "/v1/videos/gen-vid-1/content": redirect("/signed"),
        "/signed": Page(MP4, "video/mp4"),
    }
    model.script(
        [
            call("generate_image", prompt="A cat", path="cat.JPG"),
            call("speak", text="Hello", path="hello.mp3", voice="Kore"),
            *(call("generate_music", prompt=each, path=f"{each}.mp3") for each in "abc"),
            call("generate_video", prompt="Rain", path="rain.mp4", seconds=4),
            call("speak", text="Too dear", path="dear.mp3"),
        ]
    )
    assert chat.turn("Make a film.").stop == STOP_BUDGET
    image, _, _, declined, cut, _, dear = chat.events("tool_result")
    assert "it is png" in image.text and "Not that song" in declined.text
    assert "broke off" in cut.text and "limits.turn_usd" in dear.text
    made = {each.name: each.read_bytes() for each in folder.glob("*.mp*")}
    assert made == {"hello.mp3": MP3, "a.mp3": MP3, "rain.mp4": MP4}
    image, speech, music, *_, video = (json.loads(each.body) for each in posts(site))
    assert (image["output_format"], video["duration"]) == ("jpeg", 4)
    assert speech == {"model": "paint", "input": "Hello", "voice": "Kore", "response_format": "mp3"}
    assert music["stream"] and music["modalities"] == ["text", "audio"]
    assert spend(chat, folder, "openrouter") == (6, 2.15, 2)


def test_a_cap_on_cost_refuses_an_unknown_price(chat, model, serve):
    model.offer(price=(1, 1))
    site = serve("studio")
    [refused] = run(chat, model, call("speak", text="Hello", path="a.wav"), max_cost=1)
    assert "--max-cost cannot be kept" in refused.text and not posts(site)


def test_what_a_worker_buys_comes_out_of_its_tasks_allowance(shared, model, folder, serve):
    model.offer()
    site = serve("studio")
    site.pages["/v1/images/generations"] = picture(cost=3)
    model.script(*(call("generate_image", prompt=each, path=f"{each}.png") for each in "ab"), "Ok.")
    task = Work(*shared, folder).run("Draw.", allowance=Effort(usd=2)).task
    assert (task.status, round(task.used.usd), len(posts(site))) == (Task.STATUS_EXHAUSTED, 3, 1)


def test_real_ffmpeg_edits_and_reads_nothing_but_its_inputs(chat, model, folder, settings):
    ffmpeg = need("ffmpeg")
    settings(sandbox=True)
    odd = "-i concat:red%d.mp4"
    sources = ["color=red:64x48:r=10:d=1", "color=blue:30x40:r=5:d=1", "sine=d=0.5"]
    words = [word for source in sources for word in ("-f", "lavfi", "-i", source)]
    for at, path in enumerate([folder / odd, folder / "blue.mp4", folder / "tone.wav"]):
        words += ["-map", str(at), f"file:{path}"]
    subprocess.run([ffmpeg, "-v", "error", *words], check=True)
    (folder / "list.mp4").write_text("ffconcat version 1.0\nfile blue.mp4\n")
    (folder / "link.mp4").symlink_to(folder.parent / ".profile")

    def edit(action, *inputs, path, **times):
        return call("edit_video", action=action, inputs=inputs, path=path, **times)

    *done, listed, linked, lone = run(
        chat,
        model,
        edit("add_sound", odd, "tone.wav", path="loud.mkv", start=0.2),
        edit("join", "loud.mkv", "blue.mp4", path="both.mp4"),
        edit("trim", "both.mp4", path="-y.mp4", start=0.5, end=1.5),
        edit("frame", "-y.mp4", path="late.png", start=0.8),
        edit("trim", "list.mp4", path="no.mp4"),
        edit("trim", "link.mp4", path="no.mp4"),
        edit("join", "blue.mp4", path="no.mp4"),
    )
    assert [each.text for each in done if each.failed] == []
    assert "not on whitelist" in listed.text and "not yours to read" in linked.text
    assert lone.failed and not (folder / "no.mp4").exists()
    frame = Image.open(folder / "late.png")
    red, _, blue = frame.getpixel((32, 24))[:3]
    assert frame.size == (64, 48) and blue > 200 > red
    looking = [ffmpeg, "-i", folder / "-y.mp4", "-af", "volumedetect", "-f", "null", "-"]
    said = subprocess.run(looking, capture_output=True, text=True, check=True).stderr
    assert "Duration: 00:00:01.0" in said
    assert float(said.partition("max_volume: ")[2].split()[0]) > -40
