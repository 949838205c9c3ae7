"""A service with a key: where its tool reaches, what asks, and that the key stays unseen."""

import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farhand_client.errors import Refused
from farhand_proto.accounts_pb2 import SignInRequest
from farhand_server.accounts.keyed import within
from farhand_server.accounts.telling import without
from farhand_server.tools.tool import BadCall
from harness.services import CLIENT
from harness.site import HANG_UP, Page, Site, redirect

KEY = "made/up+Key=for-a-test"
BASE = "https://api.example.invalid/v1"


@pytest.fixture
def site(agent):
    with Site() as site:
        agent.connect("shop", url=f"{site.url}/v1/", header="Authorization: Bearer", key=KEY)
        yield site


def test_a_read_carries_the_key_and_never_shows_it(agent, site):
    spelled = "".join(f"\\u{ord(letter):04x}" for letter in KEY)
    echoes = [KEY, quote(KEY, safe=""), KEY.replace("/", "\\/"), spelled, "x" * 23_950 + KEY]
    site.pages["/v1/me"] = Page(" ".join(echoes), headers={"Link": f"</v1/me?key={KEY}>"})
    site.pages["/v1/old"] = redirect("me")
    head, text = agent.rows("shop_request", path="old", headers=["Accept: text/plain"])
    assert text.startswith("[removed] " * 4) and "Link: </v1/me?key=[removed]>" in head["headers"]
    assert "made" not in text + agent.rows("shop_request", path="/me", offset=24_000 - 20)[1]
    assert {request.headers["Authorization"] for request in site.requests} == {f"Bearer {KEY}"}
    assert site.requests[0].headers["Accept"] == "text/plain"

    with Site() as other:
        site.pages |= {"/v1/away": redirect(f"{other.url}/v1/me"), "/v1/up": redirect("../admin")}
        for path in ("/away", "/up"):
            assert "not followed" in agent.unasked("shop_request", path=path)
        assert "nothing else" in agent.unasked("shop_request", path=f"{other.url}/v1/me")
        assert not other.requests
    for header in ("A: b\r\nHost: x", "Host: x", "X-HTTP-Method-Override: PUT", "authorization: x"):
        assert "cannot be sent" in agent.unasked("shop_request", path="/me", headers=[header])
    assert len(site.requests) == 5
    link = f"<{site.url}/v1/code?after={'c' * 500}>"
    site.pages["/v1/code"] = Page("a\\/b \\u0041", headers={"Link": link})
    head, text = agent.rows("shop_request", path="/code")
    assert text == "a\\/b \\u0041" and f"Link: {link}" in head["headers"]
    site.pages["/v1/large"] = Page(b"x" * (3 << 20))
    assert "over 2 MB" in agent.unasked("shop_request", path="/large")


def test_all_but_a_read_asks_and_goes_once(agent, site):
    site.pages["/v1/orders"] = [Page({"id": 7}, code=201), HANG_UP, HANG_UP, redirect("/v1/orders")]
    shown, told = agent.asked("shop_request", method="post", path="/orders?a=b c", body={"n": 1})
    assert shown == (
        f"Send this request to shop?\nPOST: {site.url}/v1/orders?a=b+c\n"
        'Header Content-Type: application/json\n\n{"n": 1}'
    )
    assert told.startswith("HTTP 201") and json.loads(site.requests[0].body) == {"n": 1}
    for method, said in (("DELETE", "may or may"), ("PUT", "may or may"), ("POST", "not followed")):
        assert said in agent.asked("shop_request", method=method, path="/orders")[1]
    assert "needs consent" in agent.unasked("shop_request", path="/orders?_method=DELETE")
    assert [request.method for request in site.requests] == ["POST", "DELETE", "PUT", "POST"]

    agent.connect("shop", url=site.url, header="Authorization: Basic", key="me:sesame", read_only=1)
    assert "read only" in agent.unasked("shop_request", method="PUT", path="/")
    site.pages["/"] = Page('{"password": "sesame"}')
    assert "sesame" not in agent.unasked("shop_request", path="/")
    assert site.requests[-1].headers["Authorization"] == "Basic bWU6c2VzYW1l"
    agent.connect("shop", url=site.url, header="Authorization: Basic", key=f"{KEY}:api_token")
    site.pages["/"] = Page({"mine": KEY})
    assert agent.rows("shop_request", path="/")[1] == '{"mine": "[removed]"}'


def test_what_is_typed_is_checked_and_no_key_is_repeated_in_a_refusal(agent):
    sound = {"name": "shop", "url": BASE, "header": "X-Key", "key": KEY}
    for said, wrong in [
        ("without the key", {"header": f"Authorization: Bearer {KEY}"}),
        ("without the key", {"header": "Host"}),
        ("no user, password", {"url": "https://me:word@example.invalid"}),
        ("Copy it again", {"key": f"{KEY}\r\nHost: x"}),
        ("needs a key", {"key": ""}),
        ("service's name", {"name": "a.b"}),
        ("another name", {"name": "slack"}),
    ]:
        with pytest.raises(Refused, match=said) as refusal:
            agent.connect(**sound | wrong)
        assert KEY not in str(refusal.value)
    assert not agent.accounts()


def test_a_token_for_google_travels_only_encrypted(agent):
    terms = {"client": CLIENT, "redirect_uri": "http://127.0.0.1:9/"}
    with pytest.raises(Refused, match="in the clear"):  # Beginning a sign-in dials nothing.
        agent.call("accounts.SignIn", SignInRequest(url="http://example.invalid", **terms))


_PARTS = ["/", "//", "..", ".", "%2e", "%252e", "%2f", "\\", "@", ":", "?", "#", ";", "\t", "v1"]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*_PARTS, BASE, "https://", "other.invalid"]), max_size=6))
def test_no_path_leads_outside_the_base(parts):
    try:
        url = within(BASE, "".join(parts))
    except BadCall:
        return
    assert str(url) == BASE or str(url).startswith((f"{BASE}/", f"{BASE}?"))
    assert ".." not in url.path.split("/")


def test_a_key_is_found_inside_longer_base64():
    for lead in ("", "a", "ab"):
        echo = base64.b64encode(f"{lead}{KEY}!".encode()).decode()
        assert len(without([KEY], echo).replace("[removed]", "")) < 8
