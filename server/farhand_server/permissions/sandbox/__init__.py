"""Runs commands where they can harm only the workspace."""

from farhand_server.permissions.sandbox.cell import Cell, Sandbox
from farhand_server.permissions.sandbox.selftest import NoSandbox, Probe, probe

__all__ = ["Cell", "NoSandbox", "Probe", "Sandbox", "probe"]
