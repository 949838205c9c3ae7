"""Markdown, drawn a line at a time as it arrives."""
