"""Makes the README's picture: the real chat through a relay, with a scripted model, as an SVG."""

import itertools
import os
import re
import sys
import tempfile
from html import escape
from pathlib import Path

os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"

from harness.model import ScriptedModel, Tokens, call
from harness.roads import open_road
from harness.terminal import ENTER, Terminal

COLUMNS, ROWS = 96, 40
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 19, 18
BACKGROUND = "#16181d"
COLOURS = {
    "default": "#d8dee9",
    "red": "#f07178",
    "green": "#98c379",
    "magenta": "#c792ea",
    "cyan": "#56c7d6",
}
EXPLANATION = """\
`add` subtracts where it should add:

```python
def add(a, b):
    return a - b  # check.py expects add(2, 3) == 5
```
"""


def play(folder):
    """The cells of the screen, once the agent has made its edit and asks to run the check."""
    with ScriptedModel() as model:
        model.offer(window=200_000, price=(3, 15))
        model.script(
            [call("read", path="check.py"), call("read", path="calc.py"), Tokens(2100, 60)],
            [EXPLANATION, Tokens(2300, 70, 2100)],
            [
                call("edit", path="calc.py", old_string="a - b", new_string="a + b"),
                Tokens(2400, 50, 2300),
            ],
            [call("bash", command="python check.py"), Tokens(2500, 30, 2400)],
        )
        with (
            open_road("relay", folder, model) as road,
            Terminal.chat(road.laptop, *road.words, columns=COLUMNS, rows=ROWS) as chat,
        ):
            chat.type(f"Why does check.py fail?{ENTER}")
            chat.wait_for("─ done")
            chat.type(f"Fix it, and run the check{ENTER}")
            chat.wait_for(re.compile(r"▸ allow once.*\d+ ms", re.DOTALL))
            return chat.cells


def svg(rows):
    width, height = COLUMNS * CELL_WIDTH + 2 * MARGIN, len(rows) * CELL_HEIGHT + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
        'font-family="ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14">',
        f'<rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>',
    ]
    for y, row in enumerate(rows):
        for style, run in itertools.groupby(enumerate(row), lambda cell: cell[1]._replace(data="")):
            parts += draw(style, [(x, cell.data) for x, cell in run], MARGIN + y * CELL_HEIGHT)
    return "\n".join([*parts, "</svg>\n"])


def draw(style, cells, top):
    """Each character is placed on its own cell, so that no font can shift a column."""
    colour = COLOURS[style.fg]
    placed = [(f"{MARGIN + x * CELL_WIDTH:.1f}", character) for x, character in cells]
    if style.reverse:
        size = f'width="{len(cells) * CELL_WIDTH:.1f}" height="{CELL_HEIGHT}"'
        yield f'<rect x="{placed[0][0]}" y="{top}" {size} fill="{colour}"/>'
        colour = BACKGROUND
    if placed := [(x, character) for x, character in placed if character != " "]:
        places, characters = zip(*placed, strict=True)
        looks = ' font-weight="bold"' * style.bold + ' opacity=".6"' * style.blink
        text = escape("".join(characters))
        yield f'<text x="{" ".join(places)}" y="{top + 14}" fill="{colour}"{looks}>{text}</text>'


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        Path(sys.argv[1]).write_text(svg(play(Path(scratch))))
