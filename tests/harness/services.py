"""A Google and a Slack on loopback, which follow those services' API references."""

import base64
import hashlib
import json
import secrets
import sys
from email import message_from_bytes, policy
from urllib.parse import parse_qsl, urlencode
from urllib.request import HTTPRedirectHandler, ProxyHandler, build_opener

from harness.site import Page, Site, redirect

CLIENT_ID, CLIENT_SECRET = "12-made-up.apps.googleusercontent.com", "made-up-client-secret"
CLIENT = json.dumps(
    {
        "installed": {
            "client_id": CLIENT_ID,
            "project_id": "a-test",
            "client_secret": CLIENT_SECRET,
            "redirect_uris": ["http://localhost"],
        }
    }
)
TOKEN = "xoxp-made-up-for-a-test"
MESSAGES = "/gmail/v1/users/me/messages"
EVENTS = "/calendar/v3/calendars/primary/events"
_SCOPES = "https://www.googleapis.com/auth/"


class _Service(Site):
    def __init__(self):
        super().__init__()
        # By path: the Pages that come in the place of its next answers.
        self.faults = {}

    def serve(self, path, answer):
        def page(request):
            made = self.faults[path].pop(0) if self.faults.get(path) else answer(request)
            return made if isinstance(made, Page) else Page(made, "application/json")

        self.pages[path] = page

    def asked(self, path):
        return [request for request in self.requests if request.path == path]


def google_error(code, message, reason="", **headers):
    error = {"code": code, "message": message, "errors": [{"reason": reason}]}
    return Page({"error": error}, code=code, headers=headers)


def _page_of(rows, start, size):
    start, end = int(start or 0), int(start or 0) + int(size)
    return rows[start:end], str(end) if end < len(rows) else ""


class Google(_Service):
    def __init__(self):
        super().__init__()
        self.refresh_token = f"1//{secrets.token_hex(12)}"
        # The access tokens that have not expired, and every one that was given.
        self.live, self.issued = set(), []
        self.unticked, self.granted, self.declines = set(), [], False
        self.mail, self.sent, self.events, self.created = {}, [], [], []
        self._codes = {}
        self.serve("/o/oauth2/v2/auth", self._authorize)
        self.serve("/token", self._token)
        self.serve("/revoke", self._revoke)
        profile = {"emailAddress": "me@example.com"}
        self._api("/gmail/v1/users/me/profile", "gmail.readonly", lambda _: profile)
        self._api(MESSAGES, "gmail.readonly", self._search)
        self._api(f"{MESSAGES}/send", "gmail.send", self._send)
        self._api(EVENTS, "calendar.events.owned", self._events)

    def receive(self, key, raw):
        def get(request):
            found = {
                "id": key,
                "threadId": f"t{key}",
                "labelIds": ["UNREAD"],
                "snippet": "It&#39;s",
            }
            if request.query["format"] == "raw":
                return found | {"raw": base64.urlsafe_b64encode(raw).decode()}
            mail = message_from_bytes(raw, policy=policy.default)
            headers = [{"name": name, "value": str(value)} for name, value in mail.items()]
            return found | {"payload": {"headers": headers}}

        self.mail[key] = raw
        self._api(f"{MESSAGES}/{key}", "gmail.readonly", get)

    def _api(self, path, scope, answer):
        def guarded(request):
            if request.headers["Authorization"].removeprefix("Bearer ") not in self.live:
                return google_error(401, "Invalid Credentials", "authError")
            enough = {scope, f"{scope}.readonly"} if request.method == "GET" else {scope}
            if not any(_SCOPES + each in self.granted for each in enough):
                return google_error(403, "Insufficient Permission", "insufficientPermissions")
            return answer(request)

        self.serve(path, guarded)

    def _authorize(self, request):
        query = request.query
        assert (query["response_type"], query["client_id"]) == ("code", CLIENT_ID)
        assert (query["code_challenge_method"], query["access_type"]) == ("S256", "offline")
        self._codes[code := f"4/{secrets.token_hex(8)}"] = query
        said = {"error": "access_denied"} if self.declines else {"code": code}
        return redirect(f"{query['redirect_uri']}?{urlencode(said | {'state': query['state']})}")

    def _token(self, request):
        form, lasting = dict(parse_qsl(request.body.decode())), {}
        if (form["client_id"], form["client_secret"]) != (CLIENT_ID, CLIENT_SECRET):
            return Page({"error": "invalid_client"}, code=401)
        refusal = Page({"error": "invalid_grant", "error_description": "Bad Request"}, code=400)
        if form["grant_type"] == "authorization_code":
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            proof = base64.urlsafe_b64encode(digest).decode().rstrip("="), form["redirect_uri"]
            asked = self._codes.pop(form["code"], {})
            if proof != (asked.get("code_challenge"), asked.get("redirect_uri")):
                return refusal
            scopes = asked["scope"].split()
            self.granted = [s for s in scopes if s.removeprefix(_SCOPES) not in self.unticked]
            lasting = {"refresh_token": self.refresh_token}
        elif form["refresh_token"] != self.refresh_token:
            return refusal
        self.live.add(token := f"ya29.{secrets.token_hex(12)}")
        self.issued.append(token)
        terms = {"expires_in": 3599, "scope": " ".join(self.granted), "token_type": "Bearer"}
        return {"access_token": token, **terms, **lasting}

    def _revoke(self, request):
        if dict(parse_qsl(request.body.decode())).get("token") != self.refresh_token:
            return Page({"error": "invalid_token"}, code=400)
        self.live.clear()
        self.refresh_token = f"1//{secrets.token_hex(12)}"
        return {}

    def _search(self, request):
        query = request.query
        hits = [{"id": key} for key, raw in self.mail.items() if query.get("q", "").encode() in raw]
        page, onward = _page_of(hits, query.get("pageToken"), query["maxResults"])
        found = {"messages": page, "nextPageToken": onward}
        return {"resultSizeEstimate": len(hits)} | {k: v for k, v in found.items() if v}

    def _send(self, request):
        sent = json.loads(request.body)
        mail = message_from_bytes(base64.urlsafe_b64decode(sent["raw"]), policy=policy.default)
        self.sent.append((mail, sent.get("threadId")))
        return {"id": f"s{len(self.sent)}"}

    def _events(self, request):
        if request.method == "POST":
            self.created.append(json.loads(request.body))
            return {"id": "e1", "htmlLink": "https://calendar.example/e1"}
        query = request.query
        assert "orderBy" not in query or query["singleEvents"] == "true"
        page, onward = _page_of(self.events, query.get("pageToken"), query["maxResults"])
        more = {"nextPageToken": onward} if onward else {}
        return {"timeZone": "Europe/Paris", "items": page, **more}


class Slack(_Service):
    def __init__(self):
        super().__init__()
        self.token, self.api = TOKEN, f"{self.url}/api"
        self.scopes = ["search:read", "channels:history", "channels:read", "chat:write"]
        self.scopes.append("users:read")
        self.channels = [{"id": f"C{n:03}", "name": f"room-{n}"} for n in range(201)]
        self.messages, self.posted = [], []
        self._method("auth.test", "", lambda _: {"user": "me", "team": "Acme"})
        person = {"user": {"name": "ada", "real_name": "Ada L"}}
        self._method("users.info", "users:read", lambda _: person)
        self._method("conversations.info", "channels:read", self._channel)
        self._method("conversations.list", "channels:read", self._list)
        self._method("conversations.replies", "channels:history", self._replies)
        self._method("conversations.history", "channels:history", self._history)
        self._method("search.messages", "search:read", self._search)
        self._method("chat.postMessage", "chat:write", self._post)

    def _method(self, name, scope, answer):
        def guarded(request):
            if request.headers["Authorization"] != f"Bearer {self.token}":
                return {"ok": False, "error": "invalid_auth"}
            if scope and scope not in self.scopes:
                return {"ok": False, "error": "missing_scope", "needed": scope}
            said = answer(json.loads(request.body) if request.body else request.query)
            scopes = {"x-oauth-scopes": ",".join(self.scopes)}
            return Page({"ok": "error" not in said, **said}, "application/json", headers=scopes)

        self.serve(f"/api/{name}", guarded)

    def _paged(self, name, rows, given):
        page, onward = _page_of(rows, given.get("cursor"), given["limit"])
        return {name: page, "response_metadata": {"next_cursor": onward}}

    def _channel(self, given):
        found = [c for c in self.channels if given["channel"] in (c["id"], f"#{c['name']}")]
        return {"channel": found[0]} if found else {"error": "channel_not_found"}

    def _list(self, given):
        if "private_channel" in given["types"] and "groups:read" not in self.scopes:
            return {"error": "missing_scope", "needed": "groups:read"}
        return self._paged("channels", self.channels, given)

    def _replies(self, given):
        if given["ts"] != self.messages[0]["ts"]:
            return {"error": "thread_not_found"}
        return self._paged("messages", self.messages, given)

    def _history(self, given):
        return self._paged("messages", self.messages[:1], given)

    def _search(self, given):
        link = f"https://acme.slack.example/archives/C001/p1?thread_ts={self.messages[0]['ts']}"
        place = {"channel": self.channels[1], "permalink": link}
        hits = [each | place for each in self.messages if given["query"] in each["text"]]
        size, number = int(given["count"]), int(given["page"])
        paging = {"count": size, "total": len(hits), "page": number, "pages": -(-len(hits) // size)}
        return {"messages": {"matches": hits[size * (number - 1) :][:size], "paging": paging}}

    def _post(self, given):
        if "error" in (found := self._channel(given)):
            return found
        self.posted.append(given)
        return {"channel": found["channel"]["id"], "ts": "1700000009.000100"}


class _Stay(HTTPRedirectHandler):
    def http_error_302(self, request, page, *_):
        return page


def ends_at(url):
    """Where a browser on another machine ends, after its user has agreed."""
    with build_opener(ProxyHandler({}), _Stay).open(url) as page:
        return page.headers["Location"]


def browser(folder):
    """A program for BROWSER, whose user always agrees."""
    code = "import sys, urllib.request\nurllib.request.urlopen(sys.argv[1]).read()\n"
    (path := folder / "browser").write_text(f"#!{sys.executable} -S\n{code}")
    path.chmod(0o755)
    return str(path)
