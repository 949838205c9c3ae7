"""The manual covers the product, its links hold, and its search finds the right page."""

import re
from pathlib import Path
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farhand_client.cli import commands as command_line
from farhand_client.tui import commands as chat
from farhand_proto.manual.lookup import HITS, look_up, named
from farhand_proto.manual.pages import Page, folder, installed, passages, unwrapped
from farhand_proto.manual.search import Index
from farhand_server.settings.schema import fields
from farhand_server.tools.belt import LoadCapability
from farhand_server.tools.families import FAMILIES

PAGES = installed()
TEXT = dict(PAGES)


@pytest.fixture(scope="module")
def index():
    made = Index([section for page in PAGES for section in page.sections])
    yield made
    made.close()


def in_first_cells(page):
    """The names that begin the code in each row's first cell."""
    cells = re.findall(r"^\| (.*?) \|", TEXT[page], re.MULTILINE)
    return set(re.findall(r"`([/\w.-]+)[^`]*`", " ".join(cells)))


def test_every_command_slash_command_setting_and_tool_has_its_entry():
    headings = {section.heading for section in named(PAGES, "commands").sections}
    tools = [LoadCapability, *(tool for family in FAMILIES for tool in family.tools)]
    assert {f"farhand {name}" for name in command_line.COMMANDS} - headings == set()
    assert {f"/{command.name}" for command in chat.COMMANDS} - in_first_cells("chat") == set()
    assert {tool.name for tool in tools} - in_first_cells("tools") == set()
    assert set(fields()) == in_first_cells("settings")


def test_every_link_between_pages_resolves():
    anchors = {page.name: {section.anchor for section in page.sections} for page in PAGES}
    links = [
        (page.name, link)
        for page in PAGES
        for passage in passages(page.text)
        for link in re.findall(r"\]\((?!https?:)([^)]*)\)", re.sub(r"(?s)(`+).*?\1", "", passage))
    ]
    broken = []
    for page, link in links:
        file, _, anchor = unquote(link or "?").partition("#")
        path = folder() / (file or f"{page}.md")
        if not path.is_file() or (anchor and anchor not in anchors.get(path.stem, ())):
            broken.append((page, link))
    assert len(links) > 50 and broken == []


def test_plain_questions_find_their_page_in_the_first_three_hits(index):
    """The questions are model-labelled. If one fails, say the thing in plain words in its page."""
    lines = Path(__file__).with_name("questions.txt").read_text().splitlines()
    questions = [line.split(" | ") for line in lines if not line.startswith("#")]
    missed = {}
    for pages, question in questions:
        hits = index.search(question, HITS)
        if not {hit.page for hit in hits} & set(pages.split()):
            missed[question] = [hit.address for hit in hits]
    assert len(questions) >= 100 and HITS == 3 and missed == {}


def test_a_typo_is_forgiven_and_a_long_table_is_cut_to_its_matching_rows(index):
    assert index.search("SANDBOXX permisions", 1)[0].page == "permissions"
    [hit] = index.search("clipboard", 1)
    assert "`/copy" in hit.text and "`/quit`" not in hit.text and hit.address in hit.text
    assert "`/quit`" in named(PAGES, hit.address).markdown


@given(
    st.text() | st.sampled_from(['"', "a-b OR (", "NEAR(x*", "text:^", "\udcff\0", "x " * 10**5])
)
@settings(max_examples=50)
def test_no_question_is_taken_for_syntax(index, question):
    assert len(index.search(question, HITS)) <= HITS


def test_a_page_is_cut_at_its_headings_but_not_inside_code():
    text = "# T\n\nOne\nline.\n\n## `--at` & Co.\n\n```sh\n# no heading\n\nls\n```\n- a\n  b\n- c\n"
    page = Page("long-work", text + "## `--at` & Co.\nAgain")
    assert [each.anchor for each in page.sections] == ["", "--at--co", "--at--co-1"]
    assert unwrapped(text) == text.replace("One\n", "One ").replace("a\n  b", "a b")
    assert look_up([page], "Long Work").markdown == page.text
    assert look_up([page], "long-work.md#--at--co-1").sections == page.sections[2:]
