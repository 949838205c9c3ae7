import pytest
from hypothesis import given
from hypothesis import strategies as st

from farhand_relay.address import Relay, parse_listen, parse_url
from farhand_relay.errors import RelayError


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("ws://relay.test:8700", "ws://relay.test:8700"),
        (" HTTPS://Relay.Test/ \n", "wss://relay.test"),
        ("http://relay.test/far hand/", "ws://relay.test/far%20hand"),
        ("wss://[::1]:9/", "wss://[::1]:9"),
        ("wss://bücher.test", "wss://xn--bcher-kva.test"),
    ],
)
def test_a_url_gets_one_spelling(typed, url):
    assert parse_url(typed) == url


@pytest.mark.parametrize(
    "typed",
    ["", "relay.test:8700", "ftp://a", "ws://", "ws://a:0", "ws://a:99999", "ws://a b", "ws://a?b"],
)
def test_what_is_no_url_is_refused(typed):
    with pytest.raises(RelayError, match="not a relay's URL"):
        parse_url(typed)


def test_a_password_in_a_url_is_refused_and_not_repeated():
    with pytest.raises(RelayError, match="FARHAND_RELAY_TOKEN") as caught:
        parse_url("wss://me:hunter2@relay.test")
    assert "hunter2" not in str(caught.value)


@given(st.sampled_from(["", "ws://", "https://a", "ws://a/", "ws://["]), st.text())
def test_any_text_gives_a_stable_url_or_a_printable_error(start, rest):
    try:
        url = parse_url(start + rest)
    except RelayError as error:
        assert str(error).isprintable()
    else:
        assert url.isascii() and url.isprintable() and parse_url(url) == url


def test_addresses_to_listen_on():
    assert parse_listen("0.0.0.0:8700") == ("0.0.0.0", 8700)
    assert parse_listen("[::1]:0") == ("::1", 0)
    for typed in ("8700", ":8700", "host", "host:65536", "::1:80", "host:-1"):
        with pytest.raises(RelayError, match="HOST:PORT"):
            parse_listen(typed)


PROXY = "http://proxy.test:3128"


@pytest.mark.parametrize(
    ("url", "environment", "proxy"),
    [
        ("wss://relay.test", {}, None),
        ("wss://relay.test", {"HTTPS_PROXY": PROXY}, PROXY),
        ("wss://relay.test", {"https_proxy": "proxy.test:3128", "HTTPS_PROXY": "other"}, PROXY),
        ("wss://relay.test", {"HTTP_PROXY": PROXY}, None),
        ("ws://relay.test", {"HTTP_PROXY": PROXY}, PROXY),
        ("ws://relay.test", {"HTTPS_PROXY": PROXY, "HTTP_PROXY": "other"}, PROXY),
        ("ws://a.relay.test:9", {"HTTPS_PROXY": PROXY, "NO_PROXY": "x, .relay.test"}, None),
        ("ws://a.relay.test:9", {"HTTPS_PROXY": PROXY, "NO_PROXY": "*.relay.test"}, None),
        ("ws://myrelay.test", {"HTTPS_PROXY": PROXY, "NO_PROXY": "relay.test"}, PROXY),
        ("ws://relay.test", {"HTTPS_PROXY": PROXY, "no_proxy": "*"}, None),
        ("ws://192.0.2.7:9", {"HTTPS_PROXY": PROXY, "NO_PROXY": "a,192.0.2.0/24"}, None),
        ("ws://192.0.3.7:9", {"HTTPS_PROXY": PROXY, "NO_PROXY": "a,192.0.2.0/24"}, PROXY),
        ("ws://127.0.0.1:9", {"HTTPS_PROXY": PROXY}, None),
        ("ws://[::1]:9", {"HTTPS_PROXY": PROXY}, None),
        ("ws://localhost:9", {"HTTPS_PROXY": PROXY}, None),
    ],
)
def test_the_proxy_that_is_chosen(url, environment, proxy):
    assert Relay(url, proxies=environment).proxy() == proxy
