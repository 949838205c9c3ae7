"""Slack, from the model's call to the service and back."""

import pytest

from farhand_client.errors import Refused
from harness.services import TOKEN
from harness.site import Page

FIRST = "1700000000.000100"


def test_messages_and_channels_are_read_by_pages(agent, slack):
    slack.messages = [
        {"ts": FIRST, "user": "U001", "text": "deploy a &lt; b &amp;amp;", "reply_count": 1},
        {"ts": "1700000001.000100", "text": "deploy", "attachments": [{"fallback": "failed"}]},
    ]
    assert "page=" in agent.unasked("slack_search", query="deploy", limit=1)
    [hit] = agent.rows("slack_search", query="deploy", limit=1, page=2)
    assert (hit["channel"], hit["thread_ts"], hit["text"]) == ("C001", FIRST, "deploy\nfailed")

    [top] = agent.rows("slack_read_thread", channel="C001", ts=FIRST, limit=1)
    assert (top["from"], top["text"]) == ("Ada L @ada", "deploy a < b &amp;")
    link = f"https://acme.slack.example/archives/C001/p1700000001000100?thread_ts={FIRST}"
    assert agent.rows("slack_read_thread", channel=link, page="1")[0]["ts"] == hit["ts"]
    assert agent.rows("slack_read_thread", channel="C001") == [top]
    assert "thread_not_found" in agent.unasked("slack_read_thread", channel="C001", ts=hit["ts"])

    slack.faults["/api/conversations.list"] = [Page(code=429, headers={"Retry-After": "0"})]
    assert 'page="200"' in agent.unasked("slack_list_channels")
    assert agent.rows("slack_list_channels", page="200") == [{"id": "C200", "name": "room-200"}]
    slack.messages = [{"ts": FIRST, "text": "\u200b" * 1000}] * 100
    told = agent.unasked("slack_read_thread", channel="C001", ts=FIRST, limit=100)
    assert len(told) < 41_000 and told.count("[cut: 1,000") == 100 and "\u200b" not in told
    slack.scopes.remove("search:read")
    assert 'needs the scope "search:read"' in agent.unasked("slack_search", query="a")
    slack.token = "another"
    assert "does not take the token" in agent.unasked("slack_list_channels")
    assert "slack_send" not in agent.offered()


def test_a_post_is_plain_text_and_is_never_repeated(agent, slack):
    text = "<!channel> @here <https://example.com|a> & *b*"
    assert "To: #room-1 (C001)" in agent.asked("slack_send", "deny", channel="C001", text="Hi")[0]
    slack.channels[1]["is_ext_shared"] = True
    shown, told = agent.asked("slack_send", channel="C001", text=text, thread_ts=FIRST)
    assert shown == (
        "Post this in Slack?\nFrom: me at Acme\n"
        f"To: #room-1, shared with another organisation (C001)\nIn the thread: {FIRST}\n\n{text}"
    )
    [post] = slack.posted
    assert post["text"] == "&lt;!channel&gt; @here &lt;https://example.com|a&gt; &amp; *b*"
    assert not (post["mrkdwn"] or post["link_names"] or post["unfurl_links"])
    assert (post["parse"], post["thread_ts"]) == ("none", FIRST) and told.startswith("Posted")

    limit = Page({"ok": False, "error": "ratelimited"}, code=429, headers={"Retry-After": "3"})
    slack.faults["/api/chat.postMessage"] = [Page({"ok": False, "error": "fatal_error"}), limit]
    for said in ("may or may not", "Nothing was sent. Try again in 3 s", "channel_not_found"):
        assert said in agent.asked("slack_send", channel="gone", text="Hi")[1]
    assert "one channel" in agent.unasked("slack_send", channel="C001,C002", text="Hi")
    assert len(slack.asked("/api/chat.postMessage")) == 4


def test_a_token_is_checked_and_gives_what_its_scopes_allow(agent, slack):
    for key, said in (("xapp-1-made-up", "xoxp-"), ("xoxp-mistyped", "invalid_auth")):
        with pytest.raises(Refused, match=said):
            agent.connect("slack", key=key, url=slack.api)
    slack.scopes = ["channels:read", "chat:write"]
    account = agent.connect("slack", key=f"\ufeff{TOKEN}\r\n", url=slack.api, read_only=True)
    assert account.tools == ["slack_list_channels"] and "(search:read)" in account.warning
