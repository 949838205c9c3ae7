"""Notices a server that cuts a prompt down to its window and says nothing."""

from farhand_server.providers.model import Provider

# Text has three to four letters a token, and the count also covers what `words` leaves out.
_SUSPECT = 4.5
_FAR_BELOW = 6


class Truncation:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._last = (0, 0)

    def warning(self, words: int, counted: int) -> str:
        """`words` is the letters that were sent, and `counted` the tokens that the server read.

        A low count alone proves nothing. It has to sit at a window's size, which is a power of two
        (Ollama also cuts to half of one, plus two), or to fall while the prompt grows.
        """
        provider, (words_before, counted_before) = self._provider, self._last
        self._last = (words, counted)
        if counted < 1000 or (provider.base_url == provider.preset.base_url and provider.paid):
            return ""
        at_a_limit = any(abs(counted - 2**power) <= 4 for power in range(11, 19))
        fell = words > words_before and counted < counted_before
        if words <= counted * (_SUSPECT if at_a_limit else _FAR_BELOW) or not (at_a_limit or fell):
            return ""
        return (
            f"{provider.name} read only {counted:,} tokens of a prompt of about "
            f"{round(words / 3.5, -2):,.0f}, so the model has not seen all of the conversation. "
            f"{provider.preset.wider_window}."
        )
