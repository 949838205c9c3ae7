"""Help with the draft: an editor, a clearer rewrite, and what was written before."""

import asyncio
import os
import shlex
import tempfile
from functools import partial
from pathlib import Path

from farhand_client.errors import Failure
from farhand_client.link.api import Api
from farhand_client.plain import plain
from farhand_client.tui.actions.needs import opened
from farhand_client.tui.commands import as_message
from farhand_client.tui.lines import BLANK, prose
from farhand_client.tui.menu import Item, Page
from farhand_client.tui.parts import Parts
from farhand_client.words import ago, count
from farhand_proto.drafting_pb2 import ImproveReply, ImproveRequest
from farhand_proto.wire import as_text, new_id


def edit(parts: Parts, words: str) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"

    async def run() -> None:
        with tempfile.TemporaryDirectory(prefix="farhand-") as folder:
            path, before = Path(folder, "message.md"), as_text(parts.box.whole)
            path.write_text(before, encoding="utf-8")
            # The variable is a shell command, as it is for git. The trap leaves ctrl+c to it.
            command = f"trap : INT; {editor} {shlex.quote(str(path))}"
            if code := await (await asyncio.create_subprocess_shell(command)).wait():
                raise Failure(f'"{editor}" ended with exit code {code}, so the draft is as it was.')
            text = path.read_text(encoding="utf-8-sig", errors="replace").rstrip("\n")
        if text != before.rstrip("\n"):
            parts.box.replace(text)

    parts.screen.away(run, raw=False)


@opened
def improve(parts: Parts, words: str) -> None:
    box, row = parts.box, parts.view.shown.conversation
    box.give_back(words)
    if not (draft := box.text).strip():
        raise Failure("Write a draft first. Alt+i then previews a clearer one.")
    request = ImproveRequest(
        command_id=new_id(),
        text=as_text(draft),
        conversation=row.id,
        workspace=row.workspace,
        model=parts.start.terms.model,
    )

    def rpc(api: Api) -> ImproveReply:
        request.environment.CopyFrom(api.environment)
        return api.drafting.Improve(request)

    def take(rewrite: str) -> None:
        box.replace(rewrite)
        parts.suggestions.dismiss()
        parts.screen.hint = "Nothing was sent. Ctrl+_ or /drafts brings your own draft back."

    def page(reply: ImproveReply) -> Page:
        # The model saw the chips and not the pastes. No rewrite may lose one.
        lost = [chip[0] for chip in box.pastes.chips(draft) if chip[0] not in reply.text]
        rewrite = as_message("\n".join([plain(reply.text).strip(), *lost]))
        items = [
            Item("Take it", "into the box, unsent", partial(take, rewrite)),
            Item("Keep mine", "", lambda: None),
        ]
        body = [BLANK, *prose(rewrite, "", parts.screen.width - 2)]
        return Page("A clearer draft", items, body=body)

    parts.menu.fetch("Rewriting the draft…", partial(parts.connection.link.call, rpc), page)


def drafts(parts: Parts, words: str) -> None:
    items = [
        Item("".join(draft.pieces), ago(draft.time), partial(parts.drafts.bring_back, draft))
        for draft in parts.drafts.lost()
    ]
    if not items:
        raise Failure("No draft has been discarded.")
    parts.menu.show(Page("Discarded drafts", items, "enter puts it in the box"))


def search_history(parts: Parts, words: str) -> None:
    def recall(text: str) -> None:
        parts.box.replace(text)
        parts.suggestions.dismiss()

    def note(text: str) -> str:
        return count(text.count("\n") + 1, "line") if "\n" in text else ""

    newest_first = dict.fromkeys(parts.box.buffer.history.load_history_strings())
    items = [Item(text, note(text), partial(recall, text)) for text in newest_first]
    if not items:
        raise Failure("Nothing has been sent from this client yet.")
    parts.menu.show(Page("What you have sent", items, "enter puts it in the box"))
