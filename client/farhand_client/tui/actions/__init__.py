"""What the commands and keys do. A module is loaded when it is first used."""

import importlib


def act(action: str, parts: object, words: str = "") -> None:
    """Run `module.function` of this package."""
    module, _, function = action.partition(".")
    getattr(importlib.import_module(f"{__name__}.{module}"), function)(parts, words)
