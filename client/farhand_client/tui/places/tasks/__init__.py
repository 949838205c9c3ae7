"""What the board place is made of: its columns, a task's page, its diff, and the history."""
