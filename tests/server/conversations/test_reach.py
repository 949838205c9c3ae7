"""The web and pictures, in whole turns."""

import base64
import hashlib
import io
from pathlib import Path

import pytest
from PIL import Image

from farhand_proto.events_pb2 import Attachment
from farhand_proto.providers_pb2 import ConnectRequest, DisconnectRequest
from farhand_proto.transfers_pb2 import PutRequest
from farhand_proto.upkeep_pb2 import CheckRequest
from harness.model import Status, call
from harness.site import Page


def offered(model):
    return {tool["function"]["name"]: tool["function"] for tool in model.requests[-1]["tools"]}


def test_a_local_address_needs_its_own_yes_even_under_yolo(chat, model, site, settings):
    site.pages["/a"] = Page("<h1>Dev <em>server</em></h1>", "text/html")
    site.pages["/b"] = Page("plain")
    page, plain = (call("web_fetch", url=f"{site.url}/{path}?q=1") for path in "ab")
    model.script(plain, "No.", plain, "Listed.", page, "Asked.", plain, "Remembered.")
    chat.turn("Go", yolo=True)
    assert "a loopback address" in model.messages("tool")[-1] and not site.requests
    settings(f'web.private = ["localhost:{site.port}"]')
    chat.turn("Go", yolo=True)
    assert model.messages("tool")[-1] == "plain"
    settings()
    chat.send("Go", yolo=False)
    question = chat.next("question_asked")
    assert "a loopback address" in question.text and question.text.endswith(f"\n{site.url}/a?q=1")
    assert question.rules == [f"fetch-private {site.name}"] and len(site.requests) == 1
    chat.answer(question, "always")
    chat.next("turn_ended")
    chat.turn("Go", yolo=True)
    assert model.messages("tool")[-2:] == ["# Dev *server*", "plain"]


def test_search_is_offered_once_connected_and_its_key_stays_hidden(
    shared, chat, model, site, settings
):
    machine, key = shared[0], "dummy-key-0123456789"
    site.pages["/usage"] = Page({"key": {}})
    site.pages["/search"] = Page({"results": [{"title": "Found", "url": "https://docs.test"}]})
    model.otherwise = "Done."
    chat.turn("Go")
    assert "web_fetch" in offered(model) and "web_search" not in offered(model)
    words = ("connect", "Tavily", "--base-url", site.url, "--key-stdin")
    assert "searches the web" in machine.run(*words, stdin=f"{key}\r\n").stdout
    try:
        model.script([call("web_search", query="how"), call("bash", command="env")])
        variables = {"COPY": key, "BRAVE_API_KEY": "dummy", "OTHER": "kept"}
        machine.run("exec", "Go", "--yolo", env=variables)
        found, environment = model.messages("tool")
        assert found == "1. Found\nhttps://docs.test" and "OTHER=kept" in environment
        assert key not in environment and "BRAVE" not in environment
        assert site.requests[-1].headers["Authorization"] == f"Bearer {key}"
        request = CheckRequest()
        [search] = [f for f in chat.call("upkeep.Check", request).findings if f.area == "search"]
        assert search.text == f"Tavily answers at {site.url}."
        assert [request.path for request in site.requests] == ["/usage", "/search", "/usage"]
        settings('permissions.deny = ["fetch *"]')
        chat.turn("Go")
        assert "web_search" not in offered(model)
        settings()
    finally:
        chat.call("providers.Disconnect", DisconnectRequest(name="tavily"))
    chat.turn("Go")
    assert "web_search" not in offered(model)


@pytest.mark.parametrize("api", ["chat", "messages", "responses"])
def test_a_picture_outlasts_edits_and_a_compaction_and_wedges_nothing(chat, model, folder, api):
    request = ConnectRequest(name="scripted", base_url=model.url, model="one", api=api)
    chat.call("providers.Connect", request)
    Image.new("RGB", (40, 30), "red").save(shot := folder / "shot.png")
    sent = base64.b64encode(shot.read_bytes())
    model.script("Long. " * 6000, [call("view_image", path="shot.png"), call("ls")], "Red.")
    chat.turn("Talk")
    chat.turn("Look")
    assert model.messages("tool")[0] == "shot.png follows: 40×30 pixels."
    assert sent in model.bodies[-1]
    Image.new("RGB", (40, 30), "blue").save(shot)
    model.script("A summary.", "Still red.", Status(400, "Could not process image"), "Blind.")
    chat.turn("", compact=True)
    chat.turn("Again")
    assert b"A summary." in model.bodies[-1] and model.bodies[-1].count(sent) == 1
    chat.turn("Again")
    assert chat.events("reply")[-1].text == "Blind." and sent not in model.bodies[-1]


def test_an_attached_picture_is_scaled_for_the_model_and_kept_whole(chat, model):
    Image.new("L", (3136, 20)).save(file := io.BytesIO(), "PNG")
    data = file.getvalue()
    attachment = Attachment(sha256=hashlib.sha256(data).hexdigest(), name="wide.png")
    chat.call("files.Put", PutRequest(sha256=attachment.sha256, size=len(data), data=data))
    model.script("Seen.")
    chat.turn("Look", attachments=[attachment])
    sent = model.requests[-1]["messages"][-1]["content"][1]["image_url"]["url"].partition(",")[2]
    assert Image.open(io.BytesIO(base64.b64decode(sent))).size == (1568, 10)
    assert Path(chat.events("user_message")[0].attachments[0].path).read_bytes() == data


def test_pictures_and_documents_are_judged_like_read(chat, model, folder, settings):
    model.offer("blind", architecture={"input_modalities": ["text"]})
    settings('permissions.deny = ["read *.png"]')
    model.script(call("view_image", path="a.png"), call("read_document", path="../a.pdf"), "No.")
    chat.send("Go")
    question = chat.next("question_asked")
    assert question.text.startswith("Read outside the workspace?")
    chat.answer(question, "deny")
    chat.next("turn_ended")
    assert "denies this" in model.messages("tool")[0]
    assert "media" in offered(model)["load_capability"]["description"]
    model.script("Fine.")
    chat.turn("Go", model="scripted/blind")
    assert "see images" not in offered(model)["load_capability"]["description"]
