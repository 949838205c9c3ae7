"""The tool that puts a question to the user."""

from typing import Annotated

from pydantic import Field

from farhand_proto.events_pb2 import Question
from farhand_server.tools.tool import Context, HarmlessTool, Result


class AskUser(HarmlessTool):
    """Ask the user what only they can decide, and wait. They pick a choice or write their own."""

    name = "ask"
    # It waits, so it runs beside no other call.
    read_only = False

    question: str = Field(min_length=1, max_length=4000)
    choices: list[Annotated[str, Field(max_length=200)]] = Field([], max_length=9)

    @property
    def subject(self) -> str:
        return self.question

    def as_question(self) -> Question:
        choices = dict.fromkeys(" ".join(choice.split()) for choice in self.choices)
        return Question(kind="ask", text=self.question, choices=filter(None, choices))

    def answered(self, words: str) -> Result:
        return Result(f"The user answers: {words}", summary="answered")

    async def _perform(self, context: Context) -> Result:
        """Reached only in a turn that asks no questions."""
        text = "The user takes no questions in this turn. Decide yourself, and say what you chose."
        return Result(text, summary="not asked")
