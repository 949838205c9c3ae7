"""The parts of the board and a task's page that need no engine."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farhand_client.errors import Failure
from farhand_client.tui.lines import width_of
from farhand_client.tui.places.scrolling import Blocks
from farhand_client.tui.places.tasks import lanes, patch
from farhand_client.tui.places.tasks.acts import effort_of
from farhand_proto.tasks_pb2 import FilePatch
from farhand_proto.work_pb2 import Effort, Task

PRESSES = st.sampled_from(["up", "down", "pageup", "pagedown", "home", "end"])
HEIGHTS = st.lists(st.integers(1, 25), min_size=1, max_size=8)


def text_of(rows):
    return ["".join(text for _, text in row).rstrip() for row in rows]


def blocks_of(heights):
    return [(at, [(("", f"{at}.{n}"),) for n in range(tall)]) for at, tall in enumerate(heights)]


def press(blocks, name):
    next(key for key in blocks.keys() if name in key.presses).run()  # noqa: SIM118


@settings(max_examples=60)
@given(HEIGHTS, st.lists(PRESSES, max_size=10), st.integers(2, 14), st.booleans())
def test_the_cursor_is_in_view_and_down_reads_every_row(heights, presses, height, from_end):
    scroll, blocks = Blocks(from_end=from_end), blocks_of(heights)
    for name in [*presses, "home"]:
        rows = text_of(scroll.rows(height, blocks))
        assert len(rows) <= height
        assert sum(row.startswith(f"▸ {scroll.chosen}.") for row in rows) == 1
        press(scroll, name)
    seen = set()
    for _ in range(sum(heights) + 1):
        seen |= {row[2:] for row in text_of(scroll.rows(height, blocks))}
        press(scroll, "down")
    assert seen >= {row for _, rows in blocks for row in text_of(rows)}


def test_a_feed_follows_its_end_only_while_the_reader_is_there():
    scroll = Blocks(from_end=True)
    assert text_of(scroll.rows(5, blocks_of([4, 4])))[-1] == "  1.3"
    assert text_of(scroll.rows(5, blocks_of([4, 4, 2])))[-1] == "  2.1"
    press(scroll, "up")
    read = text_of(scroll.rows(5, blocks_of([4, 4, 2])))[:-1]
    assert text_of(scroll.rows(5, blocks_of([9, 4, 2, 3])))[:-1] == read


@settings(max_examples=40)
@given(
    st.lists(st.integers(0, 12), min_size=5, max_size=5),
    st.integers(0, 4),
    st.text("a 你\x1b\n", max_size=70),
    st.integers(30, 140),
    st.integers(6, 30),
)
def test_the_columns_fit_and_show_the_cursor(sizes, lit, title, width, height):
    made = [lanes.Lane(state) for state in range(1, 6)]
    for lane, size in zip(made, sizes, strict=True):
        tasks = [Task(key=f"A-{n}", title=title, state=lane.state) for n in range(size)]
        lane.show(tasks, size)
        lane.choices.move(size)
    draw = lanes.side_by_side if width >= lanes.WIDE else lanes.stacked
    rows = draw(made, made[lit], False, width, height)
    assert len(rows) <= height and max(map(width_of, rows)) <= width
    assert "".join(text_of(rows)).count(f"▸ ○ A-{sizes[lit] - 1}") == (sizes[lit] > 0 and lit < 4)


def test_each_line_of_a_patch_has_the_number_that_it_has_in_its_file(tmp_path):
    old = [f"line {n}" for n in range(1, 40)]
    old[20:22] = ["-- a/comment", "@@ -1 +1 @@"]
    new = ["++ b/first", *old[:5], "", "form\x0cfeed\r", *old[7:20], *old[22:], "last"]
    for name, lines in (("old", old), ("new", new)):
        (tmp_path / name).write_bytes("\n".join(lines).encode())
    command = ["git", "diff", "--no-index", "--no-color", "old", "new"]
    text = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).stdout.decode()
    lines = [line for line in patch.lines_of(FilePatch(patch=text)) if line.number]
    assert {"-- a/comment", "++ b/first", "@@ -1 +1 @@", "last"} <= {line.text for line in lines}
    for line in lines:
        assert (old if line.sign == "-" else new)[line.number - 1] == line.text
    drawn = patch.draw(next(line for line in lines if "feed" in line.text), 2, 15)
    assert text_of(drawn) == [" 8 + form\\x0cfe", "   ↪ ed\\r"]


def test_more_allowance_is_read_as_people_type_it():
    typed = {
        "15m $2 3 assignments": Effort(minutes=15, usd=2, assignments=3),
        "1h, 30 Minutes and 2,50 USD": Effort(minutes=90, usd=2.5),
        "+5 min 1$": Effort(minutes=5, usd=1),
        "$1 $.5": Effort(usd=1.5),
    }
    assert {text: effort_of(text) for text in typed} == typed
    for text in ("", "15", "-5m", "1.5 assignments", "5 months", "$2m", "0m", "5m soon", "$1,000"):
        with pytest.raises(Failure, match="such as"):
            effort_of(text)
