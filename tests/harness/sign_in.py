"""An OpenRouter on loopback, with its sign-in, and a browser whose user always agrees."""

import base64
import hashlib
import json
import secrets
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

from harness.model import ScriptedModel, Status

KEY = "sk-or-v1-made-up-for-a-test"

_BROWSER = """\
import json, sys
from urllib.parse import parse_qsl, urlsplit
from urllib.request import urlopen
code = json.load(urlopen(sys.argv[1]))["code"]
urlopen(dict(parse_qsl(urlsplit(sys.argv[1]).query))["callback_url"] + "?code=" + code).read()
"""
_ENGINE = """\
import dataclasses, runpy, sys
from farhand_server.providers.presets import PRESETS
for name, preset in PRESETS.items():
    if not preset.local:
        PRESETS[name] = dataclasses.replace(preset, base_url=sys.argv[1])
del sys.argv[:2]
runpy.run_module(sys.argv[0], run_name="__main__")
"""


class OpenRouter(ScriptedModel):
    """It takes KEY alone. As with the real one, its list of models needs no key."""

    def __init__(self):
        from farhand_server.providers.presets import PRESETS

        super().__init__()
        self.default = PRESETS["openrouter"].model
        self.offer(self.default, window=200_000, price=(2, 10))
        self.key, self.public = KEY, {"/auth", "/v1/auth/keys", "/v1/models"}
        self.pages = {"/auth": self._authorize, "/v1/key": lambda _: {"data": {}}}
        self.routes = {"/v1/auth/keys": self._exchange}
        self._challenges = {}

    def start_engine(self, machine):
        """An engine in which the URL of every hosted preset is this server's."""
        words = [sys.executable, "-P", "-c", _ENGINE, self.url, "farhand_server", "--detach"]
        options = {"env": machine.environment, "cwd": "/", "start_new_session": True}
        subprocess.run(words, input=b"", stdout=subprocess.PIPE, check=True, **options)
        assert machine.home.is_listening()

    def _authorize(self, query):
        assert query["code_challenge_method"] == "S256"
        self._challenges[code := secrets.token_hex(8)] = query["code_challenge"]
        return {"code": code}

    def _exchange(self, request):
        digest = hashlib.sha256(request["code_verifier"].encode()).digest()
        challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        right = self._challenges.pop(request["code"], None) == challenge
        if not right or request["code_challenge_method"] != "S256":
            return Status(403, "Invalid code or code_verifier")
        return {"key": KEY}


def browser(folder):
    """A program for BROWSER."""
    (path := folder / "browser").write_text(f"#!{sys.executable}\n{_BROWSER}")
    path.chmod(0o755)
    return str(path)


def code_on(url):
    """The code that the sign-in page shows to a person who opens it by hand."""
    with build_opener(ProxyHandler({})).open(url) as page:
        return json.load(page)["code"]
