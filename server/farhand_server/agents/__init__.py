"""What takes a turn."""
