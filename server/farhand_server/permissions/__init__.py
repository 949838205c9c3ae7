"""What a tool call may do without asking."""
