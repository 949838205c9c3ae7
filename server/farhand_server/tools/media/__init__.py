"""The tools that make and edit media. Only `tools.py` is imported before one is called."""
