"""What is known of one model: its window, its efforts and its price."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

from farhand_server.outside import value_at

EFFORTS = ("low", "medium", "high", "xhigh", "max")


class Rate(NamedTuple):
    """US dollars for a million tokens."""

    input: float
    output: float
    cached: float
    cache_written: float
    # It holds from this minute of the UTC day, and for prompts of more than so many tokens.
    from_minute: int = 0
    above: int = -1


# Ordered by minute, then by size: the last rate that holds counts. Empty if unknown.
Price = tuple[Rate, ...]
FREE: Price = (Rate(0, 0, 0, 0),)


@dataclass(frozen=True)
class Offer:
    """0 and None mean unknown."""

    window: int = 0
    longest_reply: int = 0
    price: Price = ()
    efforts: tuple[str, ...] | None = None
    sees_images: bool | None = None
    thinks_adaptively: bool | None = None


def cost(price: Price, sent: int, received: int, cached: int, written: int) -> float:
    """`cached` and `written` are parts of `sent`."""
    minute = time.time() % 86400 // 60
    rate = next(r for r in reversed(price) if r.from_minute <= minute and sent > r.above)
    prompt = max(0, sent - cached - written) * rate.input
    caching = cached * rate.cached + written * rate.cache_written
    return (prompt + caching + received * rate.output) / 1e6


def count(value: object) -> int:
    """A number of tokens from a provider, or 0 if it is none."""
    number = isinstance(value, int | float) and not isinstance(value, bool) and value
    return int(number) if 0 <= number < 2**32 else 0


def dollars(value: Any) -> float | None:
    try:
        amount = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return amount if 0 <= amount < 1e9 and not isinstance(value, bool) else None


def read_offer(row: dict[str, Any]) -> Offer:
    """A row of a model list. The fields are OpenRouter's, Anthropic's, llama.cpp's and vLLM's."""
    windows = (
        "context_length",
        "max_input_tokens",
        "meta.n_ctx",
        "max_model_len",
        "context_window",
    )
    replies = ("max_tokens", "top_provider.max_completion_tokens")
    sees = value_at(row, "capabilities.image_input.supported")
    if isinstance(inputs := value_at(row, "architecture.input_modalities"), list):
        sees = "image" in inputs
    adaptive = value_at(row, "capabilities.thinking.types.adaptive.supported")
    return Offer(
        window=next(filter(None, (count(value_at(row, path)) for path in windows)), 0),
        longest_reply=max(count(value_at(row, path)) for path in replies),
        price=_price(row),
        efforts=_efforts(row),
        sees_images=sees if isinstance(sees, bool) else None,
        thinks_adaptively=adaptive if isinstance(adaptive, bool) else None,
    )


def _price(row: dict[str, Any]) -> Price:
    names = ("prompt", "completion", "input_cache_read", "input_cache_write")
    each = [dollars(value_at(row, f"pricing.{name}")) for name in names]
    # Some lists use the same names for a price that is not by the token. No token costs a cent.
    if each[0] is None or each[1] is None or max(each[0], each[1]) >= 0.01:
        return ()
    sent, received, cached, written = (round((each[0] if v is None else v) * 1e6, 9) for v in each)
    return (Rate(sent, received, cached, written),)


def _efforts(row: dict[str, Any]) -> tuple[str, ...] | None:
    if value_at(row, "capabilities.effort") is not None:
        return tuple(e for e in EFFORTS if value_at(row, f"capabilities.effort.{e}.supported"))
    if isinstance(listed := value_at(row, "reasoning.supported_efforts"), list):
        return tuple(effort for effort in EFFORTS if effort in listed)
    parameters = row.get("supported_parameters")
    if isinstance(parameters, list) and not (row.get("reasoning") or "reasoning" in parameters):
        return ()
    return None
