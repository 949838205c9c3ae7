"""Imports libraries without the parts that they import and seldom or never run.

Those are a third of a short command's time, and a tenth of a chat's memory. Each is still loaded
if anything comes to use it.
"""

import importlib
import sys
from types import ModuleType
from typing import Any

_BESIDE_PROTOBUF = ("google.protobuf.internal.python_message",)
_BESIDE_GRPC = ("asyncio", "grpc.aio")


class _Later(ModuleType):
    def __getattr__(self, name: str) -> Any:
        self.withdraw()
        return getattr(importlib.import_module(self.__name__), name)

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


def import_protobuf() -> None:
    _import_without("google.protobuf.internal.builder", _BESIDE_PROTOBUF)


def import_for_calls() -> None:
    """For a client. Not while another thread may be importing asyncio for the first time."""
    _import_without("grpc", _BESIDE_GRPC)
    import_protobuf()


def import_for_the_screen() -> None:
    """These would each bring in OpenSSL. Not while another thread may be importing."""
    _import_without("asyncio", ("ssl", "asyncio.sslproto"))
    _import_without("wcwidth", ("secrets",))


def _import_without(module: str, others: tuple[str, ...]) -> None:
    """Only what is imported meanwhile gets the stand-ins."""
    if module in sys.modules:
        return
    stand_ins = [_Later(name) for name in others if name not in sys.modules]
    sys.modules.update({each.__name__: each for each in stand_ins})
    try:
        importlib.import_module(module)
    finally:
        for each in stand_ins:
            each.withdraw()
