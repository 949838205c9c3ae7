"""The API, and the few facts that both of its ends share."""
