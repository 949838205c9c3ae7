"""How a headless run ended: the one place where that becomes an exit code and a JSON object."""

import time

from farhand_client.cli.output import print_json

_EXIT_CODES = {"done": 0, "error": 1, "incomplete": 2, "deadline": 3, "turn-cap": 3, "question": 4}


class Outcome:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self.stop = "error"
        self.error = ""
        self.answer = ""
        self.files: list[str] = []
        self.conversation = ""
        self.model = ""
        self.question = ""
        self.spend_usd: float | None = None
        self.tokens_in = self.tokens_out = self.steps = 0

    def end(self, stop: str, error: str = "") -> "Outcome":
        self.stop, self.error = stop, error
        return self

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.stop]

    def print_json(self) -> None:
        print_json(
            {
                "ok": self.stop == "done",
                "stop": self.stop,
                "answer": self.answer,
                "error": self.error or None,
                "files": self.files,
                "conversation": self.conversation or None,
                "model": self.model or None,
                "spend_usd": self.spend_usd,
                "tokens": {"in": self.tokens_in, "out": self.tokens_out},
                "seconds": round(time.monotonic() - self._began, 3),
                "steps": self.steps,
                "question": self.question or None,
            }
        )
