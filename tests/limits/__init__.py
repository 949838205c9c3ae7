"""Bad requests to every rpc, and both sides of every limit."""
