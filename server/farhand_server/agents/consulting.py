"""Puts the manual's sections beside a question that was asked with /manual."""

import re

from farhand_server.agents.prompt import prompt
from farhand_server.tools.manual import consult

_TYPED = re.compile(r"/manual\s+(\S.*)", re.DOTALL | re.IGNORECASE)


async def with_manual(text: str) -> str:
    """What the model is sent for such a message, else ""."""
    if not (typed := _TYPED.fullmatch(text)):
        return ""
    return prompt("manual", question=typed[1], sections=(await consult(typed[1])).text)
