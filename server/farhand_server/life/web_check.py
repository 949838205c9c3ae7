"""What `doctor` says of searching the web and reading documents. It spends nothing."""

from farhand_proto.upkeep_pb2 import Finding
from farhand_server.errors import Invalid, Refusal
from farhand_server.providers.searches import Searches
from farhand_server.providers.variables import Variables
from farhand_server.tools import documents

_OFF = 'The web is not searched. "farhand connect" takes brave, tavily or searxng for that.'


async def findings(searches: Searches, variables: Variables) -> list[Finding]:
    text = "PDF, docx and xlsx files can be read."
    if not documents.is_installed():
        text = f"PDF, docx and xlsx files are not read. This adds them: {documents.INSTALL}"
    reading = Finding(area="documents", level=Finding.LEVEL_OK, text=text)
    return [await _search(searches, variables), reading]


async def _search(searches: Searches, variables: Variables) -> Finding:
    if not (searcher := searches.connected):
        return Finding(area="search", level=Finding.LEVEL_OK, text=_OFF)
    try:
        await searcher.check(variables)
    except Refusal as error:
        level = Finding.LEVEL_FAULT if isinstance(error, Invalid) else Finding.LEVEL_WARNING
        name = searcher.provider.name
        fix = f'Mend that, run "farhand connect {name}" again, or "farhand disconnect {name}".'
        return Finding(area="search", level=level, text=str(error), fix=fix)
    text = f"{searcher.service.title} answers at {searcher.provider.base_url}."
    return Finding(area="search", level=Finding.LEVEL_OK, text=text)
