"""Lays out files for a test."""


def lay(root, files):
    """Each is text or bytes, by its path. Line ends stay as they are given."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
