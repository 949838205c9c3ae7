"""Puts a run's tables into the docs, each between the two marks with its name."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"


def write(name, title, text):
    """A name that no page has yet gets a section at the end of performance.md."""
    marked = re.compile(f"<!-- bench {name} -->.*?<!-- end -->", re.DOTALL)
    block = f"<!-- bench {name} -->\n\n{text}\n\n<!-- end -->"
    for page in DOCS.glob("*.md"):
        if marked.search(old := page.read_text()):
            page.write_text(marked.sub(lambda _: block, old))
            return
    with (DOCS / "performance.md").open("a") as page:
        page.write(f"\n### {title}\n\n{block}\n")
