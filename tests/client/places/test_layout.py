"""The parts of places that need no engine: lists, rows, the chart, and typed amounts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farhand_client.amounts import usd
from farhand_client.errors import Failure
from farhand_client.tui.first_run.connecting import name_for
from farhand_client.tui.lines import width_of
from farhand_client.tui.places.chart import apportion, report_rows
from farhand_client.tui.places.rows import Cell, columns
from farhand_client.tui.places.scrolling import Choices
from farhand_proto.settings_pb2 import SpendReply

ITEMS = st.lists(st.integers(0, 30) | st.sampled_from(["", "Heading"]), unique=True)


def text_of(rows):
    return ["".join(text for _, text in row).rstrip() for row in rows]


@given(st.lists(ITEMS | st.integers(-40, 40), max_size=12), st.integers(2, 12))
def test_the_cursor_keeps_its_item_and_is_always_in_view(steps, height):
    choices = Choices(lambda number: number)
    for step in steps:
        before = choices.chosen
        if isinstance(step, list):
            choices.set(step)
            assert choices.chosen == before or before not in step
        else:
            choices.move(step)
        rows = text_of(choices.rows(height, lambda number: [(("", str(number)),)]))
        assert len(rows) <= height
        if any(isinstance(item, int) for item in choices.items):
            assert f"▸ {choices.chosen}" in rows


@given(st.text("a 你\u0301\n\x1b\t", max_size=90), st.integers(12, 140))
def test_columns_fill_their_row_exactly(text, width):
    row = columns(width, Cell(text), Cell(text, 14), Cell(text, -4))
    assert width_of(row) == width
    assert text_of([row])[0].isprintable()


@given(st.lists(st.floats(0, 1000), min_size=1, max_size=5), st.floats(1, 50), st.integers(4, 120))
def test_a_bar_is_in_proportion_and_never_vanishes(sizes, times, room):
    peak = sum(sizes) * times
    lengths = apportion(sizes, peak, room)
    assert (0 < sum(lengths) <= room) if peak else not any(lengths)
    for size, length in zip(sizes, lengths, strict=True):
        assert abs(length - size / peak * room) <= 1.01 if size else length == 0


def test_the_chart_splits_days_by_model_and_never_counts_unknown_as_nothing():
    rows = [
        {"day": "2027-03-01", "model": "a/big", "calls": 1, "cost_usd": 3},
        {"day": "2027-03-01", "model": "a/small", "calls": 1, "cost_usd": 1},
        {"day": "2027-03-01", "model": "own/x", "calls": 1, "unpriced_calls": 1},
        {"day": "2027-02-27", "model": "own/x", "calls": 1, "unpriced_calls": 1, "tokens_in": 900},
        {"day": "2027-02-23", "model": "a/big", "calls": 1, "cost_usd": 0.01},
    ]
    reply = SpendReply(today="2027-03-01", rows=rows)
    shown = text_of(report_rows(reply, 7, 74, by_tokens=False))
    assert shown[4:9] == [
        f"  today       {'█' * 30}{'▓' * 10} $4.00 + unknown",
        "  Sun 28 Feb",
        "  Sat 27 Feb  unknown",
        "  ⋮           3 days without a call",
        "  Tue 23 Feb  █ $0.0100",
    ]
    assert f"  Sat 27 Feb  {'█' * 40} 900" in text_of(report_rows(reply, 7, 74, by_tokens=True))


def test_a_limit_is_read_as_people_type_it():
    typed = {"20": 20, " $7.50": 7.5, "7,5": 7.5, "1,000": 1000, "20 USD": 20, ".5": 0.5, "0": 0}
    typed |= {"1e-05": 0.00001, "0.00025": 0.00025, "5.": 5, "US$ 3": 3}
    assert {text: usd(text, zero=True) for text in typed} == typed
    for text in ("-5", "nan", "1e9", "ten", "$", "1,0000", "0,001", "5 euros"):
        with pytest.raises(Failure, match="such as 20"):
            usd(text, zero=True)


def test_a_server_is_named_after_its_address():
    assert name_for("http://localhost:1234/v1") == "local-1234"
    assert name_for("HTTPS://api.Example.com/v1") == "example.com"
    for url in ("localhost:1234", "http://[", "http://x:port", "ftp://x", ""):
        with pytest.raises(Failure, match="Give a URL"):
            name_for(url)
