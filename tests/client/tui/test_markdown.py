import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farhand_client.tui.lines import width_of
from farhand_client.tui.markdown.inline import inline, parsed
from farhand_client.tui.markdown.stream import MarkdownStream


def lines(*pieces, width=40):
    stream, drawn = MarkdownStream(), []
    for piece in pieces:
        drawn += stream.feed(piece, width)
        stream.rest(width)
    return drawn + stream.rest(width)


def texts(drawn):
    return ["".join(text for _, text in line).rstrip() for line in drawn]


def style_of(words, drawn):
    return next(style for line in drawn for style, text in line if words in text)


SPANS = ["`a`", "`a_*b `", "**a**", "**a, b**", "a_b", "a", "é", "你", "1", *" .*`_\\[]!()"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(SPANS), max_size=8).map("".join))
def test_simple_markup_is_read_just_as_the_parser_reads_it(text):
    def cells(line):
        return [(style.split(), letter) for style, words in line for letter in words]

    assert cells(inline(text, "italic")) == cells(parsed(text, "italic"))


FRAGMENTS = [
    *("\n", "\n", "\n", "\n\n", "\r\n", " ", "  ", "    ", "\t", "word ", "你好", "é", "x" * 70),
    *("# ", "### ", "- ", "1. ", "> ", "---", "```", "```python\n", "~~~", '"""', "/*", "*/"),
    *("**", "*", "_", "`", "~~", "[a](http://b)", "![a](b)", "<b>", "&amp;", "&#10;", "\\", "|"),
    *("| a | b |\n|---|--:|\n", "| 1 | two words |\n", "| 1 | 2 |\n" * 31, "\x1b[2J", "\x1b"),
    *("a **long** paragraph " * 40, "好" * 700),
]
documents = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)


@settings(max_examples=150)
@given(documents, st.data(), st.sampled_from([12, 40, 80, 200]))
def test_any_pieces_give_the_same_lines_as_the_whole(document, data, width):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(document)), max_size=12)))
    pieces = [document[a:b] for a, b in itertools.pairwise([0, *cuts, len(document)])]
    assert lines(*pieces, width=width) == lines(document, width=width)


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*FRAGMENTS, "§", "§"]), max_size=25).map("".join))
def test_no_text_is_lost(document):
    named_a_language = any(
        "§" in line and ("```" in line or "~~~" in line) for line in document.split("\n")
    )
    if not named_a_language and "\x1b" not in document:
        assert "".join(texts(lines(document))).count("§") >= document.count("§")


def test_blocks_are_laid_out():
    document = (
        "## Plan\n\n\n1. First **do** this, which takes more than a row\n   - then `that`\n"
        "2. Run:\n   ```sh\n   make\n   ```\n\n> quoted\n\n"
        "| Name | Size |\n|---|--:|\n| a | 1 |\n| long one | 200 |\nend"
    )
    assert texts(lines(document)) == [
        "Plan",
        "",
        "1. First do this, which takes more than",
        "   a row",
        "   • then that",
        "2. Run:",
        "     make",
        "",
        "│ quoted",
        "",
        "Name       Size",
        "────────   ────",
        "a             1",
        "long one    200",
        "end",
    ]


def test_a_link_shows_where_it_leads_and_html_stays_text():
    drawn = lines("[docs](http://x.test) <b>hi</b> <http://y.test>", width=80)
    assert texts(drawn) == ["docs (http://x.test) <b>hi</b> http://y.test"]


@pytest.mark.parametrize(
    ("language", "code", "style"),
    [
        ("python", 'x = """\nreturn inside\n\nstill inside\n"""\nreturn', "ansigreen"),
        ("js", "/* a\nreturn inside\n\nstill inside\n*/\nreturn", "dim"),
    ],
)
def test_highlighting_knows_of_strings_and_comments_that_span_lines(language, code, style):
    drawn = lines(f"```{language}\n{code}\n```")
    assert style_of("return inside", drawn) == style_of("still inside", drawn) == style
    assert style_of("return", drawn[-1:]) == "ansimagenta"


def test_a_table_too_wide_for_the_screen_becomes_records():
    row = "|" + "|".join(f"value-number-{n}" for n in range(6)) + "|\n"
    drawn = lines("|a|b|c|d|e|f|\n" + "|-" * 6 + "|\n" + row)
    assert texts(drawn)[:2] == ["a : value-number-0", "b : value-number-1"]


def test_a_long_paragraph_wraps_as_if_it_came_whole():
    drawn = lines("some **bold words** here " * 400)
    assert " ".join(texts(drawn)) == ("some bold words here " * 400).strip()
    assert all(30 < width_of(line) <= 40 for line in drawn[:-1])


@pytest.mark.parametrize(
    ("opening", "piece"),
    [("", "word "), ("", "好"), ("", "- item\n"), ("```py\n", "x = 1\n"), ("a|b\n-|-\n", "1|2\n")],
)
def test_the_live_tail_stays_short_within_one_long_block(opening, piece):
    stream = MarkdownStream()
    finished = list(stream.feed(opening + piece * 3000, 80))
    assert len(finished) > 50
    assert len(stream.rest(80)) <= 16
