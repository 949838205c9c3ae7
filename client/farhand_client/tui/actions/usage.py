"""The usage windows of claude and codex."""

from farhand_client import usage
from farhand_client.tui import entries
from farhand_client.tui.parts import Parts


def show(parts: Parts, words: str) -> None:
    screen = parts.screen

    def run() -> None:
        facts = usage.rows(usage.states(parts.connection.link))
        screen.post(lambda: screen.show(entries.facts(facts, screen.width)))

    screen.spawn(run)


def go_on(parts: Parts, words: str) -> None:
    def run() -> None:
        said = usage.gone_on(usage.go_on(parts.connection.link))
        parts.screen.post(lambda: parts.screen.say(said))

    parts.screen.spawn(run)
