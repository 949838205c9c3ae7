"""Paired devices, and how they reach this engine through a relay."""
