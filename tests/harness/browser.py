"""Headless Chromium, and `farhand web` opened in it."""

import contextlib
import http.client
import json
import re
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright
from websockets.sync.client import connect

from harness.programs import need
from harness.waiting import PATIENCE

_FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--disable-gpu", "--no-first-run", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextlib.contextmanager
def chromium():
    # Without the browser's own windows and menus, it takes a fraction of the processor time.
    path = need("chromium-headless-shell")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS)


def serve(person, *words, **options):
    """Starts `farhand web` on a Machine or a Road, and returns its link."""
    process = person.start("web", "--json", *words, **options)
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return json.loads(line)["url"]


class Visitor:
    def __init__(self, url):
        self.host, self.link = urlsplit(url).netloc, f"/?{urlsplit(url).query}"
        self.cookie = self.key = ""

    def get(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection(self.host, timeout=PATIENCE)
        connection.request(method, path, headers={"Cookie": self.cookie} | headers)
        answer = connection.getresponse()
        answer.text = answer.read().decode()
        connection.close()
        return answer

    def enter(self):
        page = self.get(self.link)
        self.cookie = page.headers["Set-Cookie"].partition(";")[0]
        self.key = re.search('name="key" content="(.*?)"', page.text)[1]
        return page

    def socket(self, **other):
        given = {"origin": f"http://{self.host}", "cookie": self.cookie, "key": self.key} | other
        return connect(
            f"ws://{self.host}/api",
            origin=given["origin"],
            additional_headers={"Cookie": given["cookie"]},
            subprotocols=["farhand", *filter(None, [given["key"]])],
            proxy=None,
        )


@contextlib.contextmanager
def opened(browser, url, **options):
    """A page in a new profile. An error in any of its tabs, or a breach of the policy, fails."""
    errors = []
    # Without a graphics card, a spinner takes a whole core.
    usual = {"viewport": {"width": 1200, "height": 700}, "reduced_motion": "reduce"}
    context = browser.new_context(**usual | options)
    context.set_default_timeout(1000 * PATIENCE)
    context.on("weberror", lambda raised: errors.append(raised.error.stack))
    context.on("console", lambda said: _is_breach(said.text) and errors.append(said.text))
    try:
        page = context.new_page()
        page.goto(url)
        yield page
    finally:
        context.close()
        assert not errors, "\n".join(errors)


def _is_breach(text):
    return "Content Security Policy" in text or "Trusted" in text
