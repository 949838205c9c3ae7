"""Runs what a command or a key names. Its module is loaded only then, to spare the launch."""

import importlib


def act(action: str, parts: object, words: str = "") -> None:
    """`action` is `module.function` in `actions/`."""
    module, _, function = action.partition(".")
    getattr(importlib.import_module(f"farhand_client.tui.actions.{module}"), function)(parts, words)
