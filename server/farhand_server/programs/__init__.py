"""Saved programs: a prompt with a typed input and output."""
