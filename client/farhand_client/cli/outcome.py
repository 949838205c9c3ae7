"""How a headless run ended: the one place where that becomes an exit code and a JSON object."""

import json
import time

from farhand_client.cli.output import print_json
from farhand_client.tally import Tally

EXIT_CODES = {"done": 0, "error": 1, "incomplete": 2, "question": 4}
EXIT_CODES |= dict.fromkeys(["budget", "deadline", "turn-cap"], 3)


class Outcome:
    def __init__(self, program: str = "") -> None:
        self.program = program
        self._began = time.monotonic()
        self.stop = "error"
        self.error = ""
        self.answer = ""
        # Keys only: each file once, in the order of its first change.
        self.files: dict[str, None] = {}
        self.conversation = ""
        self.model = ""
        self.question = ""
        self.used = Tally()
        self.steps = 0
        # If what goes on without this client is no turn: what it is, and the command that shows it.
        self.goes_on: tuple[str, ...] = ()
        # Further fields of the object.
        self.more: dict[str, object] = {}

    def end(self, stop: str, error: str = "") -> "Outcome":
        self.stop, self.error = stop, error
        return self

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.stop]

    def print_json(self) -> None:
        typed = {"output": json.loads(self.answer or "null")} if self.program else {}
        print_json(
            {
                "ok": self.stop == "done",
                "stop": self.stop,
                "answer": self.answer,
                "error": self.error or None,
                "files": [*self.files],
                "conversation": self.conversation or None,
                "model": self.model or None,
                "spend_usd": self.used.spend_usd if self.used.calls else None,
                "tokens": {"in": self.used.tokens_in, "out": self.used.tokens_out},
                "seconds": round(time.monotonic() - self._began, 3),
                "steps": self.steps,
                "question": self.question or None,
            }
            | typed
            | self.more
        )
