"""Carrying files and text between this machine and the conversation."""

import os
from functools import partial
from pathlib import Path

from farhand_client.errors import Failure
from farhand_client.plain import plain
from farhand_client.tui.actions.needs import begun
from farhand_client.tui.entries import size
from farhand_client.tui.menu import Item, Page
from farhand_client.tui.parts import Parts
from farhand_client.tui.paths import split_paths, unquoted
from farhand_client.words import count

# tmux takes a sequence of up to 1 MiB, and base 64 adds a third.
_LONGEST_COPY = 750_000


def attach(parts: Parts, words: str) -> None:
    parts.files.attach(split_paths(words))


def get(parts: Parts, words: str) -> None:
    parts.files.get(unquoted(words))


def attached(parts: Parts, words: str) -> None:
    files = parts.files
    if not files.chosen:
        raise Failure("Nothing is attached to the next message. /attach PATH adds a file.")
    items = [Item(str(f.path), size(f.size), partial(files.remove, f)) for f in files.chosen]
    items = [item._replace(keys={"c-x": item.choose}) for item in items]
    parts.menu.show(Page("These go with the next message", items, "enter removes one"))


def copy(parts: Parts, words: str) -> None:
    reply = plain(parts.view.shown.transcript.last_reply).strip("\n")
    if words.lower() not in ("", "code"):
        raise Failure("Write it as: /copy, or /copy code")
    if not reply:
        raise Failure("There is no reply to copy yet.")
    if not words:
        _to_clipboard(parts, reply)
        return
    from markdown_it import MarkdownIt

    blocks = [token for token in MarkdownIt().parse(reply) if token.type in ("fence", "code_block")]
    items = [
        Item(block.content, block.info, partial(_to_clipboard, parts, block.content.rstrip("\n")))
        for block in blocks
    ]
    if not items:
        raise Failure("The last reply has no code block.")
    if len(items) == 1:
        items[0].choose()
    else:
        parts.menu.show(Page("Copy which block?", items))


def _to_clipboard(parts: Parts, text: str) -> None:
    if len(text.encode()) > _LONGEST_COPY:
        raise Failure(
            f"A terminal takes {_LONGEST_COPY // 1000} kB for its clipboard, and that is more. "
            "/export saves it."
        )
    parts.screen.terminal.copy(text)
    lines = count(text.count("\n") + 1, "line")
    parts.screen.say(f"Sent {lines} to the clipboard, which the terminal must allow.")


@begun
def export(parts: Parts, words: str) -> None:
    from farhand_client.export import export, format_for
    from farhand_client.link.transfers import claim

    row, screen = parts.view.shown.conversation, parts.screen
    wanted = Path(os.path.abspath(os.path.expanduser(unquoted(words.replace("\0", "")))))
    if wanted.is_dir():
        wanted /= f"farhand-{row.id.replace('/', '')}.md"

    def save() -> None:
        text = export(parts.connection.link, row, format_for(wanted.name))
        try:
            saved = claim(wanted)
            saved.write_text(text, encoding="utf-8")
        except OSError as error:
            raise Failure(f"Cannot write {wanted}: {error.strerror}.") from None
        screen.post(lambda: screen.say(f"Saved {saved}"))

    screen.spawn(save)
