"""Draws a whole Markdown document, such as a page of the manual."""

import os
import sys

from prompt_toolkit import print_formatted_text
from prompt_toolkit.formatted_text import FormattedText
from prompt_toolkit.output import ColorDepth, create_output

from farhand_client.plain import literal
from farhand_client.tui.lines import Line
from farhand_client.tui.markdown.stream import MarkdownStream
from farhand_proto.manual.pages import unwrapped


def document(markdown: str, width: int) -> list[Line]:
    stream = MarkdownStream()
    return [*stream.feed(unwrapped(markdown), width), *stream.rest(width)]


def print_document(markdown: str, width: int) -> None:
    """To a terminal, where there is no chat."""
    lines = document(markdown, width)
    spans = [(style, literal(text)) for line in lines for style, text in (*line, ("", "\n"))]
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        print("".join(text for _, text in spans), end="")
        return
    output, depth = create_output(sys.stdout), ColorDepth.DEPTH_4_BIT
    print_formatted_text(FormattedText(spans), end="", output=output, color_depth=depth)
