"""HTML as Markdown: the page's main part, with its code, tables and links."""

import contextlib
import gc
import re
import sys
import textwrap
from itertools import islice
from typing import Any
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from farhand_server.tools.readers.charsets import decoded

_UNSEEN = {"script", "style", "template", "svg", "canvas", "iframe", "select", "input", "dialog"}
_AROUND = {"nav", "navigation", "banner", "contentinfo", "search"}
_DECORATION = {"headerlink", "linenos", "lineno", "linenodiv", "line-numbers-rows", "rouge-gutter"}
# A formula as it is drawn, beside its MathML.
_DECORATION |= {"katex-html", "mwe-math-fallback-image-inline", "mwe-math-fallback-image-display"}
_LANGUAGE = re.compile(r"(?:language|lang|highlight(?:-source)?)-([\w+#]+)")
_BLOCKS = ["pre", "table", "h1", "h2", "h3", "h4"]
# A character for private use, which stands where the URL's fragment points.
_HERE = "\U0010fffd"
# A page of nothing but tags would run out of time, and give nothing.
MOST_TAGS = 150_000
_NO_TEXT = "[The page has no text. It may be drawn by JavaScript, which is not run here.]"


def read(data: bytes, url: str, charset: str, fragment: str) -> dict[str, Any]:
    sys.setrecursionlimit(20_000)  # Tags that are never closed nest deeply.
    gc.disable()  # The tree lives as long as this process, and is slow to scan.
    # A browser shows what follows these tags, and lxml drops it.
    markup = re.sub(r"(?i)</(?:body|html)\s*>", "", decoded(data, charset, is_markup=True))
    excess = next(islice(re.finditer("<[a-zA-Z]", markup), MOST_TAGS, None), None)
    markup = markup[: excess.start()] if excess else markup
    soup = BeautifulSoup(markup.encode(), "lxml", from_encoding="utf-8", huge_tree=True)
    title = " ".join(soup.title.get_text().split()) if soup.title else ""
    if base := soup.find("base", href=True):
        url = _absolute(url, str(base["href"]))
    # Code and headings may be marked up inside, so the mark goes before the whole block.
    if fragment and (at := soup.find(id=fragment) or soup.find("a", attrs={"name": fragment})):
        (at.find_parent(["pre", "tr", "dt", "h1", "h2", "h3", "h4"]) or at).insert_before(_HERE)
    main = _main_part(soup)
    _tidy(main, url)
    converter = _Converter(
        heading_style="ATX",
        escape_underscores=False,
        escape_asterisks=False,
        table_infer_header=True,
        sup_symbol="<sup>",
    )
    text = converter.convert_soup(main).strip() or _leads_on(soup, url) or _NO_TEXT
    if title and not main.find("h1"):
        text = f"# {title}\n\n{text}"
    if excess:
        text += f"\n\n[Only the page's first {MOST_TAGS:,} tags were read.]"
    start = text.rfind("\n", 0, max(text.find(_HERE), 0)) + 1
    return {"text": re.sub(f"(?m)^{_HERE}\\s*|{_HERE}", "", text), "start": start}


def _leads_on(soup: BeautifulSoup, url: str) -> str:
    """Where a page that only redirects, or only holds frames, has its text."""
    links = [str(frame["src"]) for frame in soup.find_all("frame", src=True)]
    for meta in soup.find_all("meta", attrs={"http-equiv": re.compile("(?i)refresh")}):
        links += re.findall(r"""(?i)url\s*=[\s'"]*([^'"]+)""", str(meta.get("content")))
    return "\n".join(f"[The page leads on to {_absolute(url, link)}]" for link in links)


def _main_part(soup: BeautifulSoup) -> Tag:
    body = soup.body or soup.new_tag("body")
    # React sends the slow parts of a page last, hidden, for a script to put in their places.
    late = body.find_all(id=re.compile(r"\AS:[0-9a-f]+\Z"), hidden=True)
    for part in late:
        del part["hidden"]
    _remove([tag for tag in body.find_all() if _is_unseen(tag)])
    marked = body.find_all(lambda tag: tag.name == "main" or tag.get("role") == "main")
    main = max(marked, key=_size, default=body)
    main = main if _size(main) and not late else body
    around = [tag for tag in main.find_all() if _is_around(tag, in_main=main is not body)]
    # An index may be nothing but navigation.
    if sum(map(_size, around)) < _size(main):
        _remove(around)
    return main


def _is_unseen(tag: Tag) -> bool:
    if tag.name in _UNSEEN or _DECORATION.intersection(tag.get_attribute_list("class")):
        return True
    # A tab that is not open still holds what the page has to say.
    is_hidden = tag.get("hidden") not in (None, "until-found")
    if is_hidden and tag.get("role") != "tabpanel" and not tag.find("pre"):
        return True
    if tag.name == "button":
        return tag.get("role") != "tab" and not tag.find_parent(["h2", "h3", "h4"])
    if tag.name == "a" and str(tag.get("href")).startswith("#"):
        return tag.get_text().strip() in ("#", "¶", "§", "🔗", "\u200b")
    return False


def _is_around(tag: Tag, *, in_main: bool) -> bool:
    if tag.name in _AROUND or tag.get("role") in _AROUND:
        return not tag.find("h1")
    if in_main or tag.name not in ("header", "footer", "aside"):
        return False
    return not (tag.find_parent(["article", "section"]) or tag.find(["h1", "pre"]))


def _tidy(main: Tag, url: str) -> None:
    for link in main.find_all("a"):
        href = str(link.get("href", "")).strip()
        # A link within the page costs many tokens, and leads nowhere new.
        wanted = href and not href.lower().startswith(("#", "javascript:", "data:"))
        link.attrs = {"href": _absolute(url, href)} if wanted else {}
    for image in main.find_all("img"):
        source, alt = str(image.get("src", "")), " ".join(str(image.get("alt", "")).split())
        if alt and source and not source.startswith("data:"):
            image.attrs = {"src": _absolute(url, source), "alt": alt}
        else:
            image.name, image.string = "span", alt
    for formula in main.find_all("math"):
        if tex := formula.find("annotation", encoding="application/x-tex"):
            formula.string = f"${tex.get_text().strip()}$"
    for listing in main.find_all("ol"):
        start = str(listing.get("start"))
        first = int(start) if re.fullmatch("[0-9]{1,9}", start) else 1
        for number, item in enumerate(listing.find_all("li", recursive=False), first):
            item["data-number"] = f"{number}."
    # A cell of Markdown is one line, so a table that lays out blocks is taken apart.
    for table in [table for table in main.find_all("table") if table.find(_BLOCKS)]:
        for part in table.find_all(["thead", "tbody", "tfoot", "tr", "td", "th"]):
            if part.find_parent("table") is table:
                part.name = "div"
        table.name = "div"


class _Converter(MarkdownConverter):
    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        for line_break in el.find_all("br"):
            line_break.string = "\n"
        # Some highlighters make each line a block, and some pages put two variants side by side.
        for block in [*el.find_all("div"), *el.find_all("code", recursive=False)]:
            following = block.next_sibling
            if isinstance(following, Tag) and not block.get_text().endswith("\n"):
                block.append("\n")
        if not (code := el.get_text().strip("\r\n").rstrip()):
            return ""
        holders = (el.code, el, *islice(el.parents, 6))  # Far out, where lines are numbered.
        classes = " ".join(
            name for tag in holders if tag for name in tag.get_attribute_list("class")
        )
        language = found[1] if (found := _LANGUAGE.search(classes)) else el.get("data-language", "")
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
        return f"\n\n{fence}{'' if language == 'default' else language}\n{code}\n{fence}\n\n"

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """markdownify's own counts the earlier items again for each one."""
        bullet = f"{el.get('data-number', '-')} "
        lines = textwrap.indent(text.strip(), " " * len(bullet))
        return f"{bullet}{lines[len(bullet) :]}\n" if lines else "\n"

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        span = str(el.get("colspan", ""))
        columns = int(span) if re.fullmatch("[1-9][0-9]?", span) else 1
        return " " + " ".join(text.split()).replace("|", "\\|") + " |" * columns

    convert_th = convert_td


def _absolute(base: str, link: str) -> str:
    with contextlib.suppress(ValueError):
        link = urljoin(base, link)
    return link.replace(" ", "%20")


def _size(tag: Tag) -> int:
    return len(tag.get_text(strip=True))


def _remove(tags: list[Tag]) -> None:
    """Each is only emptied: to take it out means a search among its siblings."""
    for tag in tags:
        tag.clear()
        tag.name, tag.attrs = "span", {}
