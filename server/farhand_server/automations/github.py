"""The backlogs that GitHub keeps: what `gh api` is asked, and the items in its answer."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlencode

from farhand_server.automations.quoting import Item
from farhand_server.errors import Refusal
from farhand_server.outside import value_at

Json = dict[str, Any]

_BOTS = ("dependabot[bot]", "renovate[bot]")
# Pages come as one array or as an array each, by the version of gh.
_BETWEEN = re.compile(r"[\s,\[\]]*")


class _Source(NamedTuple):
    path: str
    noun: str
    # The dotted paths of what a run is told. The first is its title.
    fields: str
    wanted: Callable[[Json], bool] = lambda _: True


SOURCES = {
    # To this API, a pull request is an issue too.
    "issues": _Source(
        "issues",
        "issue",
        "title user.login author_association body",
        lambda item: "pull_request" not in item,
    ),
    "dependencies": _Source(
        "pulls",
        "update",
        "title user.login head.ref body",
        lambda item: value_at(item, "user.login") in _BOTS,
    ),
    "alerts": _Source(
        "dependabot/alerts",
        "alert",
        "security_advisory.summary security_advisory.ghsa_id dependency security_vulnerability "
        "security_advisory.description",
    ),
    "code-scanning": _Source(
        "code-scanning/alerts",
        "finding",
        "rule.description rule.id rule.severity tool.name most_recent_instance.location "
        "most_recent_instance.message.text",
    ),
}


def arguments(source: str, labels: Sequence[str]) -> list[str]:
    """The open ones, oldest first. gh fills in the repository, and follows the Link headers."""
    query = {"state": "open", "sort": "created", "direction": "asc", "per_page": "100"}
    query |= {"labels": ",".join(labels)} if labels else {}
    path = f"repos/{{owner}}/{{repo}}/{SOURCES[source].path}?{urlencode(query)}"
    return ["gh", "api", "--paginate", path]


def items(source: str, printed: str) -> Iterator[Item]:
    kind = SOURCES[source]
    paths = kind.fields.split()
    for item in filter(kind.wanted, _objects(printed)):
        told = {path: value_at(item, path) for path in ("number", "html_url", *paths)}
        name = f"{kind.noun} {item['number']}"
        yield Item(name, f"{name}: {told[paths[0]]}", told)


def _objects(printed: str) -> Iterator[Json]:
    decoder, at = json.JSONDecoder(), 0
    while (gap := _BETWEEN.match(printed, at)) and gap.end() < len(printed):
        try:
            item, at = decoder.raw_decode(printed, gap.end())
        except ValueError:
            item = None
        if not (isinstance(item, dict) and isinstance(item.get("number"), int)):
            beginning = " ".join(printed[gap.end() :][:100].split())
            raise Refusal(f"gh printed something other than GitHub's list: {beginning}")
        yield item
