"""The tool that commits one conversation's changes, and nobody else's."""
