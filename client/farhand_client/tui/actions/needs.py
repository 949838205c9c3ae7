"""What an action may need of the conversation before it can run."""

import functools
from collections.abc import Callable

from farhand_client.errors import Failure
from farhand_client.tui.parts import Parts

Action = Callable[[Parts, str], None]


def opened(action: Action) -> Action:
    """For an action that may be typed ahead of the conversation's opening: it waits for that."""

    @functools.wraps(action)
    def run(parts: Parts, words: str) -> None:
        opening = parts.view.shown.opened
        if opening.done():
            action(parts, words)
        else:
            opening.add_done_callback(lambda _: parts.screen.post(lambda: run(parts, words)))

    return run


def begun(action: Action) -> Action:
    @functools.wraps(action)
    def run(parts: Parts, words: str) -> None:
        if not parts.view.shown.stored:
            raise Failure("This conversation has no messages yet.")
        action(parts, words)

    return opened(run)
