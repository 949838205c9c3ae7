"""The search services: how each is asked, and how its answers read."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

MOST_HITS = 10
_LONGEST_TITLE, _LONGEST_URL, _LONGEST_EXCERPT = 200, 2000, 800


@dataclass(frozen=True)
class Request:
    path: str
    query: Mapping[str, str] = field(default_factory=dict)
    # Makes it a POST.
    body: Mapping[str, object] | None = None


@dataclass(frozen=True)
class Service:
    name: str
    title: str
    # Empty for one that the user hosts.
    base_url: str
    # Where its key is looked for when none is typed. Empty if it needs none.
    key_variables: tuple[str, ...]
    search: Callable[[str], Request]
    # The hits in a search's answer. Raises LookupError, TypeError or AttributeError.
    hits: Callable[[Any], list[str]]
    # A request that is not billed, and the status that it gets when all is well.
    probe: Request
    probe_status: int
    key_header: tuple[str, str] = ("Authorization", "Bearer {}")


def _hits(rows: Any, excerpt: str, date: str, plain: Callable[[str], str] = str) -> list[str]:
    def line(row: Any, key: str, most: int) -> str:
        return " ".join(plain(str(row.get(key) or "")).split())[:most]

    found: list[str] = []
    for row in rows:
        url = str(row.get("url") or "")
        if len(found) < MOST_HITS and re.fullmatch(rf"https?://\S{{1,{_LONGEST_URL}}}", url):
            when = line(row, date, 40)
            title = (line(row, "title", _LONGEST_TITLE) or "Untitled") + (when and f" ({when})")
            found.append(f"{title}\n{url}\n{line(row, excerpt, _LONGEST_EXCERPT)}".strip())
    return found


def _brave_hits(answer: Any) -> list[str]:
    if answer["type"] != "search":
        raise LookupError
    # With nothing found, there is no `web`.
    rows = (answer.get("web") or {}).get("results") or []
    import html

    return _hits(rows, "description", "age", html.unescape)


SERVICES = {
    service.name: service
    for service in (
        Service(
            "searxng",
            "SearXNG",
            base_url="",
            key_variables=(),
            search=lambda query: Request("/search", {"q": query, "format": "json"}),
            hits=lambda answer: _hits(answer["results"], "content", "publishedDate"),
            # It checks that JSON is switched on before it misses the query.
            probe=Request("/search", {"format": "json"}),
            probe_status=400,
        ),
        Service(
            "brave",
            "Brave Search",
            base_url="https://api.search.brave.com",
            key_variables=("BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY"),
            search=lambda query: Request(
                "/res/v1/web/search",
                {"q": query, "count": str(MOST_HITS), "text_decorations": "false"},
            ),
            hits=_brave_hits,
            # It checks the key before it misses the query, and bills only what succeeds.
            probe=Request("/res/v1/web/search"),
            probe_status=422,
            key_header=("X-Subscription-Token", "{}"),
        ),
        Service(
            "tavily",
            "Tavily",
            base_url="https://api.tavily.com",
            key_variables=("TAVILY_API_KEY",),
            search=lambda query: Request(
                "/search", body={"query": query, "max_results": MOST_HITS, "search_depth": "basic"}
            ),
            hits=lambda answer: _hits(answer["results"], "content", "published_date"),
            probe=Request("/usage"),
            probe_status=200,
        ),
    )
}
