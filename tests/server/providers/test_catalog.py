"""Which model a turn gets: providers, their lists, prices and efforts, over a real store."""

from pathlib import Path

import pytest

from farhand_proto.home import Home
from farhand_proto.providers_pb2 import ConnectRequest
from farhand_proto.roles_pb2 import ROLE_CONTROL
from farhand_proto.wire import new_id
from farhand_server.caller import Caller
from farhand_server.errors import Refusal
from farhand_server.providers import price_book
from farhand_server.providers.catalog import Catalog
from farhand_server.providers.discovery import address
from farhand_server.providers.offers import Offer, Rate, read_offer
from farhand_server.providers.presets import PRESETS
from farhand_server.providers.variables import provider_in
from farhand_server.settings.files import SettingsFiles
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change, Store
from harness.model import Raw, Status

QUIET = {"FARHAND_DISCOVER": "0"}


class Desk:
    def __init__(self, store, http, home, url):
        self.settings = SettingsFiles(home)
        self._parts, self._url = (store, http, self.settings), url
        self.catalog = Catalog(*self._parts)

    async def restart(self):
        await self._parts[0].commit(Change())
        self.catalog = Catalog(*self._parts)

    async def connect(self, name="mock", variables=None, **fields):
        request = ConnectRequest(**{"name": name, "base_url": self._url, **fields})
        command = Command(new_id(), Caller("test", ROLE_CONTROL), self._parts[0])
        return await self.catalog.connect(request, [QUIET | (variables or {})], command)

    async def choose(self, wanted="", effort="", **variables):
        return await self.catalog.choose(wanted, effort, [QUIET | variables])

    async def listing(self, name="mock"):
        return (await self.catalog.listings([QUIET], refresh=True))[name]


@pytest.fixture
async def desk(tmp_path, http, model):
    store = Store(tmp_path / "store.db")
    yield Desk(store, http, Home(tmp_path), model.url)
    await store.close()


async def test_the_model_is_the_named_then_the_variables_then_the_saved_then_the_default(
    desk, model
):
    model.models = ["named", "variable", "saved", "default"]
    await desk.connect(model="default")
    assert (await desk.choose()).model == "default"
    desk.settings.set("model", "mock/saved", None)
    assert (await desk.choose()).model == "saved"
    assert (await desk.choose(FARHAND_MODEL="mock/variable")).model == "variable"
    assert (await desk.choose(" Mock/named ", FARHAND_MODEL="mock/variable")).model == "named"
    reply = await desk.connect("other", model="named")
    assert reply.in_force == "mock/saved" and "config.toml" in reply.chosen_by

    for wanted, sentence in {
        "mock/nmed": 'does not offer "nmed". Did you mean named',
        "nowhere/named": 'no provider "nowhere", only other, mock',
        "named": 'PROVIDER/MODEL, such as "other/named"',
    }.items():
        with pytest.raises(Refusal, match=f"{sentence}.*chosen by FARHAND_MODEL"):
            await desk.choose(FARHAND_MODEL=wanted)


async def test_a_list_is_kept_and_fetched_again_before_it_refuses(desk, model):
    await desk.connect()
    assert (await desk.choose()).model == "one"
    await desk.restart()
    model.listed.clear()
    await desk.choose("mock/one")
    assert model.listed == []
    model.models = ["one", "two"]
    assert (await desk.choose("mock/two")).model == "two"
    with pytest.raises(Refusal, match=r"no default model\. It has one, two\."):
        await desk.choose()

    for broken in (
        Status(503),
        {"data": 5},
        {"data": [{"id": 7}]},
        Raw(b"<html>"),
        Raw(b"[" * 9999),
    ):
        model.models = broken
        listing = await desk.listing()
        assert listing.problem and [*listing.offers] == ["one", "two"]
    assert (await desk.choose("mock/unlisted")).model == "unlisted"


async def test_every_page_of_a_list_is_read_but_only_from_its_own_url(desk, model):
    await desk.connect(api="messages")
    model.models = {
        "/v1/models?limit=1000": {"data": [{"id": "a"}], "has_more": True, "last_id": "a"},
        "/v1/models?limit=1000&after_id=a": {
            "data": [{"id": "b"}],
            "links": {"next": f"{model.url}/elsewhere?offset=2"},
        },
        "/v1/models?offset=2": {"data": [{"id": "c"}], "links": {"next": None}},
    }.get
    assert [*(await desk.listing()).offers] == ["a", "b", "c"]
    model.models = lambda _: {"data": [{"id": "a"}], "has_more": True}
    assert [*(await desk.listing()).offers] == ["a"]


async def test_an_effort_that_is_not_offered_is_refused(desk, model):
    levels = {"low": {"supported": True}, "max": {"supported": False}, "xhigh": None}
    model.offer("routed", reasoning={"supported_efforts": ["high", None, "low", "none"]})
    model.offer("claude", capabilities={"effort": levels})
    model.offer("plain", supported_parameters=["tools"])
    await desk.connect("deepseek")
    await desk.connect()
    for wanted, effort, choices in (
        ("mock/routed", "max", "auto, low, high"),
        ("mock/claude", "xhigh", "auto, low"),
        ("mock/plain", "low", "auto"),
        ("deepseek/one", "medium", "auto, low, high, max"),
    ):
        with pytest.raises(Refusal, match=rf'effort "{effort}".*: {choices}\.$'):
            await desk.choose(wanted, effort)
    assert (await desk.choose("mock/routed", "high")).effort == "high"
    assert (await desk.choose("mock/one", "max")).effort == "max"
    assert PRESETS["moonshot"].efforts_of("Kimi-K2.6") == ()


async def test_a_price_is_the_lists_then_the_books_and_else_unknown(desk, model):
    model.models = ["one", "gpt-4o"]
    model.offer("listed", window=9000, price=(1, 3))
    await desk.connect()
    listed, booked, unknown = [await desk.choose(f"mock/{m}") for m in ("listed", "gpt-4o", "one")]
    assert (listed.window, listed.offer.price) == (9000, (Rate(1, 3, 1, 1),))
    assert (booked.window, booked.offer.price[0][:2]) == (128_000, (2.5, 10))
    assert (unknown.window, unknown.price_known) == (0, False)
    for odd in ("-1", "0.08", "NaN", None, [], True):
        row = {"pricing": {"prompt": odd, "completion": "0"}, "context_length": odd}
        assert read_offer(row) == Offer()


def test_the_price_book_has_the_presets_default_models():
    hosted = [preset for preset in PRESETS.values() if not preset.local]
    lacking = [p.name for p in hosted if not price_book._answer(p.base_url, [p.model])]
    assert set(lacking) <= {"qwen"}


async def test_a_local_server_is_found_is_free_and_is_asked_each_time(desk, model):
    place = model.url.removeprefix("http://").removesuffix("/v1")
    variables = {"OLLAMA_HOST": place, "LLAMA_CPP_HOST": place}
    assert await desk.catalog.running([QUIET]) == []
    with pytest.raises(Refusal, match=f'"farhand connect ollama --base-url {model.url}" uses it'):
        await desk.choose(**variables)
    model.models = [{"id": "a.gguf", "owned_by": "llamacpp", "meta": {"n_ctx": 4096}}]
    assert (await desk.catalog.running([QUIET | variables]))[-1].preset.name == "llama.cpp"
    assert (await desk.connect("llama.cpp", variables, base_url="")).model == "llama.cpp/a.gguf"
    chosen = await desk.choose()
    assert (chosen.window, chosen.paid, chosen.offer.price[0].input) == (4096, False, 0)
    model.models = [{"id": "b.gguf", "meta": {"n_ctx": 32768}}]
    chosen = await desk.choose()
    assert (chosen.model, chosen.window) == ("b.gguf", 32768)


def test_addresses_in_variables_are_read_as_their_own_programs_read_them():
    for typed, url in {
        "0.0.0.0": "http://127.0.0.1:11434/v1",
        ":9000": "http://127.0.0.1:9000/v1",
        "[::]:9000": "http://[::1]:9000/v1",
        '"https://gpu.test/ollama/"': "https://gpu.test/ollama/v1",
    }.items():
        assert address(PRESETS["ollama"], [{"OLLAMA_HOST": typed}]) == url
    variables = {"ANTHROPIC_API_KEY": "k", "ANTHROPIC_BASE_URL": "https://gate.test/"}
    anthropic = provider_in(variables, PRESETS["anthropic"])
    assert (anthropic.base_url, anthropic.api) == ("https://gate.test/v1", "messages")
    other = provider_in({"OPENAI_BASE_URL": "https://gate.test/v1/"}, PRESETS["openai"])
    assert (other.base_url, other.api, other.model) == ("https://gate.test/v1", "chat", "")


async def test_a_key_goes_only_to_the_url_beside_it_and_to_no_command(desk, model):
    model.key = "the-stored-key-0123456789"
    await desk.connect(key=model.key)
    environments = [{"OPENAI_BASE_URL": model.url}, {"OPENAI_API_KEY": "meant-for-the-real-openai"}]
    assert (await desk.catalog.choose("openai/one", "", environments)).key == ""
    variables = {"COPY": model.key, "PATH": "/bin"} | {
        preset.key_variable: "x" for preset in PRESETS.values() if preset.key_variable
    }
    assert desk.catalog.without_keys(variables) == {"PATH": "/bin"}


async def test_connect_refuses_what_is_clearly_wrong_and_keeps_what_it_had(desk, model):
    model.key, model.models = "right-key", ["one", "mock/auto"]
    pasted = {"key": '\ufeff "right-key"\r\n', "base_url": f" {model.url}/chat/completions/"}
    assert (await desk.connect("Mock", model="mock/one", **pasted)).model == "mock/one"
    for fields, sentence in (
        ({"key": "wrong-key"}, r"Incorrect API key provided: \[key\].*Nothing was stored"),
        ({"key": ""}, "working key"),
        ({"key": "two words"}, "Copy it again"),
        ({"key": "k" * 9000}, "Copy it again"),
        ({"model": "onee"}, "Did you mean one"),
        ({"model": "a\nb"}, "one line"),
        ({"name": "a/b"}, "letters, digits"),
        ({"api": "soap"}, "chat, messages, responses"),
        ({"base_url": ""}, "needs --base-url"),
        ({"base_url": "localhost:8080"}, "not a URL"),
        ({"base_url": model.url.replace("//", "//me:secret@")}, "no user, password"),
        ({"sign_in_code": "abc"}, "no browser sign-in"),
    ):
        with pytest.raises(Refusal, match=sentence):
            await desk.connect(**{"key": "right-key", **fields})
    assert (await desk.choose()).key == "right-key"

    model.key = "new-key"
    assert (await desk.connect(key="new-key")).model == "mock/one"
    assert (await desk.connect(key="new-key", model="mock/auto")).model == "mock/mock/auto"
    assert (await desk.connect("second", key="new-key")).models == ["one", "mock/auto"]
    model.models = Status(404, "no such page")
    assert "not be checked" in (await desk.connect("listless", key="new-key", model="any")).warning
    assert (await desk.choose()).name == "listless"


def test_the_manual_has_each_preset_as_it_is():
    manual = (Path(__file__).parents[3] / "docs/models.md").read_text()
    for preset in PRESETS.values():
        cells = filter(None, (preset.name, preset.api, preset.key_variable, preset.model))
        assert "".join(f"| `{cell}` " for cell in cells) in manual
