"""The tool that reads Farhand's own manual."""

import asyncio

from pydantic import Field

from farhand_proto.manual.lookup import look_up
from farhand_proto.manual.pages import installed
from farhand_server.tools.tool import Context, HarmlessTool, Result

# A model reads more, and faster, than a person.
_HITS = 5


class ReadManual(HarmlessTool):
    """Read Farhand's manual, for any question on Farhand itself. Give a question, or a page's name.
    With neither, it lists the pages."""

    name = "manual"
    read_only = True

    query: str = Field("", max_length=2000)

    @property
    def subject(self) -> str:
        return self.query

    async def _perform(self, context: Context) -> Result:
        return await consult(self.query)


async def consult(words: str) -> Result:
    return await asyncio.to_thread(_consult, words)


def _consult(words: str) -> Result:
    pages = installed()
    if found := look_up(pages, words, _HITS):
        names = dict.fromkeys(section.page for section in found.sections)
        return Result(found.markdown, summary=", ".join(names))
    listed = "\n".join(f"- {page.name}: {page.title}" for page in pages)
    if words.strip():
        return Result(f"Nothing matches that. The pages are:\n{listed}", summary="no match")
    return Result(f"The pages are:\n{listed}", summary="the pages")
