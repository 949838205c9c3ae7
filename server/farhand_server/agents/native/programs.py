"""Which of the two programs are installed and signed in, and what they offer."""

import asyncio
import importlib
import os
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from farhand_proto.agents_pb2 import AgentState
from farhand_proto.events_pb2 import Reply
from farhand_proto.wire import as_text, now
from farhand_relay.address import is_loopback
from farhand_server.agents.native.driver import Setup, Survey
from farhand_server.agents.native.windows import Windows
from farhand_server.errors import Refusal
from farhand_server.providers import price_book
from farhand_server.providers.formats import open_model
from farhand_server.providers.http import Http
from farhand_server.providers.lists import Listing
from farhand_server.providers.model import MACHINE, NATIVE, Model, ModelError, Native, Provider
from farhand_server.providers.offers import FREE, Offer
from farhand_server.providers.variables import SECRET, Variables, first
from farhand_server.settings.files import SettingsFiles

if TYPE_CHECKING:
    from types import ModuleType


@dataclass(frozen=True)
class _Maker:
    package: str
    api: str
    keys: tuple[str, ...]
    url_variable: str


_MAKERS = {
    "claude": _Maker(
        "@anthropic-ai/claude-code",
        "https://api.anthropic.com/v1",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        "ANTHROPIC_BASE_URL",
    ),
    "codex": _Maker(
        "@openai/codex",
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY", "CODEX_API_KEY"),
        "OPENAI_BASE_URL",
    ),
}
_SIGN_IN = {"claude": "CLAUDE_CODE_OAUTH_TOKEN", "codex": "CODEX_ACCESS_TOKEN"}
# The variables on which a program's account and models depend.
_TELLING = ("HOME", "ANTHROPIC_", "CLAUDE_", "CODEX_", "OPENAI_")
_PATIENCE_SECONDS, _FRESH_SECONDS, _DOUBT_SECONDS = 20, 600, 3


class Natives:
    def __init__(self, settings: SettingsFiles) -> None:
        self._settings = settings
        self.windows = Windows(lambda: settings.load().settings.agents)
        self._surveys: dict[object, tuple[float, Survey]] = {}
        self._asking: dict[object, asyncio.Task[Survey]] = {}
        # Each model's window in tokens, which a program tells only once it has been used.
        self._sizes: dict[tuple[str, str], int] = {}

    def find(self, name: str, environments: Sequence[Variables]) -> Native | None:
        """FARHAND_AGENTS names the folders to look in, in place of PATH."""
        if name not in NATIVE or not environments:
            return None
        folders = first("FARHAND_AGENTS", [*environments, os.environ]) or first(
            "PATH", environments
        )
        path = shutil.which(name, path=":".join(filter(os.path.isabs, folders.split(":"))))
        return Native(name, path, self._variables(name, environments[0])) if path else None

    async def survey(self, native: Native, *, fresh: bool = False) -> Survey:
        """A kept answer may say yes, however old it is. Only a new one may say no."""
        key = _key(native)
        asked, kept = self._surveys.get(key, (0, None))
        age = time.monotonic() - asked
        if kept and not fresh and age < (_DOUBT_SECONDS if kept.problem else _FRESH_SECONDS):
            return kept
        if key not in self._asking:
            self._asking[key] = asyncio.create_task(self._ask(native))
            self._asking[key].add_done_callback(lambda _: self._asking.pop(key))
        if kept and not (fresh or kept.problem):
            return kept
        return await asyncio.shield(self._asking[key])

    async def usable(
        self, environments: Sequence[Variables], *, fresh: bool = False
    ) -> dict[str, Listing]:
        found = [native for name in NATIVE if (native := self.find(name, environments))]
        surveys = await asyncio.gather(*(self.survey(each, fresh=fresh) for each in found))
        return {
            native.name: self._listing(native.name, survey)
            for native, survey in zip(found, surveys, strict=True)
            if not survey.problem
        }

    def default(self, name: str, environments: Sequence[Variables]) -> str:
        """As far as is known without running it. For "", that of the first that is signed in."""
        for each in [name] if name else NATIVE:
            native = self.find(each, environments)
            if native and (kept := self._surveys.get(_key(native))) and kept[1].default:
                return f"{each}/{kept[1].default}"
        return ""

    async def provider(
        self, name: str, environments: Sequence[Variables], *, fresh: bool = False
    ) -> tuple[Provider, Listing]:
        if (native := self.find(name, environments)) is None:
            raise Refusal(self.missing(name))
        if (survey := await self.survey(native, fresh=fresh)).problem:
            raise Refusal(survey.problem)
        provider = Provider(name, "", model=survey.default, api=name, native=native)
        return replace(provider, subscribed=survey.subscribed), self._listing(name, survey)

    def missing(self, name: str) -> str:
        return (
            f"{name} is not on the PATH of {MACHINE}. Install it there with "
            f'"npm install -g {_MAKERS[name].package}", and sign in.'
        )

    async def states(self, environments: Sequence[Variables]) -> list[AgentState]:
        async def state(name: str) -> AgentState:
            if (native := self.find(name, environments)) is None:
                return AgentState(name=name, problem=self.missing(name))
            survey = await self.survey(native, fresh=True)
            return AgentState(
                name=name,
                path=as_text(native.path),
                version=survey.version,
                problem=survey.problem,
                subscribed=survey.subscribed,
                windows=self.windows.of(name),
                paused=bool(self.windows.pausing(name)),
            )

        return await asyncio.gather(*map(state, NATIVE))

    def attaching(self, native: Native, thread: str, *, read_only: bool) -> list[str]:
        """The command that opens a conversation in the program's own screen."""
        bills = self._settings.load().settings.agents.bill_keys
        unset = [word for key in _MAKERS[native.name].keys if not bills for word in ("-u", key)]
        if (url := _MAKERS[native.name].url_variable) not in native.variables:
            unset += ["-u", url]
        # A login that runs one command may lack the PATH on which the program's `node` is.
        path = f"PATH={native.variables.get('PATH', os.defpath)}"
        words = _module(native.name).attaching(thread, read_only=read_only)
        return ["env", *unset, path, native.path, *words]

    def heard(self, provider: Provider, reply: Reply, window: int) -> None:
        self.windows.take(provider.name, reply.windows)
        del reply.windows[:]
        reply.windows.extend(self.windows.of(provider.name))
        if window:
            self._sizes[provider.name, provider.model] = window

    def bare_model(self, http: Http, provider: Provider, system: str) -> Model:
        """Any provider's model, with no tools, for a question of the engine's own."""
        if provider.native is None:
            return open_model(http, provider, system, ())
        from farhand_server.agents.native.model import NativeModel

        setup = Setup(provider, Path("/"), system, (), is_kept=False)
        return NativeModel(provider, lambda: setup, self.heard)

    def _listing(self, name: str, survey: Survey) -> Listing:
        offers = {
            model: replace(offer, window=self._sizes.get((name, model), offer.window))
            for model, offer in survey.offers.items()
        }
        return Listing(now(), offers, survey.aliases)

    def _variables(self, name: str, given: Variables) -> dict[str, str]:
        maker, bills = _MAKERS[name], self._settings.load().settings.agents.bill_keys
        own = (_SIGN_IN[name], *maker.keys * bills)
        variables = {n: v for n, v in given.items() if n in own or not SECRET.fullmatch(n)}
        variables.pop("CLAUDECODE", None)  # From a client that was started by claude itself.
        # The server that a key was meant for must not be sent the sign-in in its place.
        if (
            not bills
            and any(map(given.get, maker.keys))
            and not _is_own(given.get(maker.url_variable, ""))
        ):
            variables.pop(maker.url_variable, None)
        return variables

    async def _ask(self, native: Native) -> Survey:
        name, maker = native.name, _MAKERS[native.name]
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                survey: Survey = await _module(name).survey(native)
        except TimeoutError:
            survey = Survey(problem=f"{native.path} did not answer within {_PATIENCE_SECONDS} s.")
        except (ModelError, LookupError, TypeError, AttributeError, ValueError) as error:
            cause = error if isinstance(error, ModelError) else f"{name} was not understood."
            survey = Survey(problem=f'{cause} Update it with "npm install -g {maker.package}".')
        if survey.problem and survey.version:
            hint = 'To use an API key, run "farhand config set agents.bill_keys true".'
            survey = replace(survey, problem=f"{survey.problem} {hint}")
        names = {model: survey.priced_as.get(model, model) for model in survey.offers}
        book = dict.fromkeys(names.values(), Offer(price=FREE))
        if names and not survey.subscribed:
            book = await price_book.look_up(maker.api, list(book))
        for model, offer in survey.offers.items():
            known = book.get(names[model], Offer())
            survey.offers[model] = replace(offer, price=known.price, window=known.window)
        self.windows.take(name, survey.windows)
        self._surveys[_key(native)] = time.monotonic(), survey
        return survey


def _module(name: str) -> "ModuleType":
    return importlib.import_module(f"{__package__}.{name}")


def _key(native: Native) -> object:
    return native.path, frozenset(e for e in native.variables.items() if e[0].startswith(_TELLING))


def _is_own(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False
