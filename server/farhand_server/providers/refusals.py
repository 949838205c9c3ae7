"""What a provider's error means: its cause in a sentence, and whether and when to try again."""

import contextlib
import json
import math
import re
import time
from collections.abc import Mapping
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

from farhand_proto.wire import as_text
from farhand_server.providers.model import MACHINE, ModelError, Provider

_PASSING = {408, 409, 429}
_LONGEST_WAIT = 7 * 86400
# The statuses of errors that come inside a stream, where they have only a name.
_STATUSES = {
    "data_residency_mismatch": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "overloaded_error": 529,
}
_REQUEST_AT_FAULT = re.compile("invalid_|image|_policy")
_BAD_KEY = re.compile(r"(invalid|incorrect)[ _]api[ _-]?key|api key (is )?(not |in)valid", re.I)
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|context_window_exceeded|request_too_large"
    r"|(prompt|input) (is )?too long|maximum (context|prompt) length|model token limit"
    r"|(exceed\w*|greater than|longer than) .{0,40}(context (window|length|size|limit)|max length)"
    r"|context (window|length|size) .{0,20}exceed|range of input length"
    r"|input token count .{0,30}exceeds|reduce the length of the messages",
    re.IGNORECASE,
)
_SPENT = re.compile(
    r"insufficient[_ ](quota|balance|credits?|funds)|exceeded_current_quota|arrearage"
    r"|credit balance is too low|billing_(error|hard_limit)|(spend|key) limit|api usage limits",
    re.IGNORECASE,
)
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_SPAN = r"(\d{1,9}(?:\.\d{1,9})?) ?(ms|s|m|h)"


def refusal(
    provider: Provider, status: int, body: bytes, headers: Mapping[str, str] | None = None
) -> ModelError:
    """Without `headers`, the error came inside an answer that had begun well."""
    said = body[:20000].decode(errors="replace")
    how = "failed in mid-reply" if headers is None else f"answered HTTP {status}"
    sentence = f"{provider.name} {how}: {cause(provider, body)}"
    headers = {name.lower(): value for name, value in (headers or {}).items()}
    if status == 401 or (status in (400, 403) and _BAD_KEY.search(said)):
        source = provider.key_source and f" The key is from {provider.key_source}."
        fix = f'Give {MACHINE} a working key with "{provider.connect_command}".'
        return ModelError(f"{sentence}{source} {fix}", status=401)
    if 300 <= status < 400:
        place = cause(provider, headers.get("location", "").encode(errors="replace"))
        return ModelError(
            f"{provider.name} redirects, which is never followed, to: {place} "
            "If that is right, connect it with the new --base-url.",
            status=status,
        )
    # A limit that names the time of its end is worth waiting for.
    if status == 402 or (_SPENT.search(said) and "retry-after" not in headers):
        fix = f"Add credit or raise the limit at {provider.name}, or choose another model."
        return ModelError(f"{sentence} {fix}", status=402)
    # A rate limit on tokens can be worded much like a full window.
    if status == 413 or (status != 429 and _OVERFLOW.search(said)):
        return ModelError(sentence, status=status, overflow=True)
    if status in (404, 405) and provider.base_url != provider.preset.base_url:
        sentence += f" Check its model, its --api and its --base-url, {provider.base_url}."
        if not provider.base_url.endswith("/v1"):
            sentence += " Most such URLs end in /v1."
    passing = status in _PASSING or (status >= 500 and status != 501)
    passing = passing and headers.get("x-should-retry") != "false"
    wait = _wait(status, headers, said) if passing else None
    return ModelError(sentence, passing=passing, wait=wait, status=status)


def refusal_in_stream(provider: Provider, error: Any) -> ModelError:
    names = [error.get(key) for key in ("code", "type")] if isinstance(error, dict) else []
    status = next(filter(None, (_status_of(str(name)) for name in names)), 500)
    return refusal(provider, status, json.dumps({"error": error}).encode())


def _status_of(name: str) -> int | None:
    if re.fullmatch("[45][0-9][0-9]", name):
        return int(name)
    return _STATUSES.get(name, 400 if _REQUEST_AT_FAULT.search(name) else None)


def cause(provider: Provider, body: bytes) -> str:
    text = body.decode(errors="replace")
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        whole = json.loads(text)
        whole = whole[0] if isinstance(whole, list) else whole  # As Gemini sends it.
        error = whole.get("error") or whole.get("detail") or whole
        text = error if isinstance(error, str) else str(error["message"])
        # OpenRouter's own message says only that the host failed.
        text += f": {error['metadata']['raw']}"
    if title := re.search("<title>([^<]*)", text[:2000], re.IGNORECASE):  # A gateway's own page.
        text = title[1]
    line = " ".join(_CONTROL.sub(" ", without_key(provider, text)).split())
    return as_text(line[:500].rstrip(".") or "no reason given") + "."


def without_key(provider: Provider, text: str) -> str:
    key = provider.key
    # A short key is a local server's dummy, whose letters may be part of any word.
    if len(key) < 8:
        return re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", "[key]", text) if key else text
    escaped = json.dumps(key)[1:-1]
    for spelling in (key, escaped, escaped.replace("/", r"\/")):
        text = text.replace(spelling, "[key]")
    return text


def _wait(status: int, headers: Mapping[str, str], said: str) -> float | None:
    waits = [
        seconds_until(headers.get("retry-after-ms", "") + "ms"),
        seconds_until(headers.get("retry-after", "")),
    ]
    if hint := re.search(rf"(?:try again|retry) (?:in|after) ((?:{_SPAN})+)", said, re.IGNORECASE):
        waits.append(seconds_until(hint[1].lower()))
    if status == 429:
        # OpenRouter puts its header in the body.
        if reset := re.search(r'"X-RateLimit-Reset": ?"?(\d{10,13})', said):
            waits.append(seconds_until(reset[1]))
        used_up = (name for name, left in headers.items() if "remaining" in name and left == "0")
        resets = (seconds_until(headers.get(n.replace("remaining", "reset"), "")) for n in used_up)
        waits.append(max(filter(None, resets), default=None))
    wait = next((wait for wait in waits if wait is not None), None)
    return wait and min(math.ceil(wait) if wait > 1 else round(wait, 2), _LONGEST_WAIT)


def seconds_until(text: str) -> float | None:
    """From now until: seconds, a span such as 6m0s, a Unix time, an HTTP date or RFC 3339."""
    if re.fullmatch(f"(?:{_SPAN})+", text):
        return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_SPAN, text))
    if re.fullmatch(r"\d{1,13}(\.\d+)?", text):
        number = float(text)
        moment = number / 1000 if number > 1e12 else number
        return max(0, moment - time.time()) if number > 1e9 else number
    for read in (parsedate_to_datetime, datetime.fromisoformat):
        with contextlib.suppress(ValueError, OverflowError, IndexError):
            return max(0, read(text).timestamp() - time.time())
    return None
