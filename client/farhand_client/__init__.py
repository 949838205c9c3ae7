"""The clients: the command line and the chat."""
