"""Each search service's requests, answers and errors, against a stand-in on loopback."""

import json
from dataclasses import replace

import pytest

from farhand_proto.providers_pb2 import ConnectRequest
from farhand_proto.roles_pb2 import ROLE_OWNER
from farhand_proto.wire import new_id
from farhand_server.caller import Caller
from farhand_server.errors import Invalid, Refusal
from farhand_server.providers.model import Provider
from farhand_server.providers.search_services import SERVICES
from farhand_server.providers.searcher import Searcher
from farhand_server.providers.searches import Searches
from farhand_server.store.receipts import Command
from farhand_server.store.store import Store
from harness.site import Page, redirect

pytestmark = pytest.mark.anyio
KEY = "dummy-key-0123456789"
HIT = {"title": "A\ntitle", "url": "https://docs.test/a"}


def brave_error(status, code, **headers):
    error = {"status": status, "code": code, "detail": f"Not so, {KEY}"}
    return Page({"type": "ErrorResponse", "error": error}, code=status, headers=headers)


async def refusal(work, kind=Refusal):
    with pytest.raises(Refusal) as caught:
        await work
    assert caught.type is kind and KEY not in str(caught.value)
    return str(caught.value)


async def test_brave(site):
    brave = Searcher(Provider("brave", site.url, KEY))
    found = {
        "type": "search",
        "web": {"results": [HIT | {"description": "it&#x27;s Vec&lt;T&gt;"}]},
    }
    site.pages["/res/v1/web/search"] = [
        brave_error(429, "RATE_LIMITED", **{"X-RateLimit-Reset": "0, 1419704"}),
        Page(found),
        Page({"type": "search"}),
        brave_error(429, "QUOTA_LIMITED", **{"X-RateLimit-Reset": "1, 1419704"}),
        brave_error(422, "VALIDATION"),
        brave_error(422, "SUBSCRIPTION_TOKEN_INVALID"),
    ]
    assert await brave.find("a&b=c #d", {}) == ["A title\nhttps://docs.test/a\nit's Vec<T>"]
    sent = site.requests[1]
    assert (sent.query["q"], sent.headers["X-Subscription-Token"]) == ("a&b=c #d", KEY)
    assert await brave.find("nothing", {}) == []
    assert "Not so, [key]. The plan's searches are used up" in await refusal(brave.find("a", {}))
    await brave.check({})
    assert "farhand connect brave" in await refusal(brave.check({}), Invalid)
    assert not site.requests[-1].query


async def test_tavily(site):
    tavily = Searcher(Provider("tavily", site.url, KEY))
    site.pages["/usage"] = [
        Page({"key": {"usage": 1}}),
        Page({"detail": {"error": "No"}}, code=401),
    ]
    site.pages["/search"] = [
        Page({"results": [{"url": "javascript:x"}, *[HIT | {"content": "x" * 5000}] * 20]}),
        Page({"detail": {"error": "Over the plan"}}, code=432),
        Page({"detail": {"error": "Too many"}}, code=429, headers={"Retry-After": "60"}),
        redirect("/elsewhere"),
    ]
    hits = await tavily.find("é", {})
    assert len(hits) == 10 and all(hit.startswith("A title") and len(hit) < 900 for hit in hits)
    [sent] = site.requests
    assert json.loads(sent.body)["query"] == "é"
    assert (sent.method, sent.headers["Authorization"]) == ("POST", f"Bearer {KEY}")
    assert "Over the plan. The plan's searches" in await refusal(tavily.find("a", {}))
    assert "Try again in 60 s" in await refusal(tavily.find("a", {}))
    assert "--base-url" in await refusal(tavily.find("a", {}), Invalid)
    await tavily.check({})
    assert "working key" in await refusal(tavily.check({}), Invalid)
    assert [request.path for request in site.requests[4:]] == ["/usage"] * 2


async def test_a_key_from_the_environment_goes_only_to_its_own_service(site, tmp_path, monkeypatch):
    async def connect(name, variable, **fields):
        command = Command(new_id(), Caller("test", ROLE_OWNER), store)
        environments = [{}, {variable: f"{KEY}\r\n"}]
        await Searches(store).connect(ConnectRequest(name=name, **fields), environments, command)
        return site.requests.pop().headers

    for name in ("brave", "tavily"):
        monkeypatch.setitem(SERVICES, name, replace(SERVICES[name], base_url=site.url))
    site.pages = {"/res/v1/web/search": brave_error(422, "VALIDATION"), "/usage": Page({"key": 1})}
    store = Store(tmp_path / "store.db")
    try:
        assert (await connect("brave", "BRAVE_API_KEY"))["X-Subscription-Token"] == KEY
        assert (await connect("tavily", "TAVILY_API_KEY"))["Authorization"] == f"Bearer {KEY}"
        assert Searches(store).connected.provider.key == KEY
        assert "needs a key" in await refusal(connect("tavily", "BRAVE_API_KEY"), Invalid)
        elsewhere = connect("tavily", "TAVILY_API_KEY", base_url=f"{site.url}/other")
        assert "needs a key" in await refusal(elsewhere, Invalid) and not site.requests
    finally:
        await store.close()


async def test_searxng(site):
    searxng = Searcher(Provider("searxng", site.url))
    failed = [["google", "timeout"]]
    site.pages["/search"] = [
        Page({"results": [HIT | {"content": None}], "unresponsive_engines": failed}),
        Page({"results": [], "unresponsive_engines": failed}),
        Page("<html>Sign in</html>"),
        Page("Too Many Requests", code=429),
        Page({"error": "No query"}, code=400),
        Page("<title>403 Forbidden</title>", code=403),
    ]
    assert await searxng.find("a", {}) == ["A title\nhttps://docs.test/a"]
    assert site.requests[0].query == {"q": "a", "format": "json"}
    assert "engines failed: google: timeout" in await refusal(searxng.find("a", {}))
    assert "did not answer as SearXNG" in await refusal(searxng.find("a", {}), Invalid)
    assert "limiter" in await refusal(searxng.find("a", {}))
    await searxng.check({})
    assert "search.formats" in await refusal(searxng.check({}), Invalid)
