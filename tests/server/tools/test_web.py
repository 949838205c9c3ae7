"""web_fetch. No name is really looked up, and only a test's own servers are dialled."""

import gzip
import json
import socket
import threading
from dataclasses import replace
from ipaddress import IPv4Address, ip_address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farhand_server.errors import Invalid
from farhand_server.permissions.judge import Allow, Ask, Refuse, Scope, judge
from farhand_server.settings.reading import build, parse
from farhand_server.tools import belt
from farhand_server.tools.readers import page as html
from farhand_server.tools.tool import BadCall, Failure
from farhand_server.tools.web import download, guard
from farhand_server.tools.web.addresses import kind_of, target_of
from harness.site import Page, Site, redirect

pytestmark = pytest.mark.anyio
PUBLIC = "93.184.215.14"


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """The resolver: each name's addresses."""
    known = {}

    async def look_up(host):
        if host not in known:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return tuple(map(ip_address, known[host].split()))

    monkeypatch.setattr(guard, "look_up", look_up)
    return known


@pytest.fixture
def fetch(context):
    """Runs a call that was allowed. `rules` are what a redirect meets."""

    async def fetch(url, offset=0, *, environment=(), rules=(), yolo=False, **web):
        scope = Scope(context.workspace, rules=frozenset(rules), yolo=yolo)
        here = replace(
            context,
            environment=dict(environment),
            settings=build({"web": web}),
            allows=lambda access: judge(access, scope) == Allow(),
        )
        call = belt.parse("web_fetch", json.dumps({"url": url, "offset": offset}))
        return await call.located(here).run(here)

    return fetch


def guarded(environment=(), **web):
    return guard.Guard(build({"web": web}).web, dict(environment))


def test_an_address_is_known_in_every_spelling(workspace):
    spellings = {
        "loopback": "127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 0x7F.1 127.0.0.1. 0 0.0.0.0 "
        "１２７．０．０．１ 127。1 [::1] [::] [0:0:0:0:0:0:0:1] [::ffff:127.0.0.1] [::ffff:7f00:1] "
        "[64:ff9b::7f00:1] localhost LOCALHOST. app.localhost ⓛocalhost",
        "private": "10.1 192.168.0.1 0xac100001 100.64.0.1 [fd00::1] [::ffff:10.0.0.1]",
        "link-local": "169.254.0.9 2851995657 [fe80::1] [::ffff:a9fe:9]",
        "reserved": "0.1.2.3 224.0.0.1 255.255.255.255 198.18.0.1 192.0.0.8 [ff02::1] [::7f00:1] "
        "[2002:7f00:1::] [2001::1] [fec0::1] [64:ff9b:1::1]",
    }
    for kind, hosts in spellings.items():
        for host in hosts.split():
            target = target_of(f"http://{host}:81/")
            assert kind_of(target.addresses[0]) == kind, host
            if kind in ("loopback", "private"):
                use = guarded().use(target)
                assert f"a {kind} address" in judge(use, Scope(workspace)).text
                ordinary = frozenset({f"fetch {target.site}"})
                assert (
                    "web.private" in judge(use, Scope(workspace, rules=ordinary, yolo=True)).reason
                )
            else:
                with pytest.raises(BadCall, match=f"a {kind} address"):
                    guarded().use(target)
    for public in (PUBLIC, "172.32.0.1", "2606:4700::1", f"64:ff9b::{PUBLIC}"):
        assert kind_of(ip_address(public)) == ""
    wrong = (
        "file:///etc/passwd ftp://a.test data:,x http://u:p@a.test http://a.test@127.1 http:// "
        "http://%31%32%37.1 http://[fe80::1%25lo] http://1.2.3.4.5 http://a.test:0 http://08.1 "
        "http://a.test:99999 http://a.test\\@127.1 http://a..test http://[::1"
    )
    for url in (*wrong.split(), "http://a.test/" + "a" * 4000, "http://127.1 .a.test"):
        with pytest.raises(BadCall):
            target_of(url)


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*"0179fx.:[]@%/\\#? \n。１é", "127", "http://", "::ffff:"])))
def test_any_url_is_refused_or_has_a_host_that_the_system_reads_the_same(parts):
    try:
        target = target_of("".join(parts))
    except BadCall:
        return
    assert target_of(str(target.url)).site == target.site and str(target.url).isprintable()
    try:
        numeric = IPv4Address(socket.inet_aton(target.host))
    except OSError:
        return
    assert target.addresses == (numeric,) and target.host == str(numeric)


def test_a_site_asks_with_the_whole_url_and_meets_the_rules(workspace):
    def verdict(url, **scope):
        return judge(guarded().use(target_of(url)), Scope(workspace, **scope))

    question = "Fetch a page from docs.test?\nhttps://docs.test/a%20b?key=%E2%80%AE1"
    assert verdict("Docs.Test./a b?key=\u202e1") == Ask(question, ("fetch docs.test",))
    rules = frozenset({"fetch docs.test"})
    assert verdict("http://docs.test:80/x", rules=rules) == Allow()
    for other in ("https://a.docs.test", "https://docs.test:8443"):
        assert isinstance(verdict(other, rules=rules), Ask)
    for rule, url in (
        ("fetch docs.test", "https://a.DOCS.test.:8443/"),
        ("fetch bücher.test", "https://BÜCHER.test"),
        ("fetch 10.0.0.1", "http://[::ffff:a00:1]:81"),
        ("fetch *", "https://docs.test"),
    ):
        assert isinstance(verdict(url, denied=(rule,), yolo=True), Refuse), rule


async def test_a_name_leads_only_to_addresses_that_were_checked(names, tmp_path):
    async def dialled(url, **web):
        return [str(each) for each in (await guarded(**web).route(target_of(url))).addresses]

    names.update({"both.test": f"10.0.0.5 {PUBLIC}", "wiki.test": "10.0.0.5"})
    assert await dialled("both.test") == [PUBLIC]
    for entry in ("Wiki.Test", "https://wiki.test/", "10.0.0.5:443", "10.0.0.0/24"):
        assert await dialled("wiki.test", private=[entry]) == ["10.0.0.5"]
    for entry in ("test", "wiki.test:80", "10.0.0.6", "localhost", "[fd00::1]:443", "fd00::/8"):
        with pytest.raises(Failure, match=r"leads to 10\.0\.0\.5, a private address"):
            await dialled("wiki.test", private=[entry])
    with pytest.raises(Failure, match=r"cannot look up gone\.test"):
        await dialled("gone.test")
    with pytest.raises(Invalid, match=r"line 2: web\.private: each is such as"):
        parse('[web]\r\nprivate = ["*"]', tmp_path, of_project=False)
    with pytest.raises(Invalid, match="only for the machine"):
        parse('web.private = ["localhost"]', tmp_path, of_project=True)


async def test_redirects_are_judged_and_carry_no_cookies(fetch, site, names):
    names["docs.test"] = names["other.test"] = "127.0.0.1"
    docs, listed = f"http://docs.test:{site.port}", [site.name]
    assert "a loopback address" in (await fetch(docs, yolo=True)).text and not site.requests
    with Site() as inner:
        inner.pages["/"] = Page("inside")
        site.pages = {
            "/a": Page(code=301, headers={"Location": "b", "Set-Cookie": "id=1"}),
            "/b": Page("here"),
            "/loop": redirect("/loop"),
            "/file": redirect("file:///etc/passwd"),
            "/other": redirect(f"//other.test:{site.port}/b"),
            "/in": redirect(f"http://0x7f.1:{inner.port}/"),
            "/named": redirect(f"http://other.test:{inner.port}/"),
        }
        assert (await fetch(f"{docs}/a", private=listed)).text == f"[Redirected to {docs}/b]\nhere"
        sent = site.requests[-1].headers
        assert sent["Host"] == f"docs.test:{site.port}" and "Cookie" not in sent
        assert "call web_fetch with that URL" in (await fetch(f"{docs}/other", private=listed)).text
        assert site.requests[-1].path == "/other"
        rules = [f"fetch other.test:{site.port}"]
        assert (await fetch(f"{docs}/other", private=listed, rules=rules)).text.endswith("here")
        for path, said in (
            ("loop", "more than 10 times"),
            ("file", "Only http and https"),
            ("in", "a loopback address"),
            ("named", "a loopback address"),
        ):
            result = await fetch(f"{docs}/{path}", private=listed, yolo=True)
            assert result.failed and said in result.text
        assert not inner.requests
        result = await fetch(f"{docs}/in", private=listed, rules=[f"fetch-private {inner.name}"])
        assert result.text.endswith("inside")


async def test_a_proxy_is_used_only_where_it_cannot_lead_inside(fetch, site, names):
    names.update({"docs.test": PUBLIC, "both.test": f"{PUBLIC} 10.0.0.5"})
    proxy = f"http://me:hunter2@{site.name}"
    environment = {"http_proxy": proxy, "HTTPS_PROXY": proxy}
    for url, trusted, said in (
        ("https://both.test", True, "a private address"),
        ("https://unknown.test", False, "web.trust_proxy"),
        ("http://docs.test", False, "Try https"),
    ):
        assert said in (await fetch(url, environment=environment, trust_proxy=trusted)).text
    assert not site.requests
    site.pages = {"http://unknown.test/": Page("by proxy"), "docs.test:443": Page(code=407)}
    result = await fetch("http://unknown.test/", environment=environment, trust_proxy=True)
    assert result.text == "by proxy" and "Authorization" not in site.requests[0].headers
    result = await fetch("https://docs.test", environment=environment)
    assert result.text == "The proxy refused the way to docs.test with HTTP 407."
    route = await guarded(environment | {"no_proxy": ".test"}).route(target_of("docs.test"))
    assert route == guard.Route((ip_address(PUBLIC),))


async def test_text_comes_as_it_is_in_pieces_and_within_bounds(fetch, site, monkeypatch):
    long = "".join(f"line {number}\n" for number in range(6000))
    released = threading.Event()
    site.pages = {
        "/json": Page('\ufeff{"a":  "<b>é</b>"}\r\n', "application/json"),
        "/latin": Page("café".encode("latin-1"), "text/plain; charset=ISO-8859-1"),
        "/wide": Page("café".encode("utf-16"), "text/markdown; charset=nonsense"),
        "/long": Page(long),
        "/bomb": Page(gzip.compress(b"a" * 10**7, 1), headers={"Content-Encoding": "gzip"}),
        "/zip": Page(b"PK\3\4\0\0", "application/zip"),
        "/busy": Page("Slow down", code=429, headers={"Retry-After": "7"}),
        "/short": Page("half", headers={"Content-Length": "100"}),
        "/slow": lambda _: released.wait() and Page(),
    }
    for path, text in (("json", '{"a":  "<b>é</b>"}\r\n'), ("latin", "café"), ("wide", "café")):
        assert (await fetch(f"{site.url}/{path}")).text == text
    whole, offset, site.requests = "", 0, []
    while offset < len(long):
        whole += (await fetch(f"{site.url}/long", offset)).text.rpartition("\n[Characters")[0]
        offset = len(whole)
    assert whole == long and len(site.requests) == 1
    assert "of 5,242,9" in (await fetch(f"{site.url}/bomb")).text
    assert "first 5 MB" in (await fetch(f"{site.url}/bomb", download.MOST_BYTES)).text
    for path, said in (
        ("zip", "is not text (application/zip)"),
        ("busy", "HTTP 429. Retry-After: 7.\n\nSlow down"),
        ("short", "broke off"),
    ):
        result = await fetch(f"{site.url}/{path}")
        assert result.failed and said in result.text
    monkeypatch.setattr(download, "SECONDS", 0.05)
    assert "did not give the page within" in (await fetch(f"{site.url}/slow")).text
    released.set()


@pytest.mark.parametrize(
    "text, saved_as, header, meta",
    [
        ("“café”", "cp1252", "ISO-8859-1", ""),
        ("“café”", "cp1252", "", ""),
        ("café", "utf-8", "us-ascii", ""),
        ("café", "utf-8", "utf8mb4", "utf-16"),
        ("café", "utf-8-sig", "koi8-r", ""),
        ("café", "utf-16", "utf-8", ""),
        ("镕 and after", "gbk", "gb2312", "utf-8"),
        ("① and after", "cp932", "", "Shift_JIS"),
    ],
)
def test_a_page_is_decoded_as_a_browser_would(text, saved_as, header, meta):
    data = f'<meta charset="{meta}"><p>{text}'.encode(saved_as)
    assert html.read(data, "", header, "")["text"] == text


def test_what_a_browser_would_show_is_not_lost(monkeypatch):
    tex = b'<math><mi>x</mi><annotation encoding="application/x-tex">x^2</annotation></math>'
    for data, text in (
        ("<p>日本語".encode() + b"\xff", "日本語\ufffd"),
        (b"<body><p>in</p></body></html><p>after", "in\n\nafter"),
        (b'<main>Loading</main><div hidden id="S:0">late</div>', "Loading\n\nlate"),
        (b"<p hidden=until-found>folded", "folded"),
        (tex + b'<span class="katex-html">x2</span>', "$x^2$"),
        (b'<meta http-equiv=Refresh content="0;URL=b">', "[The page leads on to http://a.test/b]"),
    ):
        assert html.read(data, "http://a.test/", "", "")["text"] == text
    monkeypatch.setattr(html, "MOST_TAGS", 2)
    assert html.read(b"<p>a<p>b<p>c", "", "", "")["text"].startswith("a\n\nb\n\n[Only the page's")


async def test_a_signed_query_arrives_as_it_was_written(fetch, site):
    site.pages = {"/": redirect("/file?sig=a%2Fb%7E%3d&name=a b#part")}
    assert (
        f"{site.url}/file?sig=a%2Fb%7E%3d&name=a%20b#part answered" in (await fetch(site.url)).text
    )


DOCS = """<!DOCTYPE html><meta charset="windows-1252"><title>API</title><style>p{}</style>
<header><a href="/">Home</a></header><nav>Menu</nav>
<div role="main"><h1>snake_case<a class="headerlink" href="#top">¶</a></h1>
<p>See <a href="../guide.html#x">the café guide</a> and <a href="#use">use</a>.<script>x()</script>
<p hidden>Unseen<h2>Use<a id="use" href="#use">#</a></h2>
<div class="highlight-python"><table><tr><td class="linenos"><pre>1\n2</pre><td><div><pre>
def f(*a):\n\n\n    return a &lt; "```"<button>Copy</button></pre></div></table></div>
<pre><code class="language-sh"><div>one</div><div>  two</div></code></pre>
<table><tr><th>Name<th>Type<tr><td><code>n</code><td>int | None</table>
<ol start="3"><li>third<ul><li>inner</ul><li>fourth</ol>
<img src="data:image/png;base64,AAAA" alt="A chart"></div><footer>Legal</footer>"""


def test_a_documentation_page_keeps_its_code_tables_and_links():
    made = html.read(DOCS.encode("cp1252"), "https://docs.test/v1/api/f.html", "", "use")
    assert made["text"] == (
        "# snake_case\n\nSee [the café guide](https://docs.test/v1/guide.html#x) and use.\n\n"
        '## Use\n\n````python\ndef f(*a):\n\n\n    return a < "```"\n````\n\n'
        "```sh\none\n  two\n```\n\n"
        "| Name | Type |\n| --- | --- |\n| `n` | int \\| None |\n\n"
        "3. third\n   - inner\n4. fourth\n\nA chart"
    )
    assert made["text"][made["start"] :].startswith("## Use")
    assert "JavaScript" in html.read(b"<div id=app></div><script>go()</script>", "", "", "")["text"]
    assert html.read(b"<nav><a href=a>Index</a></nav>", "http://a.test", "", "")["text"] == (
        "[Index](http://a.test/a)"
    )
