"""What goes wrong on the way through a relay."""


class RelayError(Exception):
    """A sentence with the cause and the fix.

    `final` means that trying again cannot help. Nothing that a relay says by itself is final.
    """

    def __init__(self, sentence: str, *, final: bool = False) -> None:
        super().__init__(sentence)
        self.final = final
