"""What lasts from one conversation to the next: notes and standing orders."""
