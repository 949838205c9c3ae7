"""Questions from the carriers' loop, asked on the caller's thread, where Ctrl+C lands."""

import asyncio
import getpass
import queue
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from farhand_client.link.carrier import run
from farhand_client.plain import plain

T = TypeVar("T")


class Prompts:
    def __init__(self, *, allowed: bool) -> None:
        self.allowed = allowed
        self.asked = False
        self._questions: queue.SimpleQueue[tuple[str, bool, Future[str | None]] | None]
        self._questions = queue.SimpleQueue()

    def ask(self, question: str, *, echo: bool = False) -> str | None:
        """From any thread but the one in `during`. None where there is nobody to ask."""
        if not self.allowed:
            return None
        answer: Future[str | None] = Future()
        self._questions.put((question, echo, answer))
        return answer.result()

    def during(self, work: Coroutine[Any, Any, T]) -> T:
        """Run `work` on the carriers' loop, and put its questions to the terminal."""
        working = asyncio.run_coroutine_threadsafe(work, run(_this_loop()))
        working.add_done_callback(lambda _: self._questions.put(None))
        try:
            while asked := self._questions.get():
                question, echo, answer = asked
                self.asked = True
                try:
                    answer.set_result(_from_terminal(plain(question), echo))
                except BaseException:
                    self.allowed = False
                    answer.set_result(None)
                    raise
            return working.result()
        finally:
            self.allowed = False
            working.cancel()


async def _this_loop() -> asyncio.AbstractEventLoop:
    return asyncio.get_running_loop()


def _from_terminal(question: str, echo: bool) -> str:
    if not echo:
        return getpass.getpass(question)
    with open("/dev/tty", "w") as screen, open("/dev/tty") as keyboard:
        print(question, end="", file=screen, flush=True)
        return keyboard.readline().rstrip("\n")
