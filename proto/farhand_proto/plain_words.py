"""The words that say nothing of a subject, which a search leaves out."""

from pathlib import Path

PLAIN_WORDS = frozenset(Path(__file__).with_suffix(".txt").read_text("utf-8").split())
